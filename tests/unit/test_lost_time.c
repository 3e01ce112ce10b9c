#include "unit.h"

#include "sources/cpu/lost_time.h"

#include <stdio.h>

#define US UINT64_C(1000)

/* A task on two CPUs. Times are in microseconds since the open. */
struct situation {
    const char *name;
    uint64_t enabled;
    struct {
        uint64_t running, clock, judged_lost;
    } cpus[2];
    enum {
        PLAIN,
        SOME_CPUS_ONLY,
        SHARED_BEFORE
    } history;
    const char *losses[2];
};

static const struct situation situations[] = {
    {"it moved between the CPUs", 10000, {{4000, 4000}, {6000, 6000}}, PLAIN, {"none", "none"}},
    {"the clocks drift by a hundredth", 10000, {{4000, 4040}, {6000, 6060}}, PLAIN, {"none", "none"}},
    {"the clocks of a short run drift by a third", 300, {{100, 133}, {200, 266}}, PLAIN, {"none", "none"}},
    {"one CPU's counters were shared", 10000, {{4000, 4000}, {1500, 6000}}, PLAIN, {"none", "scale 4500"}},
    {"both were shared", 10000, {{2000, 4000}, {3000, 6000}}, PLAIN, {"scale 2000", "scale 3000"}},
    {"a loss of half a percent", 10000, {{4000, 4000}, {5950, 6000}}, PLAIN, {"none", "scale 50"}},
    {"a loss within the noise", 10000, {{4000, 4000}, {5995, 6000}}, PLAIN, {"none", "none"}},
    {"a loss that was judged before",
     10000,
     {{4000, 4000}, {1500, 6000, 4500}},
     SHARED_BEFORE,
     {"none", "none"}},
    {"a further loss", 10000, {{4000, 4000}, {1500, 6000, 4000}}, SHARED_BEFORE, {"none", "scale 500"}},
    {"one CPU never gave a counter", 10000, {{4000, 4000}, {0, 6000}}, PLAIN, {"none", "scale 6000"}},
    {"that, and the clocks drift", 10000, {{4000, 4040}, {0, 6060}}, PLAIN, {"none", "scale 6060"}},
    {"that, and the other was shared", 10000, {{2000, 4000}, {0, 6000}}, PLAIN, {"scale 2000", "scale 6000"}},
    {"only the clock saw the time", 6000, {{4000, 4000}, {2000, 6000}}, PLAIN, {"none", "suspect 4000"}},
    {"that, where sharing was seen before",
     6000,
     {{4000, 4000}, {2000, 6000}},
     SHARED_BEFORE,
     {"none", "scale 4000"}},
    {"it also ran on CPUs that are not counted",
     30000,
     {{4000, 4000}, {6000, 6000}},
     SOME_CPUS_ONLY,
     {"none", "none"}},
    {"that, and one was shared", 30000, {{4000, 4000}, {3000, 6000}}, SOME_CPUS_ONLY, {"none", "scale 3000"}},
};

static struct mtp_task_times times_of(const struct situation *situation)
{
    struct mtp_task_times task = {situation->enabled * US, .everywhere = situation->history != SOME_CPUS_ONLY,
                                  .was_shared = situation->history == SHARED_BEFORE};
    for (size_t i = 0; i < 2; i++) {
        task.running_ns += situation->cpus[i].running * US;
        task.clock_ns += situation->cpus[i].clock * US;
        task.starved_ns += situation->cpus[i].running ? 0 : situation->cpus[i].clock * US;
        task.judged_shortfall_ns += situation->cpus[i].judged_lost * US;
    }
    task.clock_ns = task.clock_rise_ns = task.everywhere ? task.clock_ns : task.enabled_ns;
    task.judged_gap_ns = task.judged_shortfall_ns;
    return task;
}

TEST(each_cpu_is_scaled_only_for_time_that_it_surely_lost)
{
    for (const struct situation *situation = situations; situation < situations + MTP_COUNT(situations);
         situation++) {
        struct mtp_task_times task = times_of(situation);
        struct mtp_gaps gaps = mtp_find_gaps(&task);
        for (size_t i = 0; i < 2; i++) {
            struct mtp_cpu_times cpu = {situation->cpus[i].running * US, situation->cpus[i].clock * US,
                                        .judged_lost_ns = situation->cpus[i].judged_lost * US};
            struct mtp_loss loss = gaps.new_gap ? mtp_judge_loss(&task, &gaps, &cpu) : (struct mtp_loss){0};
            char verdict[40] = "none";
            if (loss.ns)
                snprintf(verdict, sizeof verdict, "%s %u",
                         loss.kind == MTP_LOSS_CERTAIN ? "scale" : "suspect", (unsigned)(loss.ns / US));
            if (strcmp(verdict, situation->losses[i]) != 0)
                fail_msg("%s: CPU %zu gives '%s', not '%s'", situation->name, i, verdict,
                         situation->losses[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cpu_is_scaled_only_for_time_that_it_surely_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
