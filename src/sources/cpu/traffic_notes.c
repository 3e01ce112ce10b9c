/* What the rows say of how they were measured, and of how far each core's figure can be trusted. */
#include "sources/cpu/traffic.h"

#include "cpu/access.h"
#include "cpu/calibration.h"
#include "cpu/trial.h"
#include "os/text.h"

#include <string.h>

static void describe_events(const struct mtp_traffic *traffic, size_t cluster, size_t row, char *text,
                            size_t size)
{
    const struct mtp_cluster_traffic *own = &traffic->clusters[cluster];
    const struct mtp_event_plan *plan = &traffic->plans.of[cluster];
    text[0] = '\0';
    if (row == MTP_EXIT_ROW) {
        mtp_append(text, size, "%s x %d B (", own->events[own->main_count].name, MTP_LINE_BYTES);
        return;
    }
    for (size_t i = 0; i < own->main_count; i++) {
        mtp_append(text, size, "%s%s", i ? ", " : "", own->events[i].name);
        if (plan->width > 0)
            mtp_append(text, size, " x %s B", mtp_width_label(plan->width).text);
    }
    mtp_append(text, size, " (%s: ", mtp_width_source_name(plan->width_source));
}

/* Neighbouring clusters with the same plan share one phrase. */
static void describe_method(const struct mtp_traffic *traffic, size_t row, char *method, size_t size)
{
    char previous[128] = "";
    const char *previous_name = "";
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        const char *name = traffic->topology->clusters[i].name;
        char events[sizeof previous];
        if (!traffic->plans.of[i].wanted)
            continue;
        describe_events(traffic, i, row, events, sizeof events);
        if (strcmp(events, previous) != 0)
            mtp_append(method, size, "%s%s%s", previous[0] ? "); " : "", events, name);
        else if (strcmp(name, previous_name) != 0)
            mtp_append(method, size, ", %s", name);
        mtp_copy(previous, sizeof previous, events);
        previous_name = name;
    }
    mtp_append(method, size, ")");
}

enum caveat {
    CLEAN_EVICTIONS,
    COMBINED_ONLY,
    STREAMING_WRITES,
    WRITES_UNRELIABLE,
    PREFETCHES,
    WIDTH_GUESSED,
    WIDTH_UNUSUAL,
    WIDTH_UNKNOWN,
    WIDTH_CONTRADICTED,
    SHARED_BUS,
    CORE_UNCERTAIN,
    REFILL_UNCHECKED,
    REFILL_LOW,
    REFILL_HIGH,
    CAVEATS,
};

/* The cores' names go between the two texts. */
static const struct {
    enum mtp_note_code code;
    unsigned on;
    const char *before, *after;
} caveat_rows[CAVEATS] = {
    [CLEAN_EVICTIONS] = {MTP_NOTE_CLEAN_EVICTIONS, MTP_ON_WRITE, "on ",
                         ", writes may include clean lines that move to the next cache"},
    [COMBINED_ONLY] = {MTP_NOTE_COMBINED_ONLY, MTP_ON_SPLIT, "on ",
                       ", one counter has reads and writes together"},
    [STREAMING_WRITES] = {MTP_NOTE_STREAMING_WRITES, MTP_ON_WRITE, "on ",
                          ", stores that bypass the L2 cache may be missed"},
    [WRITES_UNRELIABLE] = {MTP_NOTE_WRITES_UNRELIABLE, MTP_ON_WRITE, "on ",
                           ", writes include clean lines and miss some stores"},
    [PREFETCHES] = {MTP_NOTE_PREFETCHES_MISSED, MTP_ON_READ, "on ", ", the event leaves out "},
    [WIDTH_GUESSED] = {MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL, "the bytes for each count are a guess on ",
                       "; 'memtraffic calibrate --save' measures them"},
    [WIDTH_UNUSUAL] = {MTP_NOTE_WIDTH_UNUSUAL, MTP_ON_ALL, "the calibrated factor of ",
                       " is no bus width, so it may hold only for streaming"},
    [WIDTH_UNKNOWN] = {MTP_NOTE_WIDTH_UNKNOWN, MTP_ON_ALL, "the bytes for each count are unknown on ",
                       ", so there are only raw counts; 'memtraffic calibrate --save' may find them"},
    [WIDTH_CONTRADICTED] = {MTP_NOTE_WIDTH_CONTRADICTED, MTP_ON_ALL,
                            "a probe contradicts the expected bytes for each count many times over on ",
                            ", so there are only raw counts; 'memtraffic calibrate' shows both"},
    [SHARED_BUS] = {MTP_NOTE_SHARED_BUS, MTP_ON_ALL, "two cores of ",
                    " may share a bus, and then each counts the other's traffic too"},
    [CORE_UNCERTAIN] = {MTP_NOTE_CORE_UNCERTAIN, MTP_ON_ALL, "the kernel shows one identity for all of ",
                        ", and some may be other cores"},
    [REFILL_UNCHECKED] = {MTP_NOTE_REFILL_UNCHECKED, MTP_ON_READ, "nobody has checked the refill event of ",
                          "; 'memtraffic calibrate --save' does"},
    [REFILL_LOW] = {MTP_NOTE_REFILL_LOW, MTP_ON_READ, "the refill event of ", " misses some lines"},
    [REFILL_HIGH] = {MTP_NOTE_REFILL_HIGH, MTP_ON_READ, "the refill event of ", " counts some lines twice"},
};

static unsigned caveats_of(const struct mtp_cluster *cluster, const struct mtp_event_plan *plan)
{
    bool writes = plan->events != MTP_EVENTS_X86;
    bool unusual = plan->width_source == MTP_WIDTH_CALIBRATED && mtp_usual_width(plan->width) != plan->width;
    return (unsigned)((writes && plan->write_trust == MTP_WRITES_HIGH) << CLEAN_EVICTIONS |
                      (plan->events == MTP_EVENTS_COMBINED) << COMBINED_ONLY |
                      (writes && plan->write_trust == MTP_WRITES_LOW) << STREAMING_WRITES |
                      (writes && plan->write_trust == MTP_WRITES_UNRELIABLE) << WRITES_UNRELIABLE |
                      (plan->events == MTP_EVENTS_X86) << PREFETCHES |
                      (plan->width_source == MTP_WIDTH_GUESSED) << WIDTH_GUESSED | unusual << WIDTH_UNUSUAL |
                      (plan->width_source == MTP_WIDTH_UNKNOWN) << WIDTH_UNKNOWN |
                      (plan->width_source == MTP_WIDTH_CONTRADICTED) << WIDTH_CONTRADICTED |
                      (cluster->core->in_complex && mtp_cpuset_count(&cluster->cpus) > 1) << SHARED_BUS |
                      cluster->uncertain << CORE_UNCERTAIN |
                      (plan->refill_trust == MTP_REFILL_UNCHECKED) << REFILL_UNCHECKED |
                      (plan->refill_trust == MTP_REFILL_LOW) << REFILL_LOW |
                      (plan->refill_trust == MTP_REFILL_HIGH) << REFILL_HIGH);
}

static void add_caveat(struct mtp_traffic *traffic, enum caveat kind, struct mtp_source *source)
{
    const struct mtp_topology *topology = traffic->topology;
    struct mtp_caveat caveat = {caveat_rows[kind].code, caveat_rows[kind].on, .standing = true,
                                .row = kind >= REFILL_UNCHECKED ? MTP_EXIT_ROW : MTP_CORE_ROW};
    char names[MTP_NOTE_SIZE / 2];
    for (size_t i = 0; i < topology->cluster_count; i++) {
        if (!traffic->plans.of[i].wanted)
            continue;
        bool applies = caveats_of(&topology->clusters[i], &traffic->plans.of[i]) >> kind & 1;
        caveat.clusters |= (unsigned)applies << i;
        caveat.standing &= applies;
    }
    if (caveat.clusters == 0 || caveat.row >= source->row_count)
        return;
    mtp_name_clusters(topology, caveat.clusters, names, sizeof names);
    mtp_append(caveat.text, sizeof caveat.text, "%s%s%s%s", caveat_rows[kind].before,
               caveat.standing && kind <= PREFETCHES ? "these cores" : names, caveat_rows[kind].after,
               kind == PREFETCHES ? topology->clusters[0].core->x86->misses : "");
    if (caveat.standing)
        mtp_row_note(&source->rows[caveat.row], caveat.code, caveat.on, "%s", caveat.text);
    traffic->caveats[traffic->caveat_count++] = caveat;
}

void mtp_traffic_describe(struct mtp_traffic *traffic, struct mtp_source *source)
{
    _Static_assert(CAVEATS <= MTP_COUNT(traffic->caveats), "every caveat has a place");
    const struct mtp_kernel_refusal *refusal =
        traffic->plans.kernel_refused ? mtp_explain_kernel_refusal() : NULL;
    struct mtp_row *core_row = &source->rows[MTP_CORE_ROW];
    for (size_t i = 0; i < source->row_count; i++) {
        struct mtp_row *row = &source->rows[i];
        describe_method(traffic, i, row->method, sizeof row->method);
        if (refusal)
            mtp_row_note(row, MTP_NOTE_USER_MODE_ONLY, MTP_ON_ALL,
                         "what the kernel does for the program is left out, because %s. To include it: %s. "
                         "To measure user mode alone: --user-only",
                         refusal->reason, refusal->fix);
        if (traffic->plans.user_only && !refusal) {
            row->mode = "user";
            mtp_append(row->method, sizeof row->method, ", in user mode only");
        }
    }
    if (traffic->has_exit_row)
        mtp_row_note(&source->rows[MTP_EXIT_ROW], MTP_NOTE_READS_ONLY, MTP_ON_WRITE,
                     "no event of a core shows the writes that leave its cluster");
    if (traffic->topology->clusters[0].core->x86)
        mtp_row_note(core_row, MTP_NOTE_READS_ONLY, 1 << MTP_WRITE,
                     "no event of an x86 core shows writes to memory, so the total is the reads alone");
    for (int kind = 0; kind < CAVEATS; kind++)
        add_caveat(traffic, (enum caveat)kind, source);
    if (traffic->plans.calibration_fault.code)
        mtp_row_note(core_row, MTP_NOTE_CALIBRATION_IGNORED, MTP_ON_NONE, "%s",
                     traffic->plans.calibration_fault.reason);
}
