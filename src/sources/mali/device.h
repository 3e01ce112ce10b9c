/* An open Mali GPU, and the interfaces that its counters are read through. */
#ifndef MTP_SOURCES_MALI_DEVICE_H
#define MTP_SOURCES_MALI_DEVICE_H

#include "os/clock.h"
#include "sources/mali/sample.h"

#define MTP_KBASE_NODE "/dev/mali0"

struct mtp_mali_device;

struct mtp_mali_interface {
    const char *name;
    const char *checked_against;
    /* Queues a sample of what was counted since the last one, and adds 1 to `queued`. */
    int (*dump)(struct mtp_mali_device *device, struct mtp_error *err);
    /* Takes the oldest sample off the queue. */
    int (*fetch)(struct mtp_mali_device *device, struct mtp_mali_sample *sample, struct mtp_error *err);
};

/* What kbase's Get gives and its Put takes back. */
struct mtp_mali_ticket {
    uint64_t words[2];
};

struct mtp_mali_device {
    int fd;
    char driver[96]; /* its name and version */
    struct mtp_mali_gpu gpu;
    /* Starts counting what is in `wanted`, and sets `interface`. */
    int (*start)(struct mtp_mali_device *device, struct mtp_error *err);
    bool has_kinstr;
    bool readers_interfere;  /* counts are lost when another reader starts or stops */
    uint64_t start_delay_ns; /* from the return of a start until it counts */
    uint64_t resolution_ns;

    struct mtp_mali_mask wanted;
    const struct mtp_mali_interface *interface;
    struct mtp_mali_blocks blocks;
    bool grouped_dump;
    unsigned queued;
    bool overdue;  /* a sample was not there when it was fetched, and may still come */
    uint8_t *dump; /* panfrost's buffer */

    /* kbase's reader */
    int reader_fd;
    uint8_t *ring;
    size_t ring_size;
    struct mtp_mali_ticket ticket;
    bool holds_ticket;
};

/* Finds and identifies the GPU, and counts nothing yet. Close it after a failure too. */
int mtp_mali_device_open(struct mtp_mali_device *device, struct mtp_error *err);
void mtp_mali_device_close(struct mtp_mali_device *device);

/* For the drivers' own files. */

int mtp_kbase_open(struct mtp_mali_device *device, struct mtp_error *err);
int mtp_panfrost_open(struct mtp_mali_device *device, struct mtp_error *err);
int mtp_kinstr_start(struct mtp_mali_device *device, struct mtp_error *err);
int mtp_vinstr_start(struct mtp_mali_device *device, struct mtp_error *err);

/* The requests of a kbase reader's queue, and the errno with which it says that it is empty. */
struct mtp_mali_queue {
    unsigned long get, put;
    int empty;
};

int mtp_mali_ring_map(struct mtp_mali_device *device, uint64_t size, struct mtp_error *err);
/* Fills in `ticket`. */
int mtp_mali_ring_get(struct mtp_mali_device *device, const struct mtp_mali_queue *queue,
                      struct mtp_error *err);
/* If this fails, the next Get tries it again. */
int mtp_mali_ring_put(struct mtp_mali_device *device, const struct mtp_mali_queue *queue);
void mtp_mali_ring_close(struct mtp_mali_device *device);

#endif
