#include "unit.h"

#include "os/clock.h"
#include "sources/history.h"
#include "sources/qprof/integrator.h"

#include <stdlib.h>

#define START_NS (1000 * MTP_SECOND)
#define PERIOD_NS (10 * MTP_MILLISECOND)
#define BYTES_A_PERIOD UINT64_C(10000000) /* at the 1000 MB/s that every sample has */

enum {
    READS = 1,
    WRITES = 2,
};

static struct mtp_row row;
static struct mtp_qprof_integrator integrator;
static struct mtp_qprof_message message;

static void start(void)
{
    static const struct mtp_qprof_metric metrics[] = {{READS, MTP_READ}, {WRITES, MTP_WRITE}, {0}};
    struct mtp_error err;
    free(row.history);
    row = (struct mtp_row){0};
    assert_int_equal(mtp_row_arrives_late(&row, &err), 0);
    message.sampling_ms = 10;
    message.streaming_ms = 200;
    mtp_qprof_integrator_start(&integrator, &row, metrics, 1e6, &message);
}

/* Twenty samples of one metric, `step_ns` apart after `from_ns`, which arrive 150 ms after the last. */
static void send(uint64_t metric, uint64_t from_ns, uint64_t step_ns, double stamps_a_ns)
{
    message.sample_count = 20;
    for (size_t i = 0; i < 20; i++) {
        uint64_t stamp = (uint64_t)((double)(from_ns + (i + 1) * step_ns) * stamps_a_ns + 0.5);
        message.samples[i] = (struct mtp_qprof_sample){metric, stamp, 1000000};
    }
    message.arrival_ns = from_ns + 20 * step_ns + 150 * MTP_MILLISECOND;
    mtp_qprof_integrate(&integrator, &message, &(struct mtp_qprof_clocks){{0, 50e9, -1.7e18}});
}

static uint64_t bytes_at(uint64_t time_ns, enum mtp_direction direction)
{
    uint64_t bytes[MTP_DIRECTIONS];
    mtp_history_at(row.history, time_ns, bytes);
    return bytes[direction];
}

TEST(samples_land_at_their_own_time_in_any_unit_and_any_order_of_metrics)
{
    static const double stamps_a_ns[] = {1, 19.2e-3, 1e-3, 1e-6};
    for (size_t i = 0; i < MTP_COUNT(stamps_a_ns); i++) {
        start();
        send(READS, START_NS, PERIOD_NS, stamps_a_ns[i]);
        send(WRITES, START_NS, PERIOD_NS, stamps_a_ns[i]);
        for (int direction = MTP_READ; direction <= MTP_WRITE; direction++) {
            assert_in_range(bytes_at(START_NS + 5 * PERIOD_NS, direction), 5 * BYTES_A_PERIOD - 9,
                            5 * BYTES_A_PERIOD + 9);
            assert_int_equal(row.totals.bytes[direction], 20 * BYTES_A_PERIOD);
        }
    }
}

TEST(a_sampler_that_runs_slow_covers_more_time)
{
    start();
    send(READS, START_NS, 13 * MTP_MILLISECOND, 1e-3);
    mtp_qprof_flush(&integrator);
    assert_int_equal(row.totals.bytes[MTP_READ], BYTES_A_PERIOD + 19 * 13000000);
}

TEST(no_rate_is_stretched_over_a_gap)
{
    start();
    send(READS, START_NS, PERIOD_NS, 1e-3);
    send(READS, START_NS + MTP_SECOND, PERIOD_NS, 1e-3);
    mtp_qprof_flush(&integrator);
    assert_int_equal(bytes_at(START_NS + MTP_SECOND, MTP_READ), 20 * BYTES_A_PERIOD);
    assert_int_equal(row.totals.bytes[MTP_READ], 40 * BYTES_A_PERIOD);
}

/* Microseconds 200 ms apart look just like timer ticks 10 ms apart. */
TEST(one_stamp_for_a_whole_batch_is_not_taken_for_a_unit)
{
    start();
    for (uint64_t batch = 0; batch < 10; batch++)
        send(READS, START_NS + batch * 20 * PERIOD_NS, 0, 1e-3);
    mtp_qprof_flush(&integrator);
    assert_int_equal(row.totals.bytes[MTP_READ], 200 * BYTES_A_PERIOD);
}

TEST(messages_that_are_cut_or_senseless_are_garbled)
{
    static const char *const texts[] = {"batch",          "batch 5 4141 7", "batch 5 4141 7 x",   "batch -5",
                                        "started a 0 10", "started a 10",   "memtraffic-qprof x", ""};
    for (size_t i = 0; i < MTP_COUNT(texts); i++) {
        char *text = strdup(texts[i]);
        mtp_qprof_parse(text, &message);
        assert_int_equal(message.kind, MTP_QPROF_GARBLED);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_land_at_their_own_time_in_any_unit_and_any_order_of_metrics),
        cmocka_unit_test(a_sampler_that_runs_slow_covers_more_time),
        cmocka_unit_test(no_rate_is_stretched_over_a_gap),
        cmocka_unit_test(one_stamp_for_a_whole_batch_is_not_taken_for_a_unit),
        cmocka_unit_test(messages_that_are_cut_or_senseless_are_garbled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
