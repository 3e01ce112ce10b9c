#include "sources/model/caches.h"
#include "sources/model/functions.h"
#include "sources/model/profile.h"
#include "sources/model/valgrind.h"
#include "unit.h"

#include <stdio.h>

static const char profile_text[] = "cmd: ./bench 'two\n7 7 7 lines'\n"
                                   "\ndesc: I1 cache: 32768 B, 64 B, 8-way associative\n"
                                   "desc: Timerange: Basic block 0 - 99\n"
                                   "desc: Trigger: Program termination\n"
                                   "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw ILdmr DLdmr DLdmw\n"
                                   "ob=/bin/bench\nfl=???\nfn=main\n"
                                   "0 9 9 9 9 9 9 1\n"
                                   "cfn=scan'main\ncalls=1 0\n0 9 9 9 9 9 9 0 30 4 0 5 6\n"
                                   "fl=scan.c\nfn=scan'main\n"
                                   "0 9 9 9 9 9 9 0 10 4 0 5 6\n"
                                   "fi=inline.h\n0 9 9 9 9 9 9 0 20\n"
                                   "fn=idle'main\n0 9 9\n"
                                   "\ntotals: 9 9 9 9 9 9 1 30 4 0 5 6\n";

static bool keep(const struct mtp_model_function *piece, void *functions)
{
    return mtp_model_functions_add(functions, piece);
}

TEST(functions_get_their_own_bytes_and_not_their_callees)
{
    char text[sizeof profile_text];
    struct mtp_profile profile;
    struct mtp_model_functions functions = {0};
    assert_true(mtp_profile_parse(memcpy(text, profile_text, sizeof text), &profile, keep, &functions));
    assert_true(profile.from_start && profile.at_exit);
    assert_int_equal(profile.read_bytes, 35 * 64);
    assert_int_equal(profile.write_bytes, 11 * 64);
    assert_int_equal(functions.count, 2);
    assert_int_equal(functions.items[0].read_bytes, 64);
    assert_string_equal(functions.items[0].file, "");
    const struct mtp_model_function *scan = &functions.items[1];
    assert_string_equal(scan->name, "scan");
    assert_string_equal(scan->callers, "main");
    assert_string_equal(scan->object, "/bin/bench");
    assert_string_equal(scan->file, "scan.c");
    assert_int_equal(scan->read_bytes, 34 * 64);
    assert_int_equal(scan->write_bytes, 11 * 64);
    mtp_model_functions_free(&functions);
}

TEST(no_beginning_of_a_profile_passes_for_a_whole_one)
{
    for (int length = 0; length < (int)strlen(profile_text); length++) {
        char text[sizeof profile_text];
        struct mtp_profile profile;
        snprintf(text, sizeof text, "%.*s", length, profile_text);
        assert_false(mtp_profile_parse(text, &profile, NULL, NULL));
    }
}

TEST(a_profile_without_write_backs_is_refused)
{
    char text[] = "\ndesc: I1 cache:\nevents: Ir ILmr DLmr DLmw\ntotals: 1 2 3 4\n";
    struct mtp_profile profile;
    assert_false(mtp_profile_parse(text, &profile, NULL, NULL));
}

TEST(many_functions_stay_apart)
{
    struct mtp_model_functions functions = {0};
    for (unsigned i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", i % 1000);
        assert_true(
            mtp_model_functions_add(&functions, &(struct mtp_model_function){name, "", "", "", i % 1000, 1}));
    }
    assert_int_equal(functions.count, 1000);
    for (size_t i = 0; i < functions.count; i++)
        assert_int_equal(functions.items[i].read_bytes, 3 * i);
    mtp_model_functions_free(&functions);
}

TEST(caches_get_ways_that_make_the_sets_a_power_of_two)
{
    struct mtp_model_cache caches[MTP_MODEL_CACHES];
    struct mtp_error err;
    char text[128] = "";
    assert_int_equal(mtp_model_parse_caches("d1=48KiB, LL=2.5 MiB,", caches, &err), 0);
    mtp_model_describe_caches(caches, text, sizeof text);
    assert_string_equal(text, "I1 32 KiB 8-way, D1 48 KiB 6-way, LL 2560 KiB 10-way");
}

TEST(bad_caches_are_refused_by_name)
{
    const char *const cases[][2] = {
        {"", "takes sizes"},          {"8MiB", "LL=8MiB"},     {"L3=8MiB", "no 'L3'"},
        {"LL=8MiB,ll=4MiB", "twice"}, {"LL=8MB", "7680 KiB"},  {"LL=0", "between"},
        {"LL=2GiB", "between"},       {"LL=16KiB", "smaller"}, {"LL=many", "--cache LL:"},
    };
    for (size_t i = 0; i < MTP_COUNT(cases); i++) {
        struct mtp_model_cache caches[MTP_MODEL_CACHES];
        struct mtp_error err;
        assert_int_equal(mtp_model_parse_caches(cases[i][0], caches, &err), MTP_E_INVALID);
        assert_contains(err.reason, cases[i][1]);
    }
}

TEST(an_unknown_crash_is_quoted)
{
    struct mtp_row row = {0};
    assert_false(mtp_valgrind_check_log("==7== Warning: set address range perms\n", 7, &row));
    assert_true(mtp_valgrind_check_log(
        "\nvalgrind: the 'impossible' happened:\n   Killed by fatal signal\n\n", 7, &row));
    assert_string_equal(row.notes[0].text, "process 7: Valgrind crashed: Killed by fatal signal");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_get_their_own_bytes_and_not_their_callees),
        cmocka_unit_test(no_beginning_of_a_profile_passes_for_a_whole_one),
        cmocka_unit_test(a_profile_without_write_backs_is_refused),
        cmocka_unit_test(many_functions_stay_apart),
        cmocka_unit_test(caches_get_ways_that_make_the_sets_a_power_of_two),
        cmocka_unit_test(bad_caches_are_refused_by_name),
        cmocka_unit_test(an_unknown_crash_is_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
