#include "sources/mali/formula.h"
#include "unit.h"

#include <math.h>

static struct mtp_mali_gpu identified(uint64_t id, uint64_t core_mask)
{
    struct mtp_mali_gpu gpu = {
        .id = id, .core_mask = core_mask, .l2_features = 0x07120306, .slices = 4, .core_groups = 1};
    struct mtp_error err;
    assert_int_equal(mtp_mali_identify(&gpu, "test", &err), 0);
    return gpu;
}

TEST(names_follow_the_product_and_its_cores_not_the_revision)
{
    assert_string_equal(identified(0xa8670005, 0x50005).product->name, "Mali-G610");
    assert_string_equal(identified(0xb8020000, 0x3f).product->name, "Mali-G615");
    assert_string_equal(identified(0xb8020000, 0x7f).product->name, "Mali-G715");
    assert_string_equal(identified(0xb8020000, 0x3ff).product->name, "Immortalis-G715");
    assert_string_equal(identified(0x69560010, 1).product->name, "Mali-T600");
    assert_string_equal(identified(0x0e080003f0000000, 1).product->name, "Mali G1-Pro");
    assert_null(identified(0x0e080013f0000000, 1).product->name);
}

/* The figures of an RK3588. */
TEST(a_dump_is_summed_over_slices_and_skips_holes_among_the_cores)
{
    struct mtp_mali_gpu gpu = identified(0xa8670005, 0x50005);
    assert_int_equal(gpu.bytes_per_beat, 16);
    uint32_t dump[6400 / 4];
    assert_int_equal(mtp_mali_dump_size(&gpu, false), sizeof dump);
    for (size_t i = 0; i < MTP_COUNT(dump); i++)
        dump[i] = 1;
    dump[640 / 4] = dump[896 / 4] = dump[1152 / 4] = dump[1408 / 4] = 1000;
    struct mtp_mali_mask wanted = {0};
    mtp_mali_mask_add(&wanted, MTP_MALI_MEMORY, 32);
    mtp_mali_mask_add(&wanted, MTP_MALI_CORE, 4);
    struct mtp_mali_sample sample;
    mtp_mali_parse_dump((const uint8_t *)dump, &gpu, false, &wanted, &sample);
    assert_int_equal(sample.sums[MTP_MALI_MEMORY][32], 4000);
    assert_int_equal(sample.sums[MTP_MALI_CORE][4], 4);
}

static double any_count(const struct mtp_mali_entry *counter, void *user)
{
    (void)user;
    return 1000 + counter->index;
}

TEST(every_name_is_unique_and_every_formula_resolves_in_each_of_its_layouts)
{
    for (enum mtp_mali_layout layout = 0; layout < MTP_MALI_NO_LAYOUT; layout++) {
        struct mtp_mali_product product = {.layout = layout};
        struct mtp_mali_gpu gpu = {.product = &product, .cores = 4, .slices = 2, .bytes_per_beat = 16};
        size_t count = 0;
        for (const struct mtp_mali_entry *entry = mtp_mali_catalog; entry->name; entry++) {
            if (!mtp_mali_layout_has(layout, entry))
                continue;
            count++;
            assert_ptr_equal(mtp_mali_find(layout, entry->name, strlen(entry->name)), entry);
            if (isnan(mtp_mali_evaluate(entry, &(struct mtp_mali_inputs){&gpu, 1, any_count})))
                fail_msg("%s has no value in layout %d", entry->name, layout);
        }
        assert_true(count > 150);
    }
}

static double value_of(const char *formula)
{
    struct mtp_mali_gpu gpu = identified(0xa8670005, 0x50005);
    return mtp_mali_evaluate(&(struct mtp_mali_entry){.formula = formula},
                             &(struct mtp_mali_inputs){&gpu, 2, any_count});
}

TEST(formulas_follow_the_rules_of_arithmetic)
{
    assert_true(value_of("2 + 3 * 4") == 14);
    assert_true(value_of("100 / cores / seconds") == 12.5);
    assert_true(value_of("max(1, min(9, slices), 3) * (beat_bytes - 6)") == 40);
    assert_true(value_of("MaliExtBusRdBt - MaliExtBusWrBt") == 0);
    assert_true(isnan(value_of("max(1, 1 / 0)")));
    assert_true(isnan(value_of("MaliNothing")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_follow_the_product_and_its_cores_not_the_revision),
        cmocka_unit_test(a_dump_is_summed_over_slices_and_skips_holes_among_the_cores),
        cmocka_unit_test(every_name_is_unique_and_every_formula_resolves_in_each_of_its_layouts),
        cmocka_unit_test(formulas_follow_the_rules_of_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
