#include "unit.h"

#include "result/ceiling_share.h"

#include <math.h>
#include <stdlib.h>

#define GB UINT64_C(1000000000)
#define HIGH MTP_DOUBT_HIGH
#define LOW MTP_DOUBT_LOW
#define UNKNOWN MTP_DOUBT_UNKNOWN

/* A region of one second, on a device that streams 50 GB/s, and 20 GB/s on one core. */
struct situation {
    const char *name;
    double read, write; /* GB */
    uint8_t read_doubts, write_doubts;
    const char *text; /* a part of the sentence, with its end */
    enum ceiling_verdict verdict;
    const char *beside; /* another row, which reads `beside_read` GB */
    double beside_read;
    bool disturbed;
};

static const struct situation situations[] = {
    {"streaming", 41, 2.5, 0, 0,
     "token: 43.5 GB/s (cpu), 87% of what this device streams; only fewer bytes will make it faster\n",
     AT_LIMIT},
    {"clean evictions", 24, 24, 0, HIGH, "24.0 GB/s (cpu, read), 48% of what this device streams\n",
     NO_VERDICT},
    {"user mode only", 45, 0, LOW, LOW, "faster\n", AT_LIMIT},
    {"an upper bound", 45, 0, HIGH, HIGH, "<=45.0 GB/s (cpu, read), 90% of what this device streams\n",
     NO_VERDICT},
    {"an estimate", 45, 0, MTP_DOUBT_ESTIMATED, MTP_DOUBT_ESTIMATED, "streams\n", NO_VERDICT},
    {"one core's all", 18, 0, 0, 0, "on one thread, only fewer bytes will make it faster\n",
     AT_ONE_CORE_LIMIT},
    {"computing", 2, 2, 0, HIGH,
     "4% of what this device streams; the memory's bandwidth is not what limits it, unless an uncounted GPU "
     "or NPU does the work\n",
     NOT_LIMITED},
    {"little read and much written", 2, 30, 0, HIGH, "streams\n", NO_VERDICT},
    {"little, with bytes missed", 2, 0, LOW, LOW, "streams\n", NO_VERDICT},
    {"little, with writes unknown", 2, 0, 0, UNKNOWN, "streams\n", NO_VERDICT},
    {"over half of one core", 11, 0, 0, 0, "streams\n", NO_VERDICT},
    {"little, beside a busy GPU", 2, 0, 0, 0,
     "45.0 GB/s (mali), 90% of what this device streams; only fewer bytes will make it faster\n", NO_VERDICT,
     "mali", 45},
    {"hits in the shared cache", 45, 0, 0, 0, "streams\n", NO_VERDICT, "cpu-exit", 3},
    {"misses in the shared cache", 45, 0, 0, 0, "faster\n", AT_LIMIT, "cpu-exit", 44},
    {"a refill event that counts high", 45, 0, 0, 0, "45.0 GB/s (cpu), 90%", AT_LIMIT, "cpu-exit", 85},
    {"past the ceiling", 80, 0, 0, 0,
     "160% of what this device streams; over 100% is possible because some of these bytes come from a "
     "cache\n",
     ABOVE_CEILING},
    {"a disturbed ceiling", 45, 0, 0, 0, "other work disturbed that measurement\n", NO_VERDICT,
     .disturbed = true},
    {"the model", 45, 0, MTP_DOUBT_MODELLED, MTP_DOUBT_MODELLED, "The model has no rate", NO_VERDICT},
};

static struct figure figure_of(double read, double write, uint8_t read_doubts, uint8_t write_doubts)
{
    uint8_t total_doubts = read_doubts | (write_doubts & ~UNKNOWN);
    return (struct figure){GB,
                           {(uint64_t)(read * GB), (uint64_t)(write * GB), (uint64_t)((read + write) * GB)},
                           {read_doubts, write_doubts, total_doubts}};
}

static char *text_of(const struct result *result, const struct checks *checks)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    print_ceiling_shares(out, &(struct report){result, .checks = checks});
    fclose(out);
    return text;
}

TEST(a_conclusion_is_drawn_only_where_the_evidence_supports_it)
{
    for (const struct situation *it = situations; it < situations + MTP_COUNT(situations); it++) {
        struct region_source figures[] = {{figure_of(it->read, it->write, it->read_doubts, it->write_doubts)},
                                          {figure_of(it->beside_read, 0, 0, 0)}};
        bool gpu = it->beside && !strcmp(it->beside, "mali");
        struct source_result sources[] = {
            {"cpu", "cpu", "core_bus", .figure = figures[0].figure},
            {it->beside, gpu ? "gpu" : "cpu", gpu ? "gpu_bus" : "cluster_exit"}};
        struct region_result region = {{.name = "token", .count = 1}, figures};
        struct result result = {.ceiling = {50 * GB, 20 * GB, .disturbed = it->disturbed},
                                .sources = sources,
                                .source_count = it->beside ? 2 : 1,
                                .regions = &region,
                                .region_count = 1};
        char *text = text_of(&result, &(struct checks){0});
        if (!strstr(text, it->text) || measured_share(&result, &region, 0).verdict != it->verdict)
            fail_msg("%s: verdict %d, and %s", it->name, measured_share(&result, &region, 0).verdict, text);
        free(text);
    }
}

TEST(expected_bytes_imply_a_rate_over_one_instances_time)
{
    struct expectation expectation = {"token", 4 * GB};
    struct region_result region = {
        {.name = "token", .count = 10, .duration_ns = GB, .time_ns[MTP_MEAN].value = GB / 10}};
    struct result result = {.ceiling = {50 * GB, 20 * GB}, .regions = &region, .region_count = 1};
    char *text = text_of(&result, &(struct checks){&expectation, 1});
    assert_contains(
        text, "token: 40.0 GB/s if it moves the expected 4.00 GB, 80% of what this device streams; only");
    free(text);

    /* Each is slow, but eight run at once. */
    expectation.bytes = GB / 2;
    assert_int_equal(implied_share(&result, &expectation).verdict, NOT_LIMITED);
    region.summary.duration_ns /= 8;
    assert_int_equal(implied_share(&result, &expectation).verdict, NO_VERDICT);

    region.summary.count = 0;
    assert_true(isnan(implied_share(&result, &expectation).bytes_per_s));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_conclusion_is_drawn_only_where_the_evidence_supports_it),
        cmocka_unit_test(expected_bytes_imply_a_rate_over_one_instances_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
