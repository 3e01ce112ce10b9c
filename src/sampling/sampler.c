#include "sampling/sampler.h"

#include "cpu/access.h"
#include "cpu/probe.h"
#include "os/clock.h"
#include "os/file.h"
#include "sampling/lines.h"
#include "sources/cpu/targets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_CLOCK_NS = 10000 /* the kernel would lengthen a shorter period without a word */
};

static const struct register_set arm64_registers = {"arm64", 0x1ffffffff, 31, 29, 30};
static const struct register_set x86_registers = {"x86-64", 0xff01ff, 7, 6, 8};

/* The kernel's architecture, which need not be this program's, shows in the register sets that it takes. Each
 * has bits that the other kernel refuses, and a 32-bit kernel refuses both. */
static const struct register_set *find_registers(void)
{
    static const struct register_set *const sets[] = {&arm64_registers, &x86_registers};
    for (size_t i = 0; i < MTP_COUNT(sets); i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .config = PERF_COUNT_SW_CPU_CLOCK,
                                       .sample_period = MTP_SECOND,
                                       .sample_type = PERF_SAMPLE_REGS_USER,
                                       .sample_regs_user = sets[i]->mask,
                                       .disabled = 1,
                                       .exclude_kernel = 1};
        int fd = mtp_perf_open(&attr, 0, -1, -1);
        if (fd >= 0) {
            mtp_close(&fd);
            return sets[i];
        }
    }
    return NULL;
}

static struct perf_event_attr attr_for(const struct sampler *sampler, const struct mtp_request *request,
                                       const struct sample_event *event)
{
    bool at_exec = request->target == MTP_TARGET_COMMAND;
    return (struct perf_event_attr){
        .sample_period = event->period,
        .sample_type = SAMPLE_FIELDS | (sampler->layout.has_address ? PERF_SAMPLE_ADDR : 0) |
                       (sampler->layout.registers ? PERF_SAMPLE_REGS_USER : 0) |
                       (sampler->layout.stack_bytes ? PERF_SAMPLE_STACK_USER : 0),
        .sample_stack_user = sampler->layout.stack_bytes,
        .sample_regs_user = sampler->layout.registers ? sampler->layout.registers->mask : 0,
        .precise_ip = event->type == PERF_TYPE_SOFTWARE ? 0 : 2,
        .disabled = at_exec,
        .enable_on_exec = at_exec,
        .inherit = request->target != MTP_TARGET_SYSTEM && !request->no_inherit,
        .exclude_callchain_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .mmap_data = sampler->layout.objects,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        /* A PMU's interrupt is an NMI on x86, and the kernel then allows only the monotonic clocks. */
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int open_event(struct sampler *sampler, const struct mtp_request *request,
                      const struct sampled_cpu *cpu, pid_t tid)
{
    struct mtp_cpu_event event = {cpu->event.type, .exclude_kernel = sampler->user_only,
                                  .config = cpu->event.config, .config1 = cpu->event.config1};
    int fd = mtp_open_in_allowed_mode(&event, attr_for(sampler, request, &cpu->event), tid, cpu->ring.cpu);
    sampler->user_only = event.exclude_kernel;
    return fd;
}

static int open_cpu(struct sampler *sampler, const struct mtp_request *request, const struct mtp_tids *tids,
                    struct sampled_cpu *cpu, struct mtp_error *err)
{
    for (size_t i = 0; i < tids->count; i++) {
        int *fds = mtp_grow(sampler->fds, sampler->fd_count, sizeof *fds);
        if (!fds)
            return mtp_fail_memory(err);
        sampler->fds = fds;
        int fd = open_event(sampler, request, cpu, tids->ids[i]);
        /* The thread has ended, or the CPU is offline. */
        if (fd == -ESRCH || fd == -ENODEV)
            continue;
        if (fd == -EACCES || fd == -EPERM)
            return mtp_explain_refusal(err, -fd, request->target, cpu->event.type != PERF_TYPE_SOFTWARE);
        if (fd == -ENOENT || fd == -EOPNOTSUPP) {
            mtp_fail(err, MTP_E_UNAVAILABLE, "CPU %d cannot sample on %s", cpu->ring.cpu, cpu->event.name);
            return mtp_suggest(err, "leave out --sample-event, for the best event that there is");
        }
        if (fd < 0)
            return mtp_fail_errno(err, fd, "cannot sample on %s on CPU %d", cpu->event.name, cpu->ring.cpu);
        fds[sampler->fd_count++] = fd;
        int rc = perf_ring_add(&cpu->ring, fd);
        if (rc) {
            mtp_fail_errno(err, rc, "cannot map a buffer for samples");
            return mtp_suggest(err, "end other profilers, or raise /proc/sys/kernel/perf_event_mlock_kb");
        }
    }
    return 0;
}

/* False if there is no memory. */
static bool plan_stack_copies(struct sampler *sampler)
{
    uint64_t rate = 0;
    size_t ring_bytes = perf_ring_size(MTP_MAX(sampler->cpu_count, (size_t)1));
    for (size_t i = 0; i < sampler->cpu_count; i++) {
        sampler->cpus[i].ring.buffer.data_size = ring_bytes;
        rate = MTP_MAX(rate, sample_event_peak_rate(&sampler->cpus[i].event));
    }
    sampler->layout.stack_bytes = sampler->layout.registers ? stack_copy_bytes(ring_bytes, rate) : 0;
    return !sampler->layout.stack_bytes || (sampler->layout.code = calloc(1, sizeof *sampler->layout.code));
}

static int open_cpus(struct sampler *sampler, const struct sampler_plan *plan, const struct mtp_tids *tids,
                     struct mtp_error *err)
{
    struct mtp_cpuset wanted = plan->request->cpus;
    struct mtp_event_plans probed;
    if (mtp_topology_read(&sampler->topology, err) || mtp_topology_select(&sampler->topology, &wanted, err))
        return err->code;
    const struct mtp_event_plans *plans = plan->counted ? plan->counted : &probed;
    if (!plan->event && !plan->counted &&
        mtp_cpu_probe(&sampler->topology, &wanted, plan->request->target, 0,
                      sampler->user_only ? MTP_PLAN_USER_ONLY : 0, &probed, err))
        return err->code;
    sampler->cpus = calloc(mtp_cpuset_count(&wanted), sizeof *sampler->cpus);
    if (!sampler->cpus)
        return mtp_fail_memory(err);
    MTP_EACH_CPU (number, &wanted) {
        struct sampled_cpu *cpu = &sampler->cpus[sampler->cpu_count++];
        cpu->ring.cpu = number;
        size_t cluster = mtp_cluster_index(&sampler->topology, number);
        cpu->event = plan->event ? *plan->event
                                 : sample_event_of_traffic(sampler->topology.clusters[cluster].core,
                                                           &plans->of[cluster]);
        if (plan->period)
            cpu->event.period = plan->period;
        if (!strcmp(cpu->event.unit, "ns") && cpu->event.period < SHORTEST_CLOCK_NS)
            return mtp_fail(err, MTP_E_INVALID, "a --period of cpu-clock is in nanoseconds, and at least %d",
                            SHORTEST_CLOCK_NS);
    }
    if (!plan_stack_copies(sampler))
        return mtp_fail_memory(err);
    for (size_t i = 0; i < sampler->cpu_count; i++)
        if (open_cpu(sampler, plan->request, tids, &sampler->cpus[i], err))
            return err->code;
    return sampler->fd_count ? 0
                             : mtp_fail(err, MTP_E_UNAVAILABLE, "there is no thread or CPU left to sample");
}

int sampler_open(struct sampler *sampler, const struct sampler_plan *plan, struct mtp_error *err)
{
    sampler->layout.objects = plan->objects;
    sampler->user_only = plan->request->user_only;
    sampler->layout.has_address = plan->objects && plan->event && plan->event->gives_addresses;
    sampler->layout.keeps_idle = !plan->event || !strcmp(plan->event->unit, "events");
    sampler->layout.registers = find_registers();
    if (sampler->layout.registers && plan->objects)
        sampler->layout.copies = calloc(1, sizeof *sampler->layout.copies);
    struct mtp_tids tids;
    int rc = mtp_list_targets(plan->request, &tids, err);
    if (rc == 0)
        rc = open_cpus(sampler, plan, &tids, err);
    free(tids.ids);
    if (rc)
        sampler_close(sampler);
    return rc;
}

static void describe_cluster(const struct sampler *sampler, const struct mtp_cluster *cluster,
                             struct json *json)
{
    struct mtp_cpuset cpus = {0};
    const struct sample_event *event = NULL;
    for (const struct sampled_cpu *cpu = sampler->cpus; cpu < sampler->cpus + sampler->cpu_count; cpu++) {
        if (cpu->ring.buffer.page && mtp_cluster_of(&sampler->topology, cpu->ring.cpu) == cluster) {
            mtp_cpuset_add(&cpus, cpu->ring.cpu);
            event = &cpu->event;
        }
    }
    if (!event)
        return;
    json_object(json, NULL);
    json_string(json, "name", event->name);
    json_cpus(json, "cpus", &cpus);
    json_uint(json, "period", event->period);
    json_string(json, "unit", event->unit);
    json_maybe(json, "bytes_per_count", event->bytes_per_count, event->bytes_per_count != 0);
    json_end_object(json);
}

void sampler_describe(const struct sampler *sampler, struct json *json)
{
    json_object(json, NULL);
    json_string(json, "type", "sampler");
    json_array(json, "events");
    for (size_t i = 0; i < sampler->topology.cluster_count; i++)
        describe_cluster(sampler, &sampler->topology.clusters[i], json);
    describe_cluster(sampler, NULL, json);
    json_end_array(json);
    json_string(json, "registers", sampler->layout.registers ? sampler->layout.registers->name : NULL);
    json_bool(json, "kernel", !sampler->user_only);
    json_bool(json, "objects", sampler->layout.objects);
    json_end_object(json);
}

void sampler_drain(struct sampler *sampler, struct json *json, bool last)
{
    sampler->layout.clock_gap_ns = sample_clock_gap(&sampler->clock);
    for (size_t i = 0; i < sampler->cpu_count; i++) {
        struct perf_ring *ring = &sampler->cpus[i].ring;
        if (ring->buffer.page)
            perf_ring_drain(ring, json, &sampler->layout);
        if (last && ring->overflowed)
            line_lost(json, mtp_now_ns(), 0, "samples", 0);
    }
}

void sampler_close(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->cpu_count; i++)
        mtp_perf_buffer_unmap(&sampler->cpus[i].ring.buffer);
    for (size_t i = 0; i < sampler->fd_count; i++)
        mtp_close(&sampler->fds[i]);
    free(sampler->cpus);
    free(sampler->fds);
    free(sampler->layout.copies);
    free(sampler->layout.code);
    memset(sampler, 0, sizeof *sampler);
}
