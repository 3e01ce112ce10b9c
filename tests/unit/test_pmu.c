#include "os/pmu.h"
#include "unit.h"

TEST(a_split_field_is_filled_from_its_low_bits_up)
{
    struct mtp_pmu_format format;
    uint64_t config[MTP_PMU_CONFIGS] = {0x38ff};
    assert_true(mtp_pmu_parse_format("config:0-7,32-35,59-60", &format));
    assert_true(mtp_pmu_set_term(&format, 0x21c7, config));
    assert_int_equal(config[0], 0x10000001000038c7);
    assert_false(mtp_pmu_set_term(&format, 0x4000, config));
    assert_int_equal(config[0], 0x10000001000038c7);
}

TEST(a_format_names_its_word)
{
    struct mtp_pmu_format format;
    uint64_t config[MTP_PMU_CONFIGS] = {0};
    assert_true(mtp_pmu_parse_format("config1:1", &format));
    assert_true(mtp_pmu_set_term(&format, 1, config));
    assert_true(mtp_pmu_parse_format("config2:0-63", &format));
    assert_true(mtp_pmu_set_term(&format, UINT64_MAX, config));
    assert_memory_equal(config, ((uint64_t[]){0, 2, UINT64_MAX}), sizeof config);
}

TEST(bad_formats_are_refused)
{
    const char *const texts[] = {"",       "config",      "config:",    "config3:0",
                                 "conf:0", "config:0-64", "config:7-0", "config:x"};
    struct mtp_pmu_format format;
    for (size_t i = 0; i < MTP_COUNT(texts); i++)
        assert_false(mtp_pmu_parse_format(texts[i], &format));
}

TEST(scales_are_read_as_the_kernel_writes_them)
{
    double scale;
    assert_true(mtp_pmu_parse_scale("6.103515625e-5", &scale) && scale == 64.0 / (1 << 20));
    assert_true(mtp_pmu_parse_scale("1.52587890625e-05", &scale) && scale == 16.0 / (1 << 20));
    assert_true(mtp_pmu_parse_scale("64", &scale) && scale == 64);
    assert_true(mtp_pmu_parse_scale("0.5E+1", &scale) && scale == 5);
    const char *const texts[] = {"", ".", "0", "-1", "1,5", "1e", "1e999", "e5", "1 MiB"};
    for (size_t i = 0; i < MTP_COUNT(texts); i++)
        assert_false(mtp_pmu_parse_scale(texts[i], &scale));
}

TEST(config_words_can_be_given_as_terms)
{
    struct mtp_pmu pmu = {.name = "no_such_pmu"};
    struct mtp_pmu_event event;
    struct mtp_error err;
    assert_int_equal(mtp_pmu_event(&pmu, "config=0x1000, config2 = 7", &event, &err), 0);
    assert_memory_equal(event.config, ((uint64_t[]){0x1000, 0, 7}), sizeof event.config);
    assert_int_equal(mtp_pmu_event(&pmu, "config=?", &event, &err), MTP_E_INVALID);
    assert_int_equal(mtp_pmu_event(&pmu, "../type", &event, &err), MTP_E_INVALID);
    assert_int_equal(mtp_pmu_event(&pmu, "", &event, &err), MTP_E_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_split_field_is_filled_from_its_low_bits_up),
        cmocka_unit_test(a_format_names_its_word),
        cmocka_unit_test(bad_formats_are_refused),
        cmocka_unit_test(scales_are_read_as_the_kernel_writes_them),
        cmocka_unit_test(config_words_can_be_given_as_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
