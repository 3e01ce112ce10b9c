/* Lets a test program tell the simulator what traffic it stands for. With no simulator, nothing happens. */
#ifndef PLAY_H
#define PLAY_H

#include <errno.h>
#include <stdint.h>
#include <sys/ioctl.h>

enum play_engine {
    PLAY_CPU,
    PLAY_GPU,
    PLAY_NPU,
    PLAY_DEVICE
};

#define PLAY_CURRENT_CPU (-1)
#define PLAY_REQUEST 0x706c6179

struct play_request {
    uint64_t read_bytes, write_bytes;
    uint64_t duration_ns; /* 0: as long as the bytes take at 10 GB/s */
    int32_t cpu;          /* a virtual CPU, or PLAY_CURRENT_CPU */
    uint16_t engine;      /* enum play_engine */
    uint16_t kernel_mode;
};

/* Every counter has seen the traffic when this returns. */
static inline void play(const struct play_request *traffic)
{
    int saved = errno;
    while (ioctl(-1, PLAY_REQUEST, traffic) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

static inline void play_cpu(int cpu, uint64_t read_bytes, uint64_t write_bytes)
{
    struct play_request traffic = {read_bytes, write_bytes, 0, cpu, PLAY_CPU, 0};
    play(&traffic);
}

static inline void play_on(enum play_engine engine, uint64_t read_bytes, uint64_t write_bytes)
{
    struct play_request traffic = {read_bytes, write_bytes, 0, PLAY_CURRENT_CPU, (uint16_t)engine, 0};
    play(&traffic);
}

#endif
