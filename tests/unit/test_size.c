#include "os/size.h"
#include "unit.h"

TEST(sizes_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {
        {"0", 0},
        {"4096", 4096},
        {"0x1000", 4096},
        {"010", 10},
        {"12 B", 12},
        {"400mb", 400000000},
        {"400 MB", 400000000},
        {" 1.5 GiB ", 1610612736},
        {"1.5gib", 1610612736},
        {"4e8", 400000000},
        {"4.2E+8", 420000000},
        {".5kB", 500},
        {"1.500 MB", 1500000},
        {"1,000,000", 1000000},
        {"1,234.5 kB", 1234500},
        {"1_000", 1000},
        {"1 000 000", 1000000},
        {"2 megabytes", 2000000},
        {"512Mi", 536870912},
        {"400\xc2\xa0MB", 400000000},
        {"4096.0", 4096},
        {"9007199254740993", 9007199254740993},
        {"18446744073709551615", UINT64_MAX},
    };
    for (size_t i = 0; i < MTP_COUNT(sizes); i++) {
        uint64_t bytes = 1;
        struct mtp_error err;
        if (mtp_parse_size(sizes[i].text, &bytes, &err))
            fail_msg("%s", err.reason);
        assert_int_equal(bytes, sizes[i].bytes);
    }
}

TEST(doubtful_sizes_are_refused_by_name)
{
    static const char *const sizes[][2] = {
        {"400M", "MiB"},
        {"400Mb", "bits"},
        {"1,5GB", "ambiguous"},
        {"1,500", "ambiguous"},
        {"1.500", "ambiguous"},
        {"1.5", "ambiguous"},
        {"4 XB", "unknown unit"},
        {"4MB/s", "unknown unit"},
        {"-4MB", "not a size"},
        {"", "not a size"},
        {"nan", "not a size"},
        {"1e30", "too large"},
        {"99999999999 TiB", "too large"},
        {"18446744073709551616", "too large"},
    };
    for (size_t i = 0; i < MTP_COUNT(sizes); i++) {
        uint64_t bytes;
        struct mtp_error err;
        assert_int_equal(mtp_parse_size(sizes[i][0], &bytes, &err), MTP_E_INVALID);
        assert_contains(err.reason, sizes[i][0]);
        assert_contains(err.reason, sizes[i][1]);
    }
}

TEST(labels_have_three_digits_and_decimal_units)
{
    assert_string_equal(mtp_size_label(999).text, "999 B");
    assert_string_equal(mtp_size_label(999500).text, "1.00 MB");
    assert_string_equal(mtp_size_label(12582912).text, "12.6 MB");
    assert_string_equal(mtp_rate_label(1000000, 500000).text, "2.00 GB/s");
    assert_string_equal(mtp_rate_label(1000000, 0).text, "n/a");
    assert_string_equal(mtp_time_label(200000).text, "200 us");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(doubtful_sizes_are_refused_by_name),
        cmocka_unit_test(labels_have_three_digits_and_decimal_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
