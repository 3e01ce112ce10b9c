#include "sources/cpu/event_names.h"

#include "os/text.h"

#include <linux/perf_event.h>
#include <string.h>

// clang-format off
#define HARDWARE(name, id) {name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id}
#define SOFTWARE(name, id) {name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id}
#define CACHE(name, cache, op, result) {name, PERF_TYPE_HW_CACHE, \
    PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##op << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16}
#define ARM(name, code) {name, PERF_TYPE_RAW, code}
// clang-format on

/* perf_event_open(2) */
const struct mtp_event_name mtp_generic_events[] = {
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    SOFTWARE("cpu-clock", CPU_CLOCK),
    SOFTWARE("task-clock", TASK_CLOCK),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    SOFTWARE("cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
    SOFTWARE("migrations", CPU_MIGRATIONS),
    SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", EMULATION_FAULTS),
    CACHE("L1-dcache-loads", L1D, READ, ACCESS),
    CACHE("L1-dcache-load-misses", L1D, READ, MISS),
    CACHE("L1-dcache-stores", L1D, WRITE, ACCESS),
    CACHE("L1-dcache-store-misses", L1D, WRITE, MISS),
    CACHE("L1-icache-loads", L1I, READ, ACCESS),
    CACHE("L1-icache-load-misses", L1I, READ, MISS),
    CACHE("LLC-loads", LL, READ, ACCESS),
    CACHE("LLC-load-misses", LL, READ, MISS),
    CACHE("LLC-stores", LL, WRITE, ACCESS),
    CACHE("LLC-store-misses", LL, WRITE, MISS),
    CACHE("dTLB-loads", DTLB, READ, ACCESS),
    CACHE("dTLB-load-misses", DTLB, READ, MISS),
    CACHE("dTLB-stores", DTLB, WRITE, ACCESS),
    CACHE("dTLB-store-misses", DTLB, WRITE, MISS),
    CACHE("iTLB-loads", ITLB, READ, ACCESS),
    CACHE("iTLB-load-misses", ITLB, READ, MISS),
    {NULL},
};

/* Arm ARM, "PMU events and event numbers" */
const struct mtp_event_name mtp_arm_events[] = {
    ARM("sw_incr", 0x00),
    ARM("l1i_cache_refill", 0x01),
    ARM("l1i_tlb_refill", 0x02),
    ARM("l1d_cache_refill", 0x03),
    ARM("l1d_cache", 0x04),
    ARM("l1d_tlb_refill", 0x05),
    ARM("ld_retired", 0x06),
    ARM("st_retired", 0x07),
    ARM("inst_retired", 0x08),
    ARM("exc_taken", 0x09),
    ARM("exc_return", 0x0a),
    ARM("cid_write_retired", 0x0b),
    ARM("pc_write_retired", 0x0c),
    ARM("br_immed_retired", 0x0d),
    ARM("br_return_retired", 0x0e),
    ARM("unaligned_ldst_retired", 0x0f),
    ARM("br_mis_pred", 0x10),
    ARM("cpu_cycles", 0x11),
    ARM("br_pred", 0x12),
    ARM("mem_access", 0x13),
    ARM("l1i_cache", 0x14),
    ARM("l1d_cache_wb", 0x15),
    ARM("l2d_cache", 0x16),
    ARM("l2d_cache_refill", 0x17),
    ARM("l2d_cache_wb", 0x18),
    ARM("bus_access", 0x19),
    ARM("memory_error", 0x1a),
    ARM("inst_spec", 0x1b),
    ARM("ttbr_write_retired", 0x1c),
    ARM("bus_cycles", 0x1d),
    ARM("l1d_cache_allocate", 0x1f),
    ARM("l2d_cache_allocate", 0x20),
    ARM("br_retired", 0x21),
    ARM("br_mis_pred_retired", 0x22),
    ARM("stall_frontend", 0x23),
    ARM("stall_backend", 0x24),
    ARM("l1d_tlb", 0x25),
    ARM("l1i_tlb", 0x26),
    ARM("l2i_cache", 0x27),
    ARM("l2i_cache_refill", 0x28),
    ARM("l3d_cache_allocate", 0x29),
    ARM("l3d_cache_refill", 0x2a),
    ARM("l3d_cache", 0x2b),
    ARM("l3d_cache_wb", 0x2c),
    ARM("l2d_tlb_refill", 0x2d),
    ARM("l2i_tlb_refill", 0x2e),
    ARM("l2d_tlb", 0x2f),
    ARM("l2i_tlb", 0x30),
    ARM("remote_access", 0x31),
    ARM("ll_cache", 0x32),
    ARM("ll_cache_miss", 0x33),
    ARM("dtlb_walk", 0x34),
    ARM("itlb_walk", 0x35),
    ARM("ll_cache_rd", 0x36),
    ARM("ll_cache_miss_rd", 0x37),
    ARM("remote_access_rd", 0x38),
    ARM("l1d_cache_lmiss_rd", 0x39),
    ARM("op_retired", 0x3a),
    ARM("op_spec", 0x3b),
    ARM("stall", 0x3c),
    ARM("stall_slot_backend", 0x3d),
    ARM("stall_slot_frontend", 0x3e),
    ARM("stall_slot", 0x3f),
    ARM("l1d_cache_rd", 0x40),
    ARM("l1d_cache_wr", 0x41),
    ARM("l1d_cache_refill_rd", 0x42),
    ARM("l1d_cache_refill_wr", 0x43),
    ARM("l1d_cache_refill_inner", 0x44),
    ARM("l1d_cache_refill_outer", 0x45),
    ARM("l1d_cache_wb_victim", 0x46),
    ARM("l1d_cache_wb_clean", 0x47),
    ARM("l1d_cache_inval", 0x48),
    ARM("l1d_tlb_refill_rd", 0x4c),
    ARM("l1d_tlb_refill_wr", 0x4d),
    ARM("l1d_tlb_rd", 0x4e),
    ARM("l1d_tlb_wr", 0x4f),
    ARM("l2d_cache_rd", 0x50),
    ARM("l2d_cache_wr", 0x51),
    ARM("l2d_cache_refill_rd", 0x52),
    ARM("l2d_cache_refill_wr", 0x53),
    ARM("l2d_cache_wb_victim", 0x56),
    ARM("l2d_cache_wb_clean", 0x57),
    ARM("l2d_cache_inval", 0x58),
    ARM("l2d_tlb_refill_rd", 0x5c),
    ARM("l2d_tlb_refill_wr", 0x5d),
    ARM("l2d_tlb_rd", 0x5e),
    ARM("l2d_tlb_wr", 0x5f),
    ARM("bus_access_rd", 0x60),
    ARM("bus_access_wr", 0x61),
    ARM("bus_access_shared", 0x62),
    ARM("bus_access_not_shared", 0x63),
    ARM("bus_access_normal", 0x64),
    ARM("bus_access_periph", 0x65),
    ARM("mem_access_rd", 0x66),
    ARM("mem_access_wr", 0x67),
    ARM("unaligned_ld_spec", 0x68),
    ARM("unaligned_st_spec", 0x69),
    ARM("unaligned_ldst_spec", 0x6a),
    ARM("ldrex_spec", 0x6c),
    ARM("strex_pass_spec", 0x6d),
    ARM("strex_fail_spec", 0x6e),
    ARM("strex_spec", 0x6f),
    ARM("ld_spec", 0x70),
    ARM("st_spec", 0x71),
    ARM("ldst_spec", 0x72),
    ARM("dp_spec", 0x73),
    ARM("ase_spec", 0x74),
    ARM("vfp_spec", 0x75),
    ARM("pc_write_spec", 0x76),
    ARM("crypto_spec", 0x77),
    ARM("br_immed_spec", 0x78),
    ARM("br_return_spec", 0x79),
    ARM("br_indirect_spec", 0x7a),
    ARM("isb_spec", 0x7c),
    ARM("dsb_spec", 0x7d),
    ARM("dmb_spec", 0x7e),
    ARM("exc_undef", 0x81),
    ARM("exc_svc", 0x82),
    ARM("exc_pabort", 0x83),
    ARM("exc_dabort", 0x84),
    ARM("exc_irq", 0x86),
    ARM("exc_fiq", 0x87),
    ARM("exc_smc", 0x88),
    ARM("exc_hvc", 0x8a),
    ARM("exc_trap_pabort", 0x8b),
    ARM("exc_trap_dabort", 0x8c),
    ARM("exc_trap_other", 0x8d),
    ARM("exc_trap_irq", 0x8e),
    ARM("exc_trap_fiq", 0x8f),
    ARM("rc_ld_spec", 0x90),
    ARM("rc_st_spec", 0x91),
    ARM("l3d_cache_rd", 0xa0),
    ARM("l3d_cache_wr", 0xa1),
    ARM("l3d_cache_refill_rd", 0xa2),
    ARM("l3d_cache_refill_wr", 0xa3),
    ARM("l3d_cache_wb_victim", 0xa6),
    ARM("l3d_cache_wb_clean", 0xa7),
    ARM("l3d_cache_inval", 0xa8),
    ARM("cnt_cycles", 0x4004),
    ARM("stall_backend_mem", 0x4005),
    ARM("l1i_cache_lmiss", 0x4006),
    ARM("l2d_cache_lmiss_rd", 0x4009),
    ARM("l2i_cache_lmiss", 0x400a),
    ARM("l3d_cache_lmiss_rd", 0x400b),
    {NULL},
};

bool mtp_same_event_name(const char *a, const char *b)
{
    for (; *a && mtp_fold(*a) == mtp_fold(*b); a++)
        b++;
    return !*a && !*b;
}

const struct mtp_event_name *mtp_find_event_name(const struct mtp_event_name *table, const char *name)
{
    for (; table->name; table++)
        if (mtp_same_event_name(table->name, name))
            return table;
    return NULL;
}

const char *mtp_nearest_event_name(const char *name, bool arm)
{
    const struct mtp_event_name *tables[] = {mtp_generic_events, mtp_arm_events};
    const char *nearest = NULL;
    size_t fewest = strlen(name) / 3 + 1;
    for (size_t i = 0; i < (arm ? 2U : 1U); i++) {
        for (const struct mtp_event_name *row = tables[i]; row->name; row++) {
            size_t slips = mtp_slips_between(row->name, name, fewest);
            nearest = slips < fewest ? row->name : nearest;
            fewest = MTP_MIN(slips, fewest);
        }
    }
    return nearest;
}
