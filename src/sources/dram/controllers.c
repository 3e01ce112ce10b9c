/* Paths are in Linux's tree; "events" is tools/perf/pmu-events/arch. */
#include "sources/dram/controllers.h"

#define USUAL_BUS "the board is taken to have the full memory bus of the chip's evaluation kit"
#define WHOLE_LINES "each request is taken to move a 64-byte line"

// clang-format off
#define READ(event, bytes) {event, MTP_READ, bytes}
#define WRITE(event, bytes) {event, MTP_WRITE, bytes}
#define BOTH(event, bytes) {event, MTP_TOTAL, bytes}
#define TERMS(...) (const struct mtp_dram_term[]){__VA_ARGS__, {NULL}}
#define FABRIC_CHANNEL(code) BOTH("event=" #code ",umask=0x38", 64)
#define SCHEDULERS(read0, read1, write0, write1) TERMS(READ(read0, 64), READ(read1, 64), WRITE(write0, 64), WRITE(write1, 64))
#define GEM(event) {"*", .terms = TERMS(BOTH(event, 1024)), "a kilobyte of " event " is taken to be 1024 bytes", \
                    .unit_key = (event), .traits = MTP_DRAM_KNOWN_BY_EVENT | MTP_DRAM_FIRMWARE}
#define PPMU(ports, key) {ports, .terms = TERMS(READ("rd-data", 32), WRITE("wr-data", 32)), \
                          "a beat is taken to be 32 bytes, as the bus driver plans with", \
                          .unit_key = (key), .traits = MTP_DRAM_FIRMWARE | MTP_DRAM_IN_ROUNDS}

const struct mtp_dram_controller mtp_dram_controllers[] = {
    /* Intel servers: arch/x86/events/intel/uncore_snbep.c */
    {"uncore_imc_[0-9]*",
     .terms = SCHEDULERS("cas_count_read_sch0", "cas_count_read_sch1", "cas_count_write_sch0", "cas_count_write_sch1")},
    /* The same chips, whose second scheduler had no name before Linux commit 6a8a48644c4b: Granite Rapids, Sierra
     * Forest, Grand Ridge and Clearwater Forest */
    {"uncore_imc_[0-9]*", .intel_models = (const uint8_t[]){173, 174, 175, 182, 221, 0},
     .terms = SCHEDULERS("event=5,umask=0xcf", "event=6,umask=0xcf", "event=5,umask=0xf0", "event=6,umask=0xf0")},
    {"uncore_imc_[0-9]*", .terms = TERMS(READ("cas_count_read", 64), WRITE("cas_count_write", 64))},
    {"uncore_imc_free_running_[0-9]*", .terms = TERMS(READ("read", 64), WRITE("write", 64))},
    /* Intel clients: arch/x86/events/intel/uncore_snb.c */
    {"uncore_imc", .terms = TERMS(READ("data_reads", 64), WRITE("data_writes", 64))},
    {"uncore_imc_free_running_[0-9]*", .terms = TERMS(READ("data_read", 64), WRITE("data_write", 64))},
    /* AMD from Zen 4: events x86/amdzen4 */
    {"amd_umc_[0-9]*", .terms = TERMS(READ("event=0x0a,rdwrmask=1", 64), WRITE("event=0x0a,rdwrmask=2", 64))},
    /* AMD up to Zen 3: events x86/amdzen2. Later fabrics have other codes, and another layout of the event field */
    {"amd_df", "format/event", "config:0-7,32-35,59-60",
     .terms = TERMS(FABRIC_CHANNEL(0x007), FABRIC_CHANNEL(0x047), FABRIC_CHANNEL(0x087), FABRIC_CHANNEL(0x0c7),
               FABRIC_CHANNEL(0x107), FABRIC_CHANNEL(0x147), FABRIC_CHANNEL(0x187), FABRIC_CHANNEL(0x1c7))},

    /* NXP: events arm64/freescale, Documentation/admin-guide/perf/imx-ddr.rst */
    {"imx8_ddr[0-9]*", "identifier", "i.MX8MP",
     .terms = TERMS(READ("axid-read,axi_mask=0xffff", 1), WRITE("axid-write,axi_mask=0xffff", 1))},
    {"imx8_ddr[0-9]*", "identifier", "i.MX8MN", TERMS(READ("read-cycles", 8), WRITE("write-cycles", 8)), USUAL_BUS,
     .unit_key = "imx8mn_ddr"},
    {"imx8_ddr[0-9]*", .terms = TERMS(READ("read-cycles", 16), WRITE("write-cycles", 16)), USUAL_BUS, .unit_key = "imx8_ddr"},
    {"imx9_ddr[0-9]*", "identifier", "imx93",
     .terms = TERMS(READ("ddrc_pm_0", 16),
               WRITE("ddrc_pm_3", 32), WRITE("ddrc_pm_5", 32), WRITE("ddrc_pm_7", 32), WRITE("ddrc_pm_9", 32),
               WRITE("ddrc_pm_2", -32), WRITE("ddrc_pm_4", -32), WRITE("ddrc_pm_6", -32), WRITE("ddrc_pm_8", -32))},
    {"imx9_ddr[0-9]*", "identifier", "imx95",
     .terms = TERMS(READ("eddrtq_pm_rd_beat_filt0,axi_mask=0,axi_id=0", 32),
               WRITE("eddrtq_pm_wr_beat_filt,axi_mask=0,axi_id=0", 32))},
    /* drivers/devfreq/event/rockchip-dfi.c */
    {"rockchip_ddr", .terms = TERMS(READ("read-bytes", 1), WRITE("write-bytes", 1))},
    /* drivers/perf/amlogic/meson_ddr_pmu_core.c */
    {"meson_ddr_bw", .terms = TERMS(BOTH("total_rw_bytes", 16))},

    /* events arm64/hisilicon, which state the width for one version */
    {"hisi_sccl*_ddrc*", "identifier", "0x00000030", .terms = TERMS(READ("flux_rd", 32), WRITE("flux_wr", 32))},
    {"hisi_sccl*_ddrc*", .terms = TERMS(READ("flux_rd", 32), WRITE("flux_wr", 32)),
     "this version of the controller is taken to move 32 bytes a command, as version 0x30 does", .unit_key = "hisi_ddrc"},
    /* Documentation/admin-guide/perf/alibaba_pmu.rst */
    {"ali_drw_*", .terms = TERMS(READ("hif_rd", 64), WRITE("hif_wr", 64), WRITE("hif_rmw", 64))},
    /* drivers/perf/thunderx2_pmu.c */
    {"uncore_dmc_[0-9]*", .terms = TERMS(READ("read_txns", 64), WRITE("write_txns", 64)),
     "the driver measures one channel and multiplies it up"},
    /* Documentation/admin-guide/perf/nvidia-pmu.rst */
    {"nvidia_scf_pmu_[0-9]*", .terms = TERMS(READ("cmem_rd_data", 32), WRITE("cmem_wr_total_bytes", 1)),
     .reach = MTP_DRAM_CPUS_ONLY},

    /* Tensor G5: Google's google_gem.c. The memory controller's own monitors come before the governor's */
    GEM("KB_count"), GEM("dram-kbyte-count"), GEM("ddr-kbyte-count"),

    /* Arm's own: drivers/perf/arm_dmc620_pmu.c, arm-cmn.c and arm_dsu_pmu.c */
    {"arm_dmc620_*", .terms = TERMS(READ("clkdiv2_rdwr,mask=1,match=0", 64), WRITE("clkdiv2_rdwr,mask=1,match=1", 64)),
     WHOLE_LINES},
    {"arm_cmn*", .terms = TERMS(BOTH("hnf_mc_reqs", 64)), WHOLE_LINES ", and none to be retried"},
    {"arm_cmn*", .terms = TERMS(READ("sbsx_rd_req", 64), WRITE("sbsx_wr_req", 64)), WHOLE_LINES},
    {"arm_dsu_[0-9]*", .terms = TERMS(READ("l3d_cache_refill", 64), WRITE("l3d_cache_wb", 64)), WHOLE_LINES,
     MTP_DRAM_CLUSTER_EXIT},
    {NULL},
};

/* Tensor G1 to G4: Google's exynos-bcm_dbg-ppmu.c, *-ppmu.dtsi and bts.h. Never widen these patterns: to open the
 * port of a block that has no power, such as aoc or usb, crashes a Pixel 7. */
const struct mtp_dram_controller mtp_slc_sides[2][2] = {{PPMU("slc_ch[0-3]_0", "slc-0")}, {PPMU("slc_ch[0-3]_1", "slc-1")}};
const struct mtp_dram_controller mtp_tpu_ports[] = {PPMU("tpu", "tpu"), PPMU("d[01]_tpu", "tpu"), {NULL}};
// clang-format on

const char *const mtp_dram_unknown_widths[] = {"mrvl_ddr_pmu_*", "llcc-pmu", NULL};
