/* PMUs and their events as sysfs describes them. */
#ifndef MTP_OS_PMU_H
#define MTP_OS_PMU_H

#include "os/cpuset.h"
#include "os/error.h"

#define MTP_PMU_SYSFS "/sys/bus/event_source/devices"
#define MTP_PMU_CONFIGS 3

struct mtp_pmu {
    char name[64];
    uint32_t type;
    bool uncore;            /* it has a cpumask: open its events once on each of `cpus`, for no task */
    struct mtp_cpuset cpus; /* empty if it names none */
};

struct mtp_pmu_event {
    uint64_t config[MTP_PMU_CONFIGS]; /* config, config1, config2 */
    double scale;                     /* 1 if there is none */
    char unit[32];                    /* of count x scale, or "" */
};

/* 0 or negative errno. */
int mtp_pmu_read(const char *name, struct mtp_pmu *pmu);
/* `terms` is what perf takes between slashes: "cas_count_read", "axid-read,axi_mask=0xffff",
 * "event=7,umask=0x38". MTP_E_UNAVAILABLE if the PMU has no such event or term. */
int mtp_pmu_event(const struct mtp_pmu *pmu, const char *terms, struct mtp_pmu_event *event,
                  struct mtp_error *err);

/* The bits of one config word that a term fills. */
struct mtp_pmu_format {
    unsigned word;
    uint64_t mask;
};

/* "config:0-7,32-35", "config1:3" */
bool mtp_pmu_parse_format(const char *text, struct mtp_pmu_format *format);
/* Deals the value's bits out over the mask, from the low end. False if they do not fit. */
bool mtp_pmu_set_term(const struct mtp_pmu_format *format, uint64_t value, uint64_t config[MTP_PMU_CONFIGS]);
/* A positive number such as "6.103515625e-5", whatever the locale. */
bool mtp_pmu_parse_scale(const char *text, double *scale);

#endif
