/* Seeded properties of the arithmetic behind regions and late sources. */
#include "core/regions/overlap.h"
#include "one_row.h"
#include "sources/history.h"
#include "unit.h"

#include <stdlib.h>

enum {
    THREADS = 6,
    STEPS = 20000,
};

/* Threads enter and leave one region while bursts of traffic pass, and the test adds up those that fall
 * inside. */
struct world {
    uint64_t seed, time_ns, bytes;
    struct mtp_region_stats *stats;
    uint32_t serial[THREADS]; /* 0 outside the region */
    union one_row_marker held[THREADS];
    bool is_held[THREADS];
    uint64_t true_bytes, true_count;
};

static void book(struct world *world, int thread)
{
    const struct mtp_marker *marker = &world->held[thread].marker;
    if (world->is_held[thread])
        assert_true(marker->begins ? mtp_region_stats_begin(world->stats, marker)
                                   : end_instance(world->stats, marker));
    world->is_held[thread] = false;
}

static void toggle(struct world *world, int thread, uint32_t serial)
{
    book(world, thread);
    world->held[thread] = (union one_row_marker){.words = {0}};
    struct mtp_marker *marker = &world->held[thread].marker;
    marker->before_ns = ++world->time_ns;
    marker->after_ns = ++world->time_ns;
    marker->thread = (uint64_t)thread;
    marker->ends = world->serial[thread];
    marker->begins = world->serial[thread] = marker->ends ? 0 : serial;
    mtp_add_bytes(marker->totals, MTP_READ, world->bytes);
    world->true_count += marker->ends != 0;
    world->is_held[thread] = true;
}

static void step(struct world *world, uint32_t number, uint64_t lateness)
{
    /* Thread 0 changes sides rarely, so that its instances span hundreds of the others'. */
    int thread = random_below(&world->seed, 2000) ? 1 + (int)random_below(&world->seed, THREADS - 1) : 0;
    bool stays_out = thread && !world->serial[thread] && random_below(&world->seed, 8);
    if (!stays_out)
        toggle(world, thread, number);
    bool inside = false;
    for (int other = 0; other < THREADS; other++) {
        inside |= world->serial[other] != 0;
        if (random_below(&world->seed, lateness) == 0)
            book(world, other);
    }
    uint64_t burst = random_below(&world->seed, UINT64_C(1) << random_below(&world->seed, 34));
    world->bytes += burst;
    world->true_bytes += inside ? burst : 0;
}

static struct mtp_region_figure play(struct world *world, uint64_t lateness)
{
    world->stats = mtp_region_stats_create("region", one_row(), 0);
    for (uint32_t number = 1; number <= STEPS; number++)
        step(world, number, lateness);
    for (int thread = 0; thread < THREADS; thread++) {
        if (world->serial[thread])
            toggle(world, thread, 0);
        book(world, thread);
    }
    struct mtp_region_figure result = {0};
    struct mtp_region_summary summary;
    figure_of(world->stats, &result);
    mtp_region_stats_summary(world->stats, &summary);
    assert_int_equal(summary.count, world->true_count);
    assert_int_equal(summary.unfinished, 0);
    mtp_region_stats_destroy(world->stats);
    return result;
}

TEST(overlapping_instances_count_shared_bytes_once_in_any_order)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct world world = {.seed = seed};
        struct mtp_region_figure result = play(&world, 1 + seed % 10);
        assert_int_equal(result.figure.bytes[MTP_READ], world.true_bytes);
        assert_int_equal(result.figure.doubts[MTP_READ], 0);
    }
}

TEST(a_very_late_begin_is_right_or_marked)
{
    int marked = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct world world = {.seed = seed};
        struct mtp_region_figure result = play(&world, 5000);
        if (result.figure.doubts[MTP_READ] & MTP_DOUBT_ESTIMATED)
            marked++;
        else
            assert_in_range(result.figure.bytes[MTP_READ], world.true_bytes - world.true_bytes / 1000,
                            world.true_bytes + world.true_bytes / 1000);
    }
    assert_true(marked > 0);
}

static bool one_began_early(uint64_t from, uint64_t to, const void *user)
{
    (void)user;
    return from < 5000 && 5000 < to;
}

TEST(ten_million_instances_take_no_more_room_than_a_thousand)
{
    struct mtp_overlap overlap = {0};
    size_t early_capacity = 0;
    for (uint64_t i = 0; i < 10000000; i++) {
        mtp_overlap_add(&overlap, 100 * i, 100 * i + 64, one_began_early, NULL);
        if (i == 1000)
            early_capacity = overlap.capacity;
    }
    assert_int_equal(overlap.capacity, early_capacity);
    assert_int_equal(overlap.covered, 640000000);
    mtp_overlap_free(&overlap);
}

static int compare_values(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

TEST(percentiles_are_exact_or_have_a_narrow_range_that_holds_the_truth)
{
    static uint64_t values[2 * MTP_EXACT_VALUES];
    for (uint64_t run = 0; run < 60; run++) {
        uint64_t seed = run;
        struct mtp_distribution distribution = {0};
        size_t count = 1 + (size_t)random_below(&seed, MTP_COUNT(values));
        for (size_t i = 0; i < count; i++) {
            values[i] = random_below(&seed, UINT64_MAX >> (1 + run));
            assert_true(mtp_distribution_add(&distribution, values[i]));
        }
        qsort(values, count, sizeof values[0], compare_values);
        struct mtp_estimate found[MTP_STATISTICS];
        mtp_distribution_describe(&distribution, found);
        for (int statistic = MTP_MEDIAN; statistic <= MTP_P95; statistic++) {
            uint64_t truth = values[(count * (statistic == MTP_MEDIAN ? 50 : 95) + 99) / 100 - 1];
            const struct mtp_estimate *estimate = &found[statistic];
            assert_in_range(truth, estimate->least, estimate->most);
            assert_in_range(estimate->value, estimate->least, estimate->most);
            assert_true(estimate->most - estimate->least <= (count <= MTP_EXACT_VALUES ? 0 : truth / 128));
        }
        assert_int_equal(found[MTP_MAXIMUM].value, values[count - 1]);
        mtp_distribution_free(&distribution);
    }
}

TEST(a_thinned_history_keeps_every_byte_and_never_falls)
{
    static struct mtp_history history;
    uint64_t seed = 7;
    uint64_t time_ns = 1000;
    uint64_t bytes[MTP_DIRECTIONS] = {0};
    for (size_t i = 0; i < 4 * MTP_COUNT(history.points); i++) {
        mtp_history_add(&history, time_ns, bytes);
        time_ns += 1 + random_below(&seed, 1000);
        mtp_add_bytes(bytes, i % 3 ? MTP_READ : MTP_WRITE, random_below(&seed, 1000000));
    }
    mtp_history_add(&history, time_ns, bytes);
    uint64_t before = 0;
    uint64_t at[MTP_DIRECTIONS] = {0};
    for (uint64_t t = 0; t < time_ns + 2000; t += 1 + random_below(&seed, 1000)) {
        mtp_history_at(&history, t, at);
        assert_true(at[MTP_TOTAL] >= before);
        assert_int_equal(at[MTP_TOTAL], at[MTP_READ] + at[MTP_WRITE]);
        before = at[MTP_TOTAL];
    }
    assert_memory_equal(at, bytes, sizeof bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_instances_count_shared_bytes_once_in_any_order),
        cmocka_unit_test(a_very_late_begin_is_right_or_marked),
        cmocka_unit_test(ten_million_instances_take_no_more_room_than_a_thousand),
        cmocka_unit_test(percentiles_are_exact_or_have_a_narrow_range_that_holds_the_truth),
        cmocka_unit_test(a_thinned_history_keeps_every_byte_and_never_falls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
