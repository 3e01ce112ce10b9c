#include "sources/adreno/chips.h"

#include "os/text.h"
#include "sources/adreno/kgsl.h"

#include <string.h>
#include <strings.h>

#define ANY_PATCH 0xffffff00
#define EXACT 0xffffffff
#define VBIF MTP_ADRENO_VBIF
#define A6XX MTP_ADRENO_A6XX
#define A7XX MTP_ADRENO_A7XX
#define A8XX MTP_ADRENO_A8XX
#define BUS MTP_KGSL_GROUP_BUS
#define UCHE MTP_KGSL_GROUP_UCHE

/* Ids: Mesa's freedreno_devices.py and nvtop. Beats: bus_width in KGSL's adreno-gpulist.h. The first match
 * counts. */
static const struct mtp_adreno_chip chips[] = {
    {0x05000500, ANY_PATCH, "505", VBIF, 16},
    {0x05000600, ANY_PATCH, "506", VBIF, 16},
    {0x05000800, ANY_PATCH, "508", VBIF, 32},
    {0x05010000, ANY_PATCH, "510", VBIF, 16},
    {0x05010200, ANY_PATCH, "512", VBIF, 32},
    {0x05030000, ANY_PATCH, "530", VBIF, 32},
    {0x05040000, ANY_PATCH, "540", VBIF, 32},
    {0x06010000, ANY_PATCH, "610", A6XX, 32},
    {0x06010200, ANY_PATCH, "612", A6XX, 32},
    {0x06010500, ANY_PATCH, "615", A6XX, 32},
    {0x06010600, ANY_PATCH, "616", A6XX, 32},
    {0x06010800, ANY_PATCH, "618", A6XX, 32},
    {0x06010900, ANY_PATCH, "619", A6XX, 32},
    {0x06020000, ANY_PATCH, "620", A6XX, 32},
    {0x06030000, ANY_PATCH, "630", VBIF, 32},
    {0x06030500, ANY_PATCH, "643", A6XX, 32},
    {0x06040000, ANY_PATCH, "640", A6XX, 32},
    {0x06050000, ANY_PATCH, "650", A6XX, 32},
    {0x06060000, ANY_PATCH, "660", A6XX, 32},
    {0x06060200, ANY_PATCH, "644", A6XX, 32},
    {0x06060300, ANY_PATCH, "663", A6XX, 32},
    {0x06080000, ANY_PATCH, "680", A6XX, 32},
    {0x06090000, ANY_PATCH, "690", A6XX, 32},
    {0x07000200, ANY_PATCH, "702", A6XX, 16},
    {0x07002000, ANY_PATCH, "702", A6XX, 16},
    {0x07010000, ANY_PATCH, "710", A7XX, 32}, /* the id is from forks of Mesa */
    {0x07030002, EXACT, "725", A7XX, 32},
    {0x07030000, ANY_PATCH, "730", A7XX, 32},
    {0x43030b00, ANY_PATCH, "735", A7XX, 32},
    {0x43030c00, ANY_PATCH, "X1-45", A7XX, 32},
    {0x43050a00, EXACT, "A32", A7XX, 32},
    {0x43050a00, ANY_PATCH, "740", A7XX, 32},
    {0x43050b00, ANY_PATCH, "740v3", A7XX, 32},
    {0x43050c00, ANY_PATCH, "X1-85", A7XX, 32},
    {0x43051400, ANY_PATCH, "750", A7XX, 32},
    {0x44010000, ANY_PATCH, "810", A8XX, 32},
    {0x44030000, ANY_PATCH, "825", A8XX, 32},
    {0x44030a00, ANY_PATCH, "829", A8XX, 32},
    {0x44050000, ANY_PATCH, "830", A8XX, 32},
    /* The counter calibration report of Modular's android-llm example: within 0.05% of known reads. */
    {0x44050a00, ANY_PATCH, "840", A8XX, 32, MTP_ADRENO_CALIBRATED},
    {0x44070000, ANY_PATCH, "X2-85", A8XX, 32, MTP_ADRENO_MORE_PORTS},
};

/* msm_kgsl.h */
const char *const mtp_adreno_groups[] = {
    "CP",         "RBBM",     "PC",       "VFD",          "HLSQ",   "VPC",    "TSE",      "RAS",
    "UCHE",       "TP",       "SP",       "RB",           "PWR",    "VBIF",   "VBIF_PWR", "MH",
    "PA_SU",      "SQ",       "SX",       "TCF",          "TCM",    "TCR",    "L2",       "VSC",
    "CCU",        "LRZ",      "CMP",      "ALWAYSON",     "SP_PWR", "TP_PWR", "RB_PWR",   "CCU_PWR",
    "UCHE_PWR",   "CP_PWR",   "GPMU_PWR", "ALWAYSON_PWR", "GLC",    "FCHE",   "MHUB",     "GMU_XOCLK",
    "GMU_GMUCLK", "GMU_PERF", "SW",       "UFC",          "BV_CP",  "BV_PC",  "BV_VFD",   "BV_VPC",
    "BV_TP",      "BV_SP",    "BV_UFC",   "BV_TSE",       "BV_RAS", "BV_LRZ", "BV_HLSQ",  NULL,
};

/* Those about memory, after Mesa's a7xx_perfcntrs.xml and a8xx_perfcntrs.xml and Google's
 * hardware-perfcounter. */
const struct mtp_adreno_countable mtp_adreno_countables[] = {
    {"AXI0_READ_DATA_BEATS_TOTAL", BUS, 34, A6XX | A7XX | A8XX},
    {"AXI1_READ_DATA_BEATS_TOTAL", BUS, 35, A6XX | A7XX | A8XX},
    {"AXI2_READ_DATA_BEATS_TOTAL", BUS, 112, A8XX},
    {"AXI3_READ_DATA_BEATS_TOTAL", BUS, 113, A8XX},
    {"AXI0_WRITE_DATA_BEATS_TOTAL", BUS, 46, A6XX | A7XX | A8XX},
    {"AXI1_WRITE_DATA_BEATS_TOTAL", BUS, 47, A6XX | A7XX | A8XX},
    {"AXI2_WRITE_DATA_BEATS_TOTAL", BUS, 124, A8XX},
    {"AXI3_WRITE_DATA_BEATS_TOTAL", BUS, 125, A8XX},
    {"AXI_READ_DATA_BEATS_TOTAL", BUS, 63, VBIF},
    {"AXI_WRITE_DATA_BEATS_TOTAL", BUS, 84, VBIF},
    {"AXI_DATA_BEATS_TOTAL", BUS, 85, VBIF},
    {"AXI_READ_DATA_BEATS_TOTAL", BUS, 78, A7XX},
    {"AXI_WRITE_DATA_BEATS_TOTAL", BUS, 79, A7XX},
    {"AXI_DATA_BEATS_TOTAL", BUS, 80, A7XX},
    {"AXI_READ_DATA_BEATS_TOTAL", BUS, 150, A8XX},
    {"AXI_WRITE_DATA_BEATS_TOTAL", BUS, 151, A8XX},
    {"AXI_DATA_BEATS_TOTAL", BUS, 152, A8XX},
    {"VBIF_READ_BEATS_TP", UCHE, 4, VBIF | A6XX | A7XX},
    {"VBIF_READ_BEATS_SP", UCHE, 8, VBIF | A6XX | A7XX},
    {"VBIF_READ_BEATS_CH0", UCHE, 27, VBIF | A6XX | A7XX},
    {"VBIF_READ_BEATS_CH1", UCHE, 28, VBIF | A6XX | A7XX},
    {"VBIF_WRITE_BEATS_CH0", UCHE, 52, A7XX},
    {"VBIF_WRITE_BEATS_CH1", UCHE, 53, A7XX},
    {"VBIF_READ_BEATS_SP", UCHE, 25, A8XX},
    {"VBIF_READ_BEATS_TP", UCHE, 26, A8XX},
    {"VBIF_READ_BEATS_CH0", UCHE, 32, A8XX},
    {"VBIF_READ_BEATS_CH1", UCHE, 33, A8XX},
    {"VBIF_WRITE_BEATS_CH0", UCHE, 34, A8XX},
    {"VBIF_WRITE_BEATS_CH1", UCHE, 35, A8XX},
    {NULL},
};

static enum mtp_adreno_family guess_family(uint32_t chip_id)
{
    uint32_t core = chip_id >> 24;
    if (core < 5)
        return MTP_ADRENO_TOO_OLD;
    if (core <= 6)
        return core == 5 ? VBIF : A6XX;
    return core == 7 || core == 0x43 ? A7XX : A8XX;
}

struct mtp_adreno_chip mtp_adreno_identify(uint32_t chip_id)
{
    struct mtp_adreno_chip chip = {
        .family = guess_family(chip_id), .beat_bytes = 32, .traits = MTP_ADRENO_UNLISTED};
    if (chip.family == A8XX)
        chip.traits |= MTP_ADRENO_MORE_PORTS;
    for (size_t i = MTP_COUNT(chips); i-- > 0;)
        if ((chip_id & chips[i].mask) == chips[i].id)
            chip = chips[i];
    chip.id = chip_id;
    return chip;
}

/* The driver keeps the two highest numbers for free and broken slots. */
static bool parse_number(const char *text, uint32_t *number)
{
    uint64_t value;
    if (!mtp_parse_u64(text, &value) || value >= UINT32_MAX - 1)
        return false;
    *number = (uint32_t)value;
    return true;
}

static bool parse_group(const char *text, uint32_t *group)
{
    if (!strcasecmp(text, "GBIF"))
        text = "VBIF";
    for (*group = 0; mtp_adreno_groups[*group]; ++*group)
        if (!strcasecmp(text, mtp_adreno_groups[*group]))
            return true;
    return parse_number(text, group);
}

static bool parse_countable(const char *text, enum mtp_adreno_family family, uint32_t group, uint32_t *number)
{
    for (const struct mtp_adreno_countable *known = mtp_adreno_countables; known->name; known++) {
        if (known->group == group && (known->families & family) && !strcasecmp(text, known->name)) {
            *number = known->number;
            return true;
        }
    }
    return parse_number(text, number);
}

int mtp_adreno_parse_event(const char *event, enum mtp_adreno_family family, uint32_t *group,
                           uint32_t *countable, struct mtp_error *err)
{
    char copy[128];
    mtp_copy(copy, sizeof copy, event);
    char *rest = copy;
    strsep(&rest, ":");
    const char *group_text = strsep(&rest, ":");
    if (!rest || strlen(event) >= sizeof copy)
        mtp_fail(err, MTP_E_INVALID, "'%s' is not of the form adreno:GROUP:COUNTABLE", event);
    else if (!parse_group(group_text, group))
        mtp_fail(err, MTP_E_INVALID, "'%s': there is no counter group '%s'", event, group_text);
    else if (!parse_countable(rest, family, *group, countable))
        mtp_fail(err, MTP_E_INVALID, "'%s': '%s' is neither a number nor a countable of this GPU", event,
                 rest);
    else
        return 0;
    return mtp_suggest(err, "see 'memtraffic list'");
}
