/* An uncore PMU that describes itself as an Intel server's memory controller does, with two terms,
 * a scale and a unit. Its running totals are the module's parameters `reads` and `writes`. */
#include <linux/module.h>
#include <linux/perf_event.h>

#define CAS_COUNT_READ 0x0304
#define CAS_COUNT_WRITE 0x0c04

static unsigned long reads, writes;
module_param(reads, ulong, 0644);
module_param(writes, ulong, 0644);

static u64 total(const struct perf_event *event)
{
    return event->attr.config == CAS_COUNT_READ ? READ_ONCE(reads) : READ_ONCE(writes);
}

static int event_init(struct perf_event *event)
{
    if (event->attr.type != event->pmu->type)
        return -ENOENT;
    if (event->cpu < 0 || (event->attr.config != CAS_COUNT_READ && event->attr.config != CAS_COUNT_WRITE))
        return -EINVAL;
    return 0;
}

static void event_read(struct perf_event *event)
{
    u64 now = total(event);

    local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
    local64_set(&event->hw.prev_count, total(event));
}

static void event_stop(struct perf_event *event, int flags)
{
    event_read(event);
}

static int event_add(struct perf_event *event, int flags)
{
    event_start(event, flags);
    return 0;
}

PMU_EVENT_ATTR_STRING(cas_count_read, read_terms, "event=0x04,umask=0x03");
PMU_EVENT_ATTR_STRING(cas_count_read.scale, read_scale, "6.103515625e-5");
PMU_EVENT_ATTR_STRING(cas_count_read.unit, read_unit, "MiB");
PMU_EVENT_ATTR_STRING(cas_count_write, write_terms, "event=0x04,umask=0x0c");
PMU_EVENT_ATTR_STRING(cas_count_write.scale, write_scale, "6.103515625e-5");
PMU_EVENT_ATTR_STRING(cas_count_write.unit, write_unit, "MiB");
PMU_EVENT_ATTR_STRING(cpumask, cpumask, "0");
PMU_FORMAT_ATTR(event, "config:0-7");
PMU_FORMAT_ATTR(umask, "config:8-15");

static struct attribute *events[] = {&read_terms.attr.attr,
                                     &read_scale.attr.attr,
                                     &read_unit.attr.attr,
                                     &write_terms.attr.attr,
                                     &write_scale.attr.attr,
                                     &write_unit.attr.attr,
                                     NULL};
static struct attribute *formats[] = {&format_attr_event.attr, &format_attr_umask.attr, NULL};
static struct attribute *top_level[] = {&cpumask.attr.attr, NULL};
static const struct attribute_group event_group = {.name = "events", .attrs = events};
static const struct attribute_group format_group = {.name = "format", .attrs = formats};
static const struct attribute_group top_group = {.attrs = top_level};
static const struct attribute_group *groups[] = {&event_group, &format_group, &top_group, NULL};

static struct pmu pmu = {
    .module = THIS_MODULE,
    .task_ctx_nr = perf_invalid_context,
    .capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
    .attr_groups = groups,
    .event_init = event_init,
    .add = event_add,
    .del = event_stop,
    .start = event_start,
    .stop = event_stop,
    .read = event_read,
};

static int __init load(void)
{
    return perf_pmu_register(&pmu, "uncore_imc_0", -1);
}

static void __exit unload(void)
{
    perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A memory controller's PMU, for memtraffic's tests");
MODULE_LICENSE("Dual MIT/GPL");
