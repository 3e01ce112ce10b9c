#include "sources/source.h"

extern const struct mtp_source_ops mtp_cpu_ops, mtp_dram_ops, mtp_dram_clock_ops, mtp_mali_ops,
    mtp_adreno_ops, mtp_qprof_gpu_ops, mtp_qprof_npu_ops, mtp_bwmon_ops, mtp_slc_ops, mtp_tpu_ops,
    mtp_wow_ops, mtp_wow_profile_ops, mtp_llcc_ops, mtp_rknpu_ops, mtp_model_ops;

const struct mtp_source_ops *const mtp_sources[] = {
#ifdef MTP_WITH_CPU
    &mtp_cpu_ops,
#endif
#ifdef MTP_WITH_DRAM
    &mtp_dram_clock_ops,
#endif
#ifdef MTP_WITH_MALI
    &mtp_mali_ops,
#endif
#ifdef MTP_WITH_ADRENO
    &mtp_adreno_ops,
#endif
#ifdef MTP_WITH_QPROF
    &mtp_qprof_gpu_ops,
    &mtp_qprof_npu_ops,
#endif
#ifdef MTP_WITH_RKNPU
    &mtp_rknpu_ops,
#endif
#ifdef MTP_WITH_DRAM
    &mtp_tpu_ops,
    &mtp_dram_ops,
    &mtp_slc_ops,
    &mtp_wow_ops,
    &mtp_wow_profile_ops,
    &mtp_llcc_ops,
#endif
#ifdef MTP_WITH_BWMON
    &mtp_bwmon_ops,
#endif
#ifdef MTP_WITH_MODEL
    &mtp_model_ops,
#endif
    NULL,
};
