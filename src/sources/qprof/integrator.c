#include "sources/qprof/integrator.h"

#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

/* More than any Snapdragon's memory gives. One metric is known to report 370 GB/s whatever the load. */
#define MAX_BYTES_A_SECOND 300e9
/* A stamp further back than this is a clock that restarted, not a sample sent again. */
#define MAX_REPEAT_AGE_NS 10e9

void mtp_qprof_integrator_start(struct mtp_qprof_integrator *integrator, struct mtp_row *row,
                                const struct mtp_qprof_metric *metrics, double unit_bytes,
                                const struct mtp_qprof_message *started)
{
    memset(integrator, 0, offsetof(struct mtp_qprof_integrator, waiting));
    integrator->waiting_count = 0;
    integrator->row = row;
    integrator->unit_bytes = unit_bytes;
    integrator->sampling_ns = started->sampling_ms * MTP_MILLISECOND;
    integrator->streaming_ns = started->streaming_ms * MTP_MILLISECOND;
    integrator->timebase.period_ns = (double)integrator->sampling_ns;
    for (; metrics->id; metrics++)
        integrator->streams[integrator->stream_count++].metric = *metrics;
}

static struct mtp_qprof_stream *stream_of(struct mtp_qprof_integrator *integrator, uint64_t metric)
{
    for (size_t i = 0; i < integrator->stream_count; i++)
        if (integrator->streams[i].metric.id == metric)
            return &integrator->streams[i];
    return NULL;
}

static int compare_ends(const void *a, const void *b)
{
    uint64_t first = ((const struct mtp_qprof_span *)a)->end_ns;
    uint64_t second = ((const struct mtp_qprof_span *)b)->end_ns;
    return (first > second) - (first < second);
}

/* A direction has no figure if none of its metrics came, and too low a one if some did not. */
static void note_absent_metrics(struct mtp_qprof_integrator *integrator)
{
    static const unsigned affects[] = {MTP_ON_READ, MTP_ON_WRITE, MTP_ON_ALL};
    bool seen[MTP_DIRECTIONS] = {false};
    for (size_t i = 0; i < integrator->stream_count; i++)
        seen[integrator->streams[i].metric.direction] |= integrator->streams[i].seen;
    char ids[128] = "";
    unsigned on = MTP_ON_NONE, unknown_on = MTP_ON_NONE;
    for (size_t i = 0; i < integrator->stream_count; i++) {
        const struct mtp_qprof_metric *metric = &integrator->streams[i].metric;
        if (integrator->streams[i].seen)
            continue;
        mtp_append(ids, sizeof ids, " %u", metric->id);
        on |= affects[metric->direction];
        unknown_on |= seen[metric->direction] ? MTP_ON_NONE : affects[metric->direction];
    }
    if (on)
        mtp_row_note(integrator->row, MTP_NOTE_METRIC_MISSING, on | MTP_NO_FIGURE(unknown_on),
                     "the profiler never sent metric%s", ids);
    else
        mtp_row_withdraw(integrator->row, MTP_NOTE_METRIC_MISSING);
}

static void release(struct mtp_qprof_integrator *integrator, uint64_t until_ns)
{
    struct mtp_qprof_span *spans = integrator->waiting;
    qsort(spans, integrator->waiting_count, sizeof *spans, compare_ends);
    size_t done = 0;
    for (; done < integrator->waiting_count && spans[done].end_ns <= until_ns; done++) {
        mtp_row_known_until(integrator->row, spans[done].begin_ns);
        mtp_add_bytes(integrator->row->totals.bytes, spans[done].direction, spans[done].bytes);
        mtp_row_known_until(integrator->row, spans[done].end_ns);
    }
    integrator->waiting_count -= done;
    memmove(spans, spans + done, integrator->waiting_count * sizeof *spans);
    if (done > 0)
        note_absent_metrics(integrator);
}

void mtp_qprof_flush(struct mtp_qprof_integrator *integrator)
{
    release(integrator, UINT64_MAX);
}

/* How far all metrics have come, not waiting long for one that lags. */
static uint64_t complete_until(const struct mtp_qprof_integrator *integrator)
{
    uint64_t least_ns = UINT64_MAX, most_ns = 0;
    for (size_t i = 0; i < integrator->stream_count; i++) {
        least_ns = MTP_MIN(least_ns, integrator->streams[i].end_ns);
        most_ns = MTP_MAX(most_ns, integrator->streams[i].end_ns);
    }
    return MTP_MAX(least_ns, mtp_rise(integrator->streaming_ns * 3 / 2, most_ns));
}

static void learn_time(struct mtp_qprof_integrator *integrator, const struct mtp_qprof_message *batch,
                       const struct mtp_qprof_clocks *clocks)
{
    struct mtp_qprof_timebase *timebase = &integrator->timebase;
    uint64_t newest = 0;
    for (size_t i = 0; i < batch->sample_count; i++) {
        struct mtp_qprof_stream *stream = stream_of(integrator, batch->samples[i].metric);
        if (stream) {
            mtp_qprof_learn_unit(timebase, &stream->spacing, batch->samples[i].stamp);
            newest = MTP_MAX(newest, batch->samples[i].stamp);
        }
    }
    if (timebase->unit_ns > 0 && newest > 0)
        mtp_qprof_learn_clock(timebase, newest, batch->arrival_ns, clocks);
    if (timebase->on_known_clock)
        mtp_row_withdraw(integrator->row, MTP_NOTE_TIMED_BY_ARRIVAL);
    else
        mtp_row_note(integrator->row, MTP_NOTE_TIMED_BY_ARRIVAL, MTP_ON_ALL,
                     "the profiler's clock was not recognised, so samples are timed by their arrival and may "
                     "be placed late");
}

static size_t later_samples(const struct mtp_qprof_message *batch, size_t index)
{
    size_t count = 0;
    for (size_t i = index + 1; i < batch->sample_count; i++)
        count += batch->samples[i].metric == batch->samples[index].metric;
    return count;
}

static void note_gap(const struct mtp_qprof_integrator *integrator, const struct mtp_qprof_stream *stream)
{
    if (stream == integrator->streams)
        mtp_row_incident(integrator->row, MTP_NOTE_SAMPLES_MISSING, MTP_ON_ALL,
                         "no samples came for a while, in which the engine slept or its traffic was missed");
}

/* The time that a sample covers: since the one before, unless some are missing. 0 if it was sent before. */
static uint64_t covered_ns(const struct mtp_qprof_integrator *integrator,
                           const struct mtp_qprof_stream *stream, uint64_t stamp, uint64_t end_ns)
{
    double unit_ns = integrator->timebase.unit_ns;
    if (!stream->seen)
        return integrator->sampling_ns;
    if (unit_ns == 0) {
        if (mtp_rise(stream->end_ns, end_ns) > integrator->streaming_ns)
            note_gap(integrator, stream);
        return integrator->sampling_ns;
    }
    if (stamp <= stream->stamp)
        return (double)(stream->stamp - stamp) * unit_ns < MAX_REPEAT_AGE_NS ? 0 : integrator->sampling_ns;
    double step_ns = (double)(stamp - stream->stamp) * unit_ns;
    if (step_ns < 1.9 * (double)integrator->sampling_ns)
        return (uint64_t)(step_ns + 0.5);
    note_gap(integrator, stream);
    return integrator->sampling_ns;
}

static void take_sample(struct mtp_qprof_integrator *integrator, const struct mtp_qprof_message *batch,
                        size_t index)
{
    const struct mtp_qprof_sample *sample = &batch->samples[index];
    struct mtp_qprof_stream *stream = stream_of(integrator, sample->metric);
    if (!stream)
        return;
    uint64_t end_ns =
        integrator->timebase.anchored
            ? mtp_qprof_time_of(&integrator->timebase, sample->stamp, batch->arrival_ns)
            : mtp_rise(later_samples(batch, index) * integrator->sampling_ns, batch->arrival_ns);
    uint64_t span_ns = covered_ns(integrator, stream, sample->stamp, end_ns);
    if (span_ns == 0)
        return;
    stream->seen = true;
    stream->stamp = sample->stamp;
    stream->end_ns = end_ns;
    double bytes_a_second = (double)sample->thousandths * integrator->unit_bytes / 1000;
    if (bytes_a_second > MAX_BYTES_A_SECOND) {
        mtp_row_incident(integrator->row, MTP_NOTE_ABSURD_COUNT, MTP_ON_ALL,
                         "the profiler gave an impossible rate, which was left out");
        bytes_a_second = 0;
    }
    integrator->waiting[integrator->waiting_count++] = (struct mtp_qprof_span){
        .begin_ns = mtp_rise(span_ns, end_ns),
        .end_ns = end_ns,
        .bytes = (uint64_t)(bytes_a_second * (double)span_ns / MTP_SECOND + 0.5),
        .direction = stream->metric.direction,
    };
}

void mtp_qprof_integrate(struct mtp_qprof_integrator *integrator, const struct mtp_qprof_message *batch,
                         const struct mtp_qprof_clocks *clocks)
{
    if (integrator->waiting_count + batch->sample_count > MTP_COUNT(integrator->waiting))
        mtp_qprof_flush(integrator);
    learn_time(integrator, batch, clocks);
    for (size_t i = 0; i < batch->sample_count; i++)
        take_sample(integrator, batch, i);
    release(integrator, complete_until(integrator));
}
