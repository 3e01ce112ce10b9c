#include "sources/mali/gpu.h"

#include <inttypes.h>

#define MIDGARD(read, write, grouped) MTP_MALI_NO_LAYOUT, read, write, {0}, grouped
#define LIKE(layout) MTP_MALI_##layout, 32, 47, {29, 42}, false

enum {
    T600 = 0x6956,
    FIRST_BIFROST_ARCHITECTURE = 6,
    MOST_SLICES = 16,
    MOST_CORE_GROUPS = 16,
};

/* The first row that fits wins. Ids and names: Arm's libGPUCounters (4ea7c01) and libGPUInfo (d853390), see
 * NOTICE; 0xd000 with few cores: Linux, panthor_hw.c. Midgard positions: kbase r16p0, gator_hwcnt_names.h. */
static const struct mtp_mali_product products[] = {
    {T600, 1, "Mali-T600", MIDGARD(31, 30, true)},
    {0x0600, 1, "Mali-T600", MIDGARD(31, 30, true)}, /* as panfrost numbers it */
    {0x0620, 1, "Mali-T620", MIDGARD(31, 30, true)},
    {0x0720, 1, "Mali-T720", MIDGARD(5, 4, true)},
    {0x0750, 1, "Mali-T760", MIDGARD(31, 30, false)},
    {0x0820, 1, "Mali-T820", MIDGARD(31, 30, false)},
    {0x0830, 1, "Mali-T830", MIDGARD(31, 30, false)},
    {0x0860, 1, "Mali-T860", MIDGARD(31, 30, false)},
    {0x0880, 1, "Mali-T880", MIDGARD(31, 30, false)},
    {0x6000, 1, "Mali-G71", LIKE(G71)},
    {0x6001, 1, "Mali-G72", LIKE(G72)},
    {0x7000, 1, "Mali-G51", LIKE(G51)},
    {0x7001, 1, "Mali-G76", LIKE(G76)},
    {0x7002, 1, "Mali-G52", LIKE(G52)},
    {0x7003, 1, "Mali-G31", LIKE(G31)},
    {0x9000, 1, "Mali-G77", LIKE(G77)},
    {0x9001, 1, "Mali-G57", LIKE(G77)},
    {0x9002, 1, "Mali-G78", LIKE(G78)},
    {0x9003, 1, "Mali-G57", LIKE(G77)},
    {0x9004, 1, "Mali-G68", LIKE(G78)},
    {0x9005, 1, "Mali-G78AE", LIKE(G78)},
    {0xa002, 1, "Mali-G710", LIKE(G710)},
    {0xa003, 1, "Mali-G510", LIKE(G710)},
    {0xa004, 1, "Mali-G310", LIKE(G710)},
    {0xa007, 1, "Mali-G610", LIKE(G710)},
    {0xb002, 10, "Immortalis-G715", LIKE(G715)},
    {0xb002, 7, "Mali-G715", LIKE(G715)},
    {0xb002, 1, "Mali-G615", LIKE(G715)},
    {0xb003, 1, "Mali-G615", LIKE(G715)},
    {0xc000, 10, "Immortalis-G720", LIKE(G720)},
    {0xc000, 6, "Mali-G720", LIKE(G720)},
    {0xc000, 1, "Mali-G620", LIKE(G720)},
    {0xc001, 1, "Mali-G620", LIKE(G720)},
    {0xd000, 10, "Immortalis-G925", LIKE(G725)},
    {0xd000, 6, "Mali-G725", LIKE(G725)},
    {0xd000, 1, "Mali-G625", LIKE(G725)},
    {0xd001, 1, "Mali-G625", LIKE(G725)},
    {0xe000, 1, "Mali G1-Ultra", LIKE(G1)},
    {0xe001, 1, "Mali G1-Premium", LIKE(G1)},
    {0xe003, 1, "Mali G1-Pro", LIKE(G1)},
    /* Architecture 15, which has only 64-bit ids. Arm has not yet published its counters. */
    {0xf000, 1, "Mali G2-Ultra", LIKE(NO_LAYOUT)},
    {0xf001, 1, "Mali G2-Premium", LIKE(NO_LAYOUT)},
    {0xf003, 1, "Mali G2-Pro", LIKE(NO_LAYOUT)},
};

/* Every product from Bifrost on has its beat counters in the same place. */
static const struct mtp_mali_product newer_product = {0, 1, NULL, LIKE(NO_LAYOUT)};

static const struct mtp_mali_product *find_product(uint64_t gpu_id, unsigned cores)
{
    unsigned id = (gpu_id >> 16) & 0xffff, architecture = 0;
    if (id >> 12 == 0xf) { /* the 64-bit form */
        unsigned major = (gpu_id >> 32) & 0xff;
        architecture = (unsigned)(gpu_id >> 56);
        id = architecture && major <= 0xf ? architecture << 12 | major : 0;
    } else if (id != T600 && id >= 0x1000) {
        architecture = id >> 12;
        id &= 0xf00f;
    }
    for (size_t i = 0; i < MTP_COUNT(products); i++)
        if (products[i].id == id && cores >= products[i].least_cores)
            return &products[i];
    return architecture >= FIRST_BIFROST_ARCHITECTURE ? &newer_product : NULL;
}

int mtp_mali_identify(struct mtp_mali_gpu *gpu, const char *driver, struct mtp_error *err)
{
    unsigned log2_bus_bits = (gpu->l2_features >> 24) & 0xff;
    if (!gpu->core_mask || !gpu->slices || gpu->slices > MOST_SLICES || !gpu->core_groups ||
        gpu->core_groups > MOST_CORE_GROUPS || log2_bus_bits < 5 || log2_bus_bits > 10)
        return mtp_fail(err, MTP_E_IO,
                        "%s describes an impossible GPU: core mask 0x%" PRIx64 ", %" PRIu64
                        " core groups, %" PRIu64 " L2 slices, a bus of 2^%u bits",
                        driver, gpu->core_mask, gpu->core_groups, gpu->slices, log2_bus_bits);
    gpu->cores = (unsigned)__builtin_popcountll(gpu->core_mask);
    gpu->bytes_per_beat = (1U << log2_bus_bits) / 8;
    gpu->product = find_product(gpu->id, gpu->cores);
    if (gpu->product)
        return 0;
    mtp_fail(err, MTP_E_IO,
             "unknown Mali, too old for its counters to be guessed: GPU id 0x%08" PRIx64 ", %s", gpu->id,
             driver);
    return mtp_suggest(err, "please report that id and driver version");
}
