#include "sources/cpu/cpu.h"

#include "cpu/probe.h"
#include "os/clock.h"
#include "sources/cpu/events.h"
#include "sources/cpu/exec_watch.h"
#include "sources/cpu/parts.h"
#include "sources/cpu/raw.h"

#include <stdlib.h>

/* A CPU that comes back online is not counted until the next read. */
#define HOTPLUG_POLL_NS (100 * MTP_MILLISECOND)

struct cpu {
    struct mtp_topology topology;
    struct mtp_counter_set set;
    struct mtp_traffic traffic;
    struct mtp_parts parts;
    struct mtp_raw raw;
    struct mtp_exec_watch exec_watch;
};

static int choose_plans(struct cpu *cpu, const struct mtp_request *request, struct mtp_error *err)
{
    unsigned flags = request->target == MTP_TARGET_SYSTEM ? MTP_PLAN_CHECK_HEALTH : 0;
    if (request->per_thread && !request->no_inherit)
        flags |= MTP_PLAN_SECOND_SET;
    if (request->user_only)
        flags |= MTP_PLAN_USER_ONLY;
    size_t reserved = cpu->raw.hardware_count + request->reserved_counters;
    return mtp_cpu_probe(&cpu->topology, &request->cpus, request->target, reserved, flags,
                         &cpu->traffic.plans, err);
}

static int open_counters(struct cpu *cpu, const struct mtp_request *request, bool frugal,
                         struct mtp_error *err)
{
    int rc = request->traffic ? mtp_traffic_plan(&cpu->traffic, &cpu->set, request, frugal, err) : 0;
    if (rc == 0)
        rc = mtp_raw_add_event_groups(&cpu->raw, &cpu->set, err);
    return rc ? rc : mtp_counter_set_open(&cpu->set, request, err);
}

static int prepare(struct cpu *cpu, struct mtp_request *request, struct mtp_error *err)
{
    if (!request->traffic && request->event_count == 0)
        return mtp_fail(err, MTP_E_INVALID, "there is nothing to count");
    int rc = mtp_topology_read(&cpu->topology, err);
    if (rc == 0)
        rc = mtp_raw_plan(&cpu->raw, &cpu->topology, request, err);
    if (rc == 0)
        rc = mtp_topology_select(&cpu->topology, &request->cpus, err);
    return rc || !request->traffic ? rc : choose_plans(cpu, request, err);
}

static int cpu_open(struct mtp_source *source, const struct mtp_request *asked, struct mtp_error *err)
{
    struct mtp_request request = *asked;
    struct cpu *cpu = source->state = calloc(1, sizeof *cpu);
    if (!cpu)
        return mtp_fail_memory(err);
    cpu->set.topology = cpu->traffic.topology = &cpu->topology;
    int rc = prepare(cpu, &request, err);
    if (rc == 0 && (rc = open_counters(cpu, &request, false, err)) == MTP_E_LIMIT) {
        mtp_counter_set_close(&cpu->set);
        rc = open_counters(cpu, &request, true, err);
    }
    if (rc == 0)
        rc = mtp_raw_open(&cpu->raw, &cpu->set, &request, source, err);
    if (rc == 0 && request.traffic)
        rc = mtp_traffic_open(&cpu->traffic, &cpu->set, source, err);
    if (rc == 0 && request.traffic)
        mtp_parts_open(&cpu->parts, &cpu->traffic, &cpu->set, &request, source);
    if (rc == 0)
        mtp_exec_watch_open(&cpu->exec_watch, &cpu->set, &request);
    if (cpu->exec_watch.buffers)
        *(request.tended ? &source->tend_ns : &source->poll_ns) = MTP_EXEC_WATCH_NS;
    if (request.target == MTP_TARGET_SYSTEM)
        source->poll_ns = HOTPLUG_POLL_NS;
    return rc;
}

/* The process goes on uncounted for a time that nothing shows, so this holds for every figure. */
static void note_dropped(const struct mtp_dropped *dropped, struct mtp_source *source)
{
    for (size_t i = 0; i < source->row_count; i++)
        mtp_row_note(&source->rows[i], MTP_NOTE_COUNTERS_DROPPED,
                     dropped->all ? MTP_NO_FIGURE(MTP_ON_ALL) : MTP_ON_ALL,
                     "the kernel took the counters from '%s', as from any program that is setuid, has "
                     "capabilities or may not be read; run memtraffic itself with those rights, or use -a",
                     dropped->program);
    for (size_t i = 0; i < source->part_count; i++)
        mtp_add_doubt(source->parts[i].doubts, MTP_ON_ALL, MTP_DOUBT_LOW);
    for (size_t i = 0; i < source->counter_count; i++) {
        source->counters[i].doubts |= dropped->all ? MTP_DOUBT_UNKNOWN : MTP_DOUBT_LOW;
        source->counters[i].note =
            "the kernel took the counters from a program that is setuid or may not be read";
    }
}

static int cpu_read(struct mtp_source *source, struct mtp_error *err)
{
    struct cpu *cpu = source->state;
    mtp_parts_read(&cpu->parts);
    int rc = mtp_counter_set_read(&cpu->set, err);
    mtp_raw_update(&cpu->raw, &cpu->set, source);
    if (source->row_count) {
        mtp_traffic_update(&cpu->traffic, &cpu->set, source);
        rc = mtp_parts_update(&cpu->parts, source) ? rc : mtp_fail_memory(err);
    }
    mtp_exec_watch_read(&cpu->exec_watch);
    if (cpu->exec_watch.dropped.any)
        note_dropped(&cpu->exec_watch.dropped, source);
    return rc;
}

static void cpu_tend(struct mtp_source *source)
{
    mtp_exec_watch_read(&((struct cpu *)source->state)->exec_watch);
}

/* Direct groups have whole widths, so no rounding can make the next read fall below this one. */
static bool cpu_read_fast(struct mtp_source *source)
{
    struct cpu *cpu = source->state;
    return source->direct_count && mtp_traffic_read_fast(&cpu->traffic, &cpu->set, source);
}

static void cpu_close(struct mtp_source *source)
{
    struct cpu *cpu = source->state;
    if (!cpu)
        return;
    mtp_exec_watch_close(&cpu->exec_watch);
    mtp_parts_close(&cpu->parts);
    mtp_counter_set_close(&cpu->set);
    mtp_traffic_close(&cpu->traffic);
    mtp_raw_close(&cpu->raw);
    free(cpu);
}

static bool cpu_knows_event(const char *name)
{
    (void)name;
    return true;
}

const struct mtp_source_ops mtp_cpu_ops = {
    .name = "cpu",
    .engine = "cpu",
    .flags = MTP_SOURCE_FOLLOWS_TARGET,
    .other_rows = {"cpu-exit"},
    .open = cpu_open,
    .read = cpu_read,
    .close = cpu_close,
    .read_fast = cpu_read_fast,
    .tend = cpu_tend,
    .knows_event = cpu_knows_event,
    .list = mtp_list_cpu_events,
};

const struct mtp_event_plans *mtp_cpu_source_plans(const struct mtp_source *source)
{
    const struct cpu *cpu = source->state;
    return source->ops == &mtp_cpu_ops && source->row_count ? &cpu->traffic.plans : NULL;
}
