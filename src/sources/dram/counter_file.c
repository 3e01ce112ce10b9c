/* Each format follows the driver that is named above it. */
#include "sources/dram/counter_file.h"

#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

static bool take_number(char **text, const char *separators, uint64_t *value)
{
    const char *item = mtp_next_item(text, separators);
    return item && mtp_parse_u64(item, value);
}

static bool add_number(char **text, const char *separators, uint64_t *sum)
{
    uint64_t value;
    return take_number(text, separators, &value) && !__builtin_add_overflow(*sum, value, sum);
}

/* What follows `label` in `line`, or NULL. */
static char *after(char *line, const char *label)
{
    char *found = strstr(line, label);
    return found ? found + strlen(label) : NULL;
}

/* MediaTek, drivers/misc/mediatek/swpm/modules/debug: swpm_v6993_dbg_init.c and swpm_v6991_ext.c. There is a
 * line for each DRAM speed, "Freq 3200Mhz: Time(msec):5021 READ/WRITTEN/CPU/GPU/MULTIMEDIA/OTHERS/". */
static bool parse_swpm(char *text, struct mtp_file_reading *reading)
{
    *reading = (struct mtp_file_reading){0};
    if (strstr(text, "data fail"))
        return true;
    uint64_t *const columns[] = {&reading->counts[0][MTP_READ], &reading->counts[0][MTP_WRITE],
                                 reading->counts[1], reading->counts[2], reading->counts[3]};
    for (char *line; (line = mtp_next_item(&text, "\n"));) {
        char *resting = after(line, " time(msec):");
        if (resting && !add_number(&resting, " ", &reading->ticks))
            return false;
        if (!mtp_starts_with(line, "Freq "))
            continue;
        /* A line that was cut off would end in a smaller number. */
        bool whole = line[strlen(line) - 1] == '/';
        line = after(line, "Time(msec):");
        if (!whole || !line || !add_number(&line, " ", &reading->ticks))
            return false;
        for (size_t i = 0; i < MTP_COUNT(columns); i++)
            if (!add_number(&line, "/", columns[i]))
                return false;
        reading->row_count = 4;
    }
    return reading->row_count > 0;
}

#define SWPM_PART(name, engine, column)                                                                      \
    {                                                                                                        \
        name, engine, "dram", "the " column " column of " MTP_SWPM_PATH, "swpm", 1                           \
    }

const struct mtp_counter_file mtp_swpm_file = {
    .name = MTP_SWPM_PATH,
    .parse = parse_swpm,
    .late = true,
    .poll_ns = 100 * MTP_MILLISECOND, /* each read leaves a line in the kernel's log */
    .rows = {{"dram", "system", "dram", "the bytes of " MTP_SWPM_PATH ", over all DRAM speeds", "swpm", 1,
              true},
             SWPM_PART("dram-cpu", "cpu", "CPU"),
             SWPM_PART("dram-gpu", "gpu", "GPU"),
             SWPM_PART("dram-media", "multimedia", "multimedia")},
};

/* Samsung, drivers/soc/samsung/exynos-wow.c: a heading, and "CCNT ACTIVE TRANSFER_DATA MO_COUNT NR_REQUEST".
 */
static bool parse_wow(char *text, struct mtp_file_reading *reading)
{
    *reading = (struct mtp_file_reading){.row_count = 1};
    const char *heading = mtp_next_item(&text, "\n");
    uint64_t ignored;
    return heading && mtp_starts_with(heading, "CCNT") && take_number(&text, " ", &reading->ticks) &&
           take_number(&text, " ", &ignored) && take_number(&text, " ", reading->counts[0]) &&
           take_number(&text, " \n", &ignored);
}

#define WOW_POLL_NS (250 * MTP_MILLISECOND)
#define WOW_WRAP_NS (2 * MTP_SECOND) /* 32 bits of 32-byte beats are 137 GB */
#define WOW_ESTIMATE "the driver reads one monitor of each group and multiplies it up"

const struct mtp_counter_file mtp_wow_file = {
    .driver = "exynos-wow",
    .name = "total_counter",
    .parse = parse_wow,
    .poll_ns = WOW_POLL_NS,
    .wrap_ns = WOW_WRAP_NS,
    .estimate = WOW_ESTIMATE,
    .rows = {{"wow", "system", "memory_bus", "TRANSFER_DATA of the Workload Watcher's total_counter", "wow",
              1}},
};

/* Its later form, of the Exynos 2500: "Start time: N, End time: N", and below IP_TYPE a line for each port,
 * "NAME | MHz | CLK_ON | ACTIVE | MBytes/s | ns". The ports are the CPU, the GPU and others, and MIF, the
 * memory interface that they all lead to. */
static bool parse_wow_profile(char *text, struct mtp_file_reading *reading)
{
    *reading = (struct mtp_file_reading){.row_count = 1};
    char *start = after(text, "Start time:"), *end = after(text, "End time:"),
         *ports = after(text, "IP_TYPE");
    if (!start || !end || !ports || !take_number(&start, ",", &reading->start_ns) ||
        !take_number(&end, "\n", &reading->end_ns) || reading->end_ns < reading->start_ns)
        return false;
    reading->ticks = reading->end_ns - reading->start_ns;
    for (char *line; (line = mtp_next_item(&ports, "\n"));) {
        const char *name = mtp_next_item(&line, "|");
        uint64_t bytes_per_us = 0;
        if (!name || !strcasestr(name, "mif"))
            continue;
        for (int column = 0; column < 4; column++)
            if (!take_number(&line, "|", &bytes_per_us))
                return false;
        return line &&
               !__builtin_mul_overflow(bytes_per_us, reading->ticks / MTP_MICROSECOND, reading->counts[0]);
    }
    return false;
}

const struct mtp_counter_file mtp_wow_profile_file = {
    .driver = "exynos-wow",
    .name = "profile",
    .parse = parse_wow_profile,
    .clears = true,
    .poll_ns = WOW_POLL_NS,
    .wrap_ns = WOW_WRAP_NS,
    .estimate = WOW_ESTIMATE ", and rounds its rate down to 1 MB/s",
    .rows = {{"wow-profile", "system", "memory_bus",
              "the MIF port's rate in the Workload Watcher's profile x its time", "wow", 1}},
};

/* Qualcomm, drivers/soc/qcom/llcc_perfmon.c: "Port 03,Event 024,0x00000000000a1b2c" for each pair that llcc.c
 * configures, and "CYCLE COUNT, ,0x...". Any other line is somebody else's. */
static bool parse_llcc(char *text, struct mtp_file_reading *reading)
{
    static const unsigned long pairs[][2] = {{0, 14}, {0, 16}, {3, 24}, {3, 25}};
    size_t seen = 0;
    *reading = (struct mtp_file_reading){0};
    for (char *line; (line = mtp_next_item(&text, "\n"));) {
        const char *port = after(line, "Port"), *event = after(line, "Event");
        char *value = strrchr(line, ',');
        uint64_t *count = &reading->ticks;
        if (!mtp_starts_with(line, "CYCLE")) {
            if (!port || !event || seen == MTP_COUNT(pairs) || strtoul(port, NULL, 10) != pairs[seen][0] ||
                strtoul(event, NULL, 10) != pairs[seen][1])
                return false;
            count = &reading->counts[seen / 2][seen % 2];
            seen++;
        }
        if (!value || !take_number(&value, ",", count))
            return false;
    }
    reading->row_count = seen / 2;
    return seen % 2 == 0;
}

const struct mtp_counter_file mtp_llcc_file = {
    .driver = "qcom_llcc_perfmon",
    .name = "perfmon_counter_dump",
    .parse = parse_llcc,
    .clears = true,
    .poll_ns = 250 * MTP_MILLISECOND,
    .wrap_ns = 60 * MTP_SECOND,
    .guess = "a count is taken to be 1024 bytes, from the scaling in the driver's header",
    .rows = {{"llcc", "system", "system_cache", "events 14 and 16 of the LLCC's port 0 (FEAC) x 1024 B",
              "llcc-feac", 1024, true},
             {"llcc-dram", "system", "dram", "events 24 and 25 of the LLCC's port 3 (BEAC) x 1024 B",
              "llcc-beac", 1024, true}},
};
