#include "os/text.h"
#include "unit.h"

#include <fnmatch.h>

TEST(patterns_match_as_the_shells_do)
{
    static const char *const patterns[] = {"",
                                           "*",
                                           "**",
                                           "tpu",
                                           "d[01]_tpu",
                                           "slc_ch[0-3]_0",
                                           "uncore_imc_[0-9]*",
                                           "hisi_sccl*_ddrc*",
                                           "*devfreq_mif",
                                           "CPU *",
                                           "a?c",
                                           "*a*ab",
                                           "[0-9a-]",
                                           "[x"};
    static const char *const texts[] = {"",
                                        "tpu",
                                        "d1_tpu",
                                        "d2_tpu",
                                        "slc_ch3_0",
                                        "slc_ch4_0",
                                        "slc_ch0_01",
                                        "slc_bcast_0",
                                        "uncore_imc_12",
                                        "uncore_imc_free_running_0",
                                        "hisi_sccl1_ddrc0_1",
                                        "17000010.devfreq_mif",
                                        "devfreq_mif2",
                                        "CPU part",
                                        "abc",
                                        "ac",
                                        "aaaab",
                                        "-",
                                        "a",
                                        "[x"};
    for (size_t p = 0; p < MTP_COUNT(patterns); p++)
        for (size_t t = 0; t < MTP_COUNT(texts); t++)
            assert_int_equal(mtp_matches(patterns[p], texts[t]), fnmatch(patterns[p], texts[t], 0) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(patterns_match_as_the_shells_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
