#include "unit.h"

#include "cpu/calibration.h"
#include "cpu/trial.h"
#include "os/text.h"
#include "sources/cpu/event_names.h"
#include "sources/cpu/parts.h"

#define ARM_CPU(number, implementer, variant, part)                                                          \
    "processor\t: " #number "\nCPU implementer\t: " #implementer                                             \
    "\nCPU architecture: 8\nCPU variant\t: " #variant "\nCPU part\t: " #part "\nCPU revision\t: 0\n\n"

static const struct mtp_topology *parsed(const char *cpuinfo)
{
    static struct mtp_topology topology;
    char text[2048];
    mtp_copy(text, sizeof text, cpuinfo);
    mtp_topology_parse(&topology, text);
    return &topology;
}

static const struct mtp_topology *two_clusters(void)
{
    return parsed(ARM_CPU(0, 0x41, 0x2, 0xd05) ARM_CPU(1, 0x41, 0x1, 0xd44));
}

static void assert_cluster(const struct mtp_cluster *cluster, const char *name, const char *cpus)
{
    assert_string_equal(cluster->name, name);
    assert_string_equal(mtp_cpuset_list(&cluster->cpus).text, cpus);
}

TEST(a_cluster_is_the_cpus_with_one_identity)
{
    const struct mtp_topology *topology =
        parsed("Processor\t: AArch64 Processor rev 1\n" ARM_CPU(0, 0x41, 0x0, 0xd40)
                   ARM_CPU(1, 0x48, 0x0, 0xd40) ARM_CPU(2, 0x48, 0x1, 0xd40) ARM_CPU(11, 0x41, 0x0, 0xd40));
    assert_int_equal(topology->cluster_count, 3);
    assert_cluster(&topology->clusters[0], "Neoverse-V1", "0,11");
    assert_cluster(&topology->clusters[1], "Kirin 980 big/middle", "1");
    assert_cluster(&topology->clusters[2], "Kirin 980 big/middle", "2");
    assert_false(topology->clusters[0].uncertain);
    assert_null(mtp_cluster_of(topology, 3));
}

TEST(one_identity_for_many_cpus_is_uncertain)
{
    const struct mtp_topology *topology =
        parsed("processor\t: 0\nprocessor\t: 1\n" ARM_CPU(2, 0x41, 0x0, 0xd03));
    assert_cluster(&topology->clusters[0], "Cortex-A53 (uncertain)", "0-2");
}

static const struct mtp_core *core_of(const char *cpuinfo)
{
    return parsed(cpuinfo)->clusters[0].core;
}

TEST(x86_events_follow_the_vendor_and_model)
{
    assert_int_equal(
        core_of("processor: 0\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 143\nmodel name: Xeon\n")
            ->x86->config1,
        0x73c004477);
    assert_int_equal(core_of("processor: 0\nvendor_id: AuthenticAMD\ncpu family: 25\n")->x86->config, 0x4844);
    assert_int_equal(core_of("processor: 0\nvendor_id: AuthenticAMD\ncpu family: 21\n")->events,
                     MTP_EVENTS_NONE);
}

TEST(only_a_width_near_a_usual_one_is_accepted)
{
    assert_int_equal(mtp_usual_width(15.1), 16);
    assert_int_equal(mtp_usual_width(30.4), 32);
    assert_int_equal(mtp_usual_width(8), 0);
    assert_int_equal(mtp_usual_width(24), 0);
    assert_int_equal(mtp_usual_width(48), 0);
    assert_int_equal(mtp_usual_width(128), 0);
}

TEST(a_cpus_part_is_no_better_than_the_attachment)
{
    static struct mtp_traffic traffic = {
        .plans.of[0] = {.wanted = true, .events = MTP_EVENTS_SPLIT, .width = 16},
        .clusters[0] = {.count = 1, .main_count = 1, .events[0].direction = MTP_READ}};
    struct mtp_cpu_group cpu_group = {
        .members = &(struct mtp_member){.scaled = 10}, .member_count = 1, .running_ns = 1};
    struct mtp_task task = {.task_groups = &(struct mtp_task_group){&cpu_group, 1}};
    struct mtp_counter_set set = {two_clusters(), .tasks = &task, .task_count = 1};
    struct mtp_source source = {.row_count = 1};
    struct mtp_parts parts = {&traffic, &set, .per_core = true};
    for (int missed = 0; missed <= 1; missed++) {
        set.threads_missed = missed;
        assert_true(mtp_parts_update(&parts, &source));
        assert_int_equal(source.parts[0].bytes[MTP_READ], 160);
        assert_int_equal(source.parts[0].doubts[MTP_READ], missed ? MTP_DOUBT_LOW : MTP_DOUBT_NONE);
    }
    mtp_parts_close(&parts);
    mtp_source_close(&source);
}

TEST(event_names_forgive_case_and_suggest_neighbours)
{
    assert_int_equal(mtp_find_event_name(mtp_arm_events, "DP-Spec")->config, 0x73);
    assert_int_equal(mtp_find_event_name(mtp_arm_events, "l3d_cache_refill_rd")->config, 0xa2);
    assert_null(mtp_find_event_name(mtp_arm_events, "dp_spe"));
    assert_string_equal(mtp_nearest_event_name("cylces", false), "cycles");
    assert_null(mtp_nearest_event_name("bandwidth", true));
}

/* A file as version 1 wrote it. Every later release must read it. */
static const char version_1[] =
    "# Written by 'memtraffic calibrate --save'. Delete it to go back to the built-in factors.\n"
    "format = memtraffic.calibration\nversion = 1\nchip = CPUs 0-1\n"
    "\n# Cortex-A55, CPUs 0\n"
    "core = 0x412fd050\nevents = split\nbytes_per_count = 16\nwrites = high\nrefill = low\n"
    "\n# Cortex-X1, CPUs 1\n"
    "core = 0x411fd440\nevents = split\nbytes_per_count = 21.25\nwrites = exact\nrefill = exact\n"
    "\nend = yes\n";

static const char version_2[] =
    "# Written by 'memtraffic calibrate --save'. Delete it to go back to the built-in factors.\n"
    "format = memtraffic.calibration\nversion = 2\nchip = CPUs 0-1\n"
    "\nceiling_bytes_per_s = 47100000000\none_core_bytes_per_s = 21000000000\nceiling_cpus = 0-1\n"
    "ceiling_core = 0x412fd050\nceiling_disturbed = yes\n"
    "\n# Cortex-A55, CPUs 0\n"
    "core = 0x412fd050\nevents = split\nbytes_per_count = 16\nwrites = high\nrefill = low\nmode = user\n"
    "\nend = yes\n";

static int parse(const char *file, struct mtp_calibration *calibration, struct mtp_error *err)
{
    char text[1024];
    mtp_copy(text, sizeof text, file);
    return mtp_calibration_parse(text, two_clusters(), "CPUs 0-1", calibration, err);
}

TEST(a_calibration_of_version_1_opens_whole)
{
    struct mtp_calibration calibration;
    struct mtp_error err;
    char text[1024];
    assert_int_equal(parse(version_1, &calibration, &err), 0);
    assert_true(calibration.cores[0].width == 16 && calibration.cores[1].width == 21.25);
    assert_int_equal(calibration.cores[0].refill_trust, MTP_REFILL_LOW);
    assert_int_equal(calibration.cores[1].write_trust, MTP_WRITES_EXACT);
    mtp_calibration_format(text, sizeof text, two_clusters(), "CPUs 0-1", &calibration);
    assert_string_equal(strstr(text, "chip"), strstr(version_1, "chip"));
}

TEST(a_calibration_reads_and_writes_the_same)
{
    struct mtp_calibration calibration;
    struct mtp_error err;
    char text[1024];
    assert_int_equal(parse(version_2, &calibration, &err), 0);
    assert_int_equal(calibration.cores[0].mode, MTP_MODE_USER);
    assert_int_equal(calibration.ceiling.bytes_per_s, 47100000000);
    assert_int_equal(calibration.ceiling.one_core_bytes_per_s, 21000000000);
    mtp_calibration_format(text, sizeof text, two_clusters(), "CPUs 0-1", &calibration);
    assert_string_equal(text, version_2);
}

TEST(a_calibration_survives_an_editor)
{
    struct mtp_calibration calibration;
    struct mtp_error err;
    assert_int_equal(
        parse("\xef\xbb\xbf"
              "Format=memtraffic.calibration\r\n\tversion = 1 \r\nchip = CPUs 0-1\rcore = 0X411FD440\r\n"
              "bytes_per_count = 32.0 # checked\r\nevents = Combined\r\nend = yes",
              &calibration, &err),
        0);
    assert_true(calibration.cores[0].width == 0 && calibration.cores[1].width == 32);
}

TEST(no_part_of_a_calibration_that_was_cut_short_is_used)
{
    for (size_t length = 0; length < strlen(version_1) - strlen(" yes\n"); length++) {
        struct mtp_calibration calibration;
        struct mtp_error err;
        char text[sizeof version_1];
        mtp_copy(text, length + 1, version_1);
        assert_int_not_equal(parse(text, &calibration, &err), 0);
        assert_true(calibration.cores[0].width == 0);
    }
}

TEST(a_bad_calibration_names_its_fault)
{
    static const char *const cases[][2] = {
        {"version = 3", "line 1, 'version = 3', is not a version"},
        {"ceiling_bytes_per_s = 47", "at least 1000000"},
        {"ceiling_bytes_per_s = 47.1 GB/s", "in digits alone"},
        {"ceiling_core = GenuineIntel-6-142", "another device"},
        {"format = memtraffic.calibration\nversion = 2\nchip = CPUs 0-1\nceiling_bytes_per_s = 5000000\nend "
         "= yes",
         "no 'one_core_bytes_per_s' line"},
        {"core = 0x412fd050\nmode = kernel", "the values are all, user"},
        {"chip = CPUs 0-7", "another device; this device is 'CPUs 0-1'"},
        {"\r\ncore = 0x412fd050\r\nbytes_per_count = 1,024",
         "line 3, 'bytes_per_count = 1,024', is not a number"},
        {"core = 0x412fd050\nbytes_per_count = 0", "is not a number"},
        {"core = 0x412fd050\nevents = split\nevents = split", "twice"},
        {"core = 0x412fd050\ncore = 0x412fd050", "twice"},
        {"events = split", "before any core"},
        {"bytes_per_cuont = 16", "unknown key"},
        {"version =\xc2\xa0 1", "no-break space"},
        {"version = \"1\"", "without quotes"},
        {"core = 0x412fd050\nevents = split.", "the values are split, combined, l2, x86"},
        {"format = memtraffic.calibration\nversion = 1\nchip = CPUs 0-1\ncore = 0x412fd050\nevents = x86\n"
         "bytes_per_count = 64\nend = yes",
         "events that it has"},
    };
    for (size_t i = 0; i < MTP_COUNT(cases); i++) {
        struct mtp_calibration calibration;
        struct mtp_error err;
        assert_int_not_equal(parse(cases[i][0], &calibration, &err), 0);
        assert_contains(err.reason, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cluster_is_the_cpus_with_one_identity),
        cmocka_unit_test(one_identity_for_many_cpus_is_uncertain),
        cmocka_unit_test(x86_events_follow_the_vendor_and_model),
        cmocka_unit_test(only_a_width_near_a_usual_one_is_accepted),
        cmocka_unit_test(a_cpus_part_is_no_better_than_the_attachment),
        cmocka_unit_test(event_names_forgive_case_and_suggest_neighbours),
        cmocka_unit_test(a_calibration_of_version_1_opens_whole),
        cmocka_unit_test(a_calibration_reads_and_writes_the_same),
        cmocka_unit_test(a_calibration_survives_an_editor),
        cmocka_unit_test(no_part_of_a_calibration_that_was_cut_short_is_used),
        cmocka_unit_test(a_bad_calibration_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
