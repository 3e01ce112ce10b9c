/* Only what is listed here is written, so that no serial number or other identifier can slip in. */
#include "cli/dump.h"

#include "core/session.h"
#include "cpu/calibration.h"
#include "os/child.h"
#include "os/device.h"
#include "os/drivers.h"
#include "os/file.h"
#include "os/pmu.h"
#include "os/text.h"
#include "output/json.h"
#include "sources/units.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FILE = 4 << 20
};

/* A part of a path may be a shell pattern, or several names between spaces in the last place. */
static const char *const wanted_files[] = {
    "/proc/sys/kernel/osrelease perf_event_paranoid perf_event_mlock_kb perf_event_max_sample_rate",
    "/sys/fs/selinux/enforce",
    "/sys/devices/soc0/family machine soc_id revision",
    MTP_CPU_SYSFS "/possible present online",
    MTP_CPU_SYSFS "/cpu[0-9]*/cpu_capacity",
    MTP_CPU_SYSFS "/cpu[0-9]*/regs/identification/midr_el1",
    MTP_CPU_SYSFS "/cpu[0-9]*/cpufreq/cpuinfo_max_freq related_cpus",
    MTP_CPU_SYSFS
    "/cpu[0-9]*/cache/index[0-9]*/level type size coherency_line_size ways_of_associativity shared_cpu_list",
    MTP_PMU_SYSFS "/*/type cpus cpumask associated_cpus identifier",
    MTP_PMU_SYSFS "/*/caps/*",
    MTP_PMU_SYSFS "/*/format/*",
    MTP_PMU_SYSFS "/*/events/*",
    "/sys/class/kgsl/kgsl-3d0/gpu_model perfcounter ifpc",
    "/sys/class/misc/mali0/device/gpuinfo",
    "/sys/class/devfreq/*/governor cur_freq available_frequencies",
    MTP_CPU_SYSFS "/bus_dcvs/*/cur_freq available_frequencies",
    /* Nothing that clears when it is read, as the LLCC's dump and the later Workload Watcher's profile do. */
    "/proc/swpm/swpm_sp_ddr_idx",
    MTP_PLATFORM_DRIVERS "/exynos-wow/*/total_counter raw_counter wow_mode polling_delay",
    MTP_PLATFORM_DRIVERS "/qcom-llcc/*/of_node/compatible",
    MTP_PLATFORM_DRIVERS "/*perfmon/*/of_node/compatible",
    MTP_PLATFORM_DRIVERS "/RKNPU/*/of_node/compatible",
};

static const char *const wanted_cpuinfo[] = {
    "processor", "Processor",  "BogoMIPS",    "Features",   "CPU *",    "Hardware",
    "vendor_id", "cpu family", "model",       "model name", "stepping", "cache size",
    "siblings",  "cpu cores",  "physical id", "core id",    "flags",    "clflush size",
};

static char *const wanted_properties[] = {
    "ro.product.model",         "ro.board.platform",    "ro.soc.manufacturer", "ro.soc.model",
    "ro.build.version.release", "ro.build.version.sdk", "ro.build.type",       "security.perf_harden",
};

struct walk {
    struct json *json;
    bool refusals;       /* write what cannot be read, instead of what can */
    const char *folder;  /* has been matched */
    const char *pattern; /* what is left to match, without its leading slash */
};

static void write_outcome(const struct walk *walk, const char *path, int rc, const char *text)
{
    if (walk->refusals && (rc == -EACCES || rc == -EPERM))
        json_string(walk->json, path, rc == -EACCES ? "EACCES" : "EPERM");
    else if (!walk->refusals && text)
        json_string(walk->json, path, text);
}

static void walk_on(const struct walk *walk);

static int enter(const char *name, void *user)
{
    const struct walk *walk = user;
    const char *slash = strchr(walk->pattern, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", walk->folder, name);
    if (slash) {
        walk_on(&(struct walk){walk->json, walk->refusals, path, slash + 1});
        return 0;
    }
    char *text;
    int rc = mtp_read_file(&text, LARGEST_FILE, "%s", path);
    write_outcome(walk, path, rc, text);
    free(text);
    return 0;
}

static void next_part(const struct walk *walk, char *part, size_t size)
{
    snprintf(part, size, "%.*s", (int)strcspn(walk->pattern, "/"), walk->pattern);
}

static int enter_if_matching(const char *name, void *user)
{
    char part[NAME_MAX];
    next_part(user, part, sizeof part);
    return mtp_matches(part, name) ? enter(name, user) : 0;
}

static void walk_on(const struct walk *walk)
{
    struct walk here = *walk;
    char part[NAME_MAX];
    next_part(walk, part, sizeof part);
    if (strchr(part, '*')) {
        write_outcome(walk, walk->folder, mtp_list_dir(enter_if_matching, &here, "%s", walk->folder), NULL);
        return;
    }
    for (char *rest = part, *name; (name = mtp_next_item(&rest, " "));)
        enter(name, &here);
}

static bool is_wanted_cpuinfo(const char *line)
{
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)strcspn(line, ":\n"), line);
    const char *name = mtp_trim(key);
    for (size_t i = 0; i < MTP_COUNT(wanted_cpuinfo); i++)
        if (mtp_matches(wanted_cpuinfo[i], name))
            return true;
    return *line == '\n';
}

static void write_cpuinfo(const struct walk *walk)
{
    char *text;
    int rc = mtp_read_file(&text, LARGEST_FILE, "/proc/cpuinfo");
    if (rc == 0) {
        char *kept = text;
        for (const char *line = text; *line;) {
            size_t length = strcspn(line, "\n");
            length += line[length] != '\0';
            if (is_wanted_cpuinfo(line))
                kept = (char *)memmove(kept, line, length) + length;
            line += length;
        }
        *kept = '\0';
    }
    write_outcome(walk, "/proc/cpuinfo", rc, text);
    free(text);
}

static void write_files(struct json *json, const char *key, bool refusals)
{
    struct walk walk = {json, refusals, ""};
    json_object(json, key);
    write_cpuinfo(&walk);
    for (size_t i = 0; i < MTP_COUNT(wanted_files); i++) {
        walk.pattern = wanted_files[i] + 1;
        walk_on(&walk);
    }
    json_end_object(json);
}

static void write_properties(struct json *json)
{
    json_object(json, "properties");
    for (size_t i = 0; i < MTP_COUNT(wanted_properties); i++) {
        char value[128];
        if (mtp_child_output((char *[]){"getprop", wanted_properties[i], NULL}, value, sizeof value) == 0 &&
            value[0])
            json_string(json, wanted_properties[i], value);
    }
    json_end_object(json);
}

/* Root may be reading it from a folder where others can plant a link to anything. */
static void write_saved(struct json *json, const char *key, bool (*find)(char *path, size_t size))
{
    char path[PATH_MAX];
    char text[MTP_CALIBRATION_SIZE];
    struct mtp_error ignored;
    bool readable = find(path, sizeof path) && mtp_calibration_read(path, text, &ignored) == 0;
    json_string(json, key, readable ? text : NULL);
}

/* What the drivers say of themselves comes only through ioctls, so the sources are asked. */
static void write_gpus(struct json *json)
{
    struct mtp_session_config config = {.sources = "gpu", .allow_empty = true};
    struct mtp_session *session;
    struct mtp_error err;
    json_object(json, "gpus");
    if (mtp_session_create(&config, &session, &err) == 0) {
        const struct mtp_source *source;
        for (size_t i = 0; (source = mtp_session_source(session, i)); i++) {
            json_object(json, source->ops->name);
            for (size_t fact = 0; fact < source->fact_count; fact++)
                json_string(json, source->facts[fact].key, source->facts[fact].value);
            json_end_object(json);
        }
        const struct mtp_absent_source *absent;
        for (size_t i = 0; (absent = mtp_session_absent(session, i)); i++) {
            json_object(json, absent->name);
            json_string(json, "unavailable", absent->why.reason);
            json_end_object(json);
        }
        mtp_session_close(session);
    }
    json_end_object(json);
}

int doctor_dump(FILE *out)
{
    struct json json = {.out = out, .indent = true};
    json_object(&json, NULL);
    json_string(&json, "format", "memtraffic.dump");
    json_uint(&json, "version", 1);
    json_string(&json, "program", MTP_VERSION);
    json_string(&json, "model", mtp_this_device()->model);
    json_string(&json, "kernel", mtp_this_device()->kernel);
    json_string(&json, "machine", mtp_this_device()->machine);
    write_properties(&json);
    write_gpus(&json);
    write_saved(&json, "calibration", mtp_calibration_path);
    write_saved(&json, "units", mtp_units_path);
    write_files(&json, "files", false);
    write_files(&json, "refused", true);
    json_end_object(&json);
    return fflush(out) || ferror(out);
}
