#include "unit.h"

#include "os/clock.h"
#include "os/tracefs.h"
#include "sources/adreno/activity.h"
#include "sources/adreno/chips.h"
#include "sources/adreno/tally.h"

#define WORD (UINT64_C(1) << 32)
#define POLL_NS (20 * MTP_MILLISECOND)

static enum mtp_adreno_verdict step(struct mtp_adreno_tally *tally, uint32_t group, uint64_t value,
                                    enum mtp_adreno_power power, uint64_t elapsed_ns)
{
    return mtp_adreno_advance(tally, &(struct mtp_kgsl_reading){group, 0, value}, 1, power, elapsed_ns);
}

TEST(a_rise_depends_on_what_is_known_of_the_power)
{
    static const struct {
        uint32_t group;
        enum mtp_adreno_power power;
        uint64_t last, value, rise;
        enum mtp_adreno_verdict verdict;
    } cases[] = {
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, 100, 250, 150, MTP_RISE_EXACT},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, WORD - 10, WORD + 5, 15, MTP_RISE_EXACT},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, WORD - 10, 5, 15, MTP_RISE_EXACT},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, 256 * WORD - 10, 5, 15, MTP_RISE_EXACT},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, 1000, 5, 5, MTP_RISE_AFTER_RESET},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_LIKELY_ON, WORD - 10, 5, 5, MTP_RISE_AFTER_RESET},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_CYCLED, 100, 250, 250, MTP_RISE_AFTER_RESET},
        {MTP_KGSL_GROUP_UCHE, MTP_POWER_CYCLED, 100, 250, 150, MTP_RISE_AFTER_RESET},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_MAY_HAVE_SLEPT, 100, 250, 150, MTP_RISE_MAY_HIDE_RESET},
        {MTP_KGSL_GROUP_BUS, MTP_POWER_STAYED_ON, 100, WORD + 250, 0, MTP_RISE_ABSURD},
    };
    for (size_t i = 0; i < MTP_COUNT(cases); i++) {
        struct mtp_adreno_tally tally = {.last = cases[i].last, .primed = true};
        assert_int_equal(step(&tally, cases[i].group, cases[i].value, cases[i].power, POLL_NS),
                         cases[i].verdict);
        assert_int_equal(tally.rise, cases[i].rise);
    }
}

TEST(one_counter_that_cleared_means_that_none_wrapped)
{
    struct mtp_adreno_tally tallies[] = {{.last = WORD - 10, .primed = true}, {.last = 900, .primed = true}};
    struct mtp_kgsl_reading readings[] = {{MTP_KGSL_GROUP_BUS, 34, 5}, {MTP_KGSL_GROUP_BUS, 35, 7}};
    assert_int_equal(mtp_adreno_advance(tallies, readings, 2, MTP_POWER_STAYED_ON, POLL_NS),
                     MTP_RISE_AFTER_RESET);
    assert_int_equal(tallies[0].rise, 5);
}

TEST(a_long_gap_may_hide_a_wrap_of_a_narrow_counter)
{
    struct mtp_adreno_tally tally = {.last = WORD - 10, .primed = true};
    assert_int_equal(step(&tally, MTP_KGSL_GROUP_BUS, 5, MTP_POWER_STAYED_ON, POLL_NS), MTP_RISE_EXACT);
    assert_int_equal(step(&tally, MTP_KGSL_GROUP_BUS, 9, MTP_POWER_STAYED_ON, 80 * MTP_SECOND),
                     MTP_RISE_MAY_HIDE_WRAP);
}

TEST(the_return_from_an_absurd_value_is_not_counted)
{
    struct mtp_adreno_tally tally = {.last = 5000, .primed = true};
    step(&tally, MTP_KGSL_GROUP_BUS, 999 * WORD, MTP_POWER_STAYED_ON, POLL_NS);
    assert_int_equal(step(&tally, MTP_KGSL_GROUP_BUS, 5100, MTP_POWER_STAYED_ON, POLL_NS),
                     MTP_RISE_AFTER_RESET);
    assert_int_equal(tally.rise, 0);
}

TEST(with_any_resets_the_sum_is_what_the_readings_could_see)
{
    uint64_t seed = 4;
    struct mtp_adreno_tally tally = {.primed = true};
    uint64_t value = 0, visible = 0, counted = 0;
    for (int i = 0; i < 100000; i++) {
        bool reset = random_below(&seed, 50) == 0;
        uint64_t beats = random_below(&seed, WORD / 4);
        value = ((reset ? 0 : value) + beats) % WORD;
        visible += beats;
        enum mtp_adreno_verdict verdict =
            step(&tally, MTP_KGSL_GROUP_BUS, value, reset ? MTP_POWER_CYCLED : MTP_POWER_STAYED_ON, POLL_NS);
        assert_int_equal(verdict, reset ? MTP_RISE_AFTER_RESET : MTP_RISE_EXACT);
        counted += tally.rise;
    }
    assert_int_equal(counted, visible);
}

TEST(chips_whose_ids_are_alike_are_told_apart)
{
    assert_int_equal(mtp_adreno_identify(0x06030001).family, MTP_ADRENO_VBIF);
    assert_int_equal(mtp_adreno_identify(0x06030500).family, MTP_ADRENO_A6XX);
    assert_int_equal(mtp_adreno_identify(0x07002000).beat_bytes, 16);
    assert_string_equal(mtp_adreno_identify(0x07030002).number, "725");
    assert_string_equal(mtp_adreno_identify(0x07030001).number, "730");
    assert_string_equal(mtp_adreno_identify(0x43050a01).number, "740");
    assert_true(mtp_adreno_identify(0x44990000).traits & MTP_ADRENO_UNLISTED);
}

TEST(group_names_have_the_drivers_numbers)
{
    static const struct {
        const char *event;
        uint32_t group;
    } cases[] = {{"adreno:sp:1", 0x0a},       {"adreno:GBIF:1", 0x0d},    {"adreno:CMP:1", 0x1a},
                 {"adreno:ALWAYSON:1", 0x1b}, {"adreno:BV_HLSQ:1", 0x36}, {"adreno:0x2b:1", 0x2b}};
    for (size_t i = 0; i < MTP_COUNT(cases); i++) {
        uint32_t group, countable;
        struct mtp_error err;
        assert_int_equal(mtp_adreno_parse_event(cases[i].event, MTP_ADRENO_A7XX, &group, &countable, &err),
                         0);
        assert_int_equal(group, cases[i].group);
    }
}

TEST(load_files_are_read_or_refused)
{
    uint64_t value;
    assert_true(mtp_adreno_parse_clock_stats((char[]){"0 120 3000 "}, &value));
    assert_int_equal(value, 3120);
    assert_false(mtp_adreno_parse_clock_stats((char[]){""}, &value));
    assert_false(mtp_adreno_parse_clock_stats((char[]){"1 18446744073709551615"}, &value));
    struct mtp_adreno_load load;
    assert_true(mtp_adreno_parse_gpubusy((char[]){" 333000 1000000"}, &load));
    assert_int_equal(load.busy_us, 333000);
    assert_false(mtp_adreno_parse_gpubusy((char[]){"12"}, &load));
}

TEST(trace_lines_of_old_and_new_kernels_are_read)
{
    struct mtp_trace_event event;
    uint64_t beats;
    assert_true(mtp_trace_parse_line(" kgsl_worker_thr-246   (  246) [001] ...1 80722.000317: kgsl_pwrstats: "
                                     "d_name=kgsl-3d0 total=12427 busy=8139 ram_time=1159316 ram_wait=301723",
                                     "kgsl_pwrstats", &event));
    assert_int_equal(event.time_ns, UINT64_C(80722000317000));
    assert_true(mtp_trace_field(event.fields, " ram_time=", &beats));
    assert_int_equal(beats, 1159316);
    assert_false(mtp_trace_field("total=-5", "total=", &beats));
    assert_true(mtp_trace_parse_line("CPU:3 [LOST EVENTS]", "kgsl_pwrstats", &event));
    assert_null(event.fields);
}

TEST(a_task_cannot_pass_its_own_text_off_as_an_event)
{
    struct mtp_trace_event event;
    assert_false(mtp_trace_parse_line(
        "             app-7 [000] ..... 5.000000: tracing_mark_write: 5.000000: x: 1", "x", &event));
    assert_false(mtp_trace_parse_line("  1.000000: x: 1-7 [000] ..... 5.000000: other: 1", "x", &event));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rise_depends_on_what_is_known_of_the_power),
        cmocka_unit_test(one_counter_that_cleared_means_that_none_wrapped),
        cmocka_unit_test(a_long_gap_may_hide_a_wrap_of_a_narrow_counter),
        cmocka_unit_test(the_return_from_an_absurd_value_is_not_counted),
        cmocka_unit_test(with_any_resets_the_sum_is_what_the_readings_could_see),
        cmocka_unit_test(chips_whose_ids_are_alike_are_told_apart),
        cmocka_unit_test(group_names_have_the_drivers_numbers),
        cmocka_unit_test(load_files_are_read_or_refused),
        cmocka_unit_test(trace_lines_of_old_and_new_kernels_are_read),
        cmocka_unit_test(a_task_cannot_pass_its_own_text_off_as_an_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
