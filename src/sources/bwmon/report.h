/* One bw_hwmon_meas event: "dev: 24091000.qcom,bwmon-ddr, mbps = 532, us = 4000, wake = 0". */
#ifndef MTP_SOURCES_BWMON_REPORT_H
#define MTP_SOURCES_BWMON_REPORT_H

#include "os/base.h"

#define MTP_BWMON_NAME_SIZE 64

/* Nearer to DRAM is higher. */
enum mtp_bwmon_place {
    MTP_BWMON_ELSEWHERE,
    MTP_BWMON_LLCC,
    MTP_BWMON_DDR,
};

struct mtp_bwmon_report {
    char name[MTP_BWMON_NAME_SIZE];
    enum mtp_bwmon_place place;
    uint64_t bytes_per_second;
    uint64_t window_ns; /* all the time since the last report on old chips; the busiest part of it on new */
};

/* False if it is garbled or absurd. */
bool mtp_bwmon_parse(const char *fields, struct mtp_bwmon_report *report);

#endif
