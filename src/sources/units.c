#include "sources/units.h"

#include "cpu/calibration.h"
#include "os/device.h"
#include "os/pmu.h"
#include "os/saved_file.h"
#include "os/text.h"

#include <limits.h>
#include <string.h>

#define HEADING "memtraffic.units 1"
#define DEVICE "device"
#define BEHIND_CACHE "behind_cache"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* A stream leaves a little in the caches, and the rest of the system adds a little. */
#define TOLERANCE 0.15

double mtp_usual_unit(double bytes, double built_in_bytes)
{
    for (unsigned doublings = 0; doublings <= 20; doublings++) {
        double usual = built_in_bytes * (1U << doublings) / 1024;
        if (bytes > usual * (1 - TOLERANCE) && bytes < usual * (1 + TOLERANCE))
            return usual;
    }
    return 0;
}

bool mtp_units_path(char *path, size_t size)
{
    if (!mtp_calibration_path(path, size - strlen(".units")))
        return false;
    mtp_append(path, size, ".units");
    return true;
}

struct mtp_saved_unit *mtp_units_place(struct mtp_units *units, const char *key)
{
    struct mtp_saved_unit *unit = units->items;
    while (unit < units->items + units->count && strcmp(unit->key, key) != 0)
        unit++;
    if (unit < units->items + units->count)
        return unit;
    if (units->count == MTP_MAX_UNITS || strlen(key) >= sizeof unit->key)
        return NULL;
    units->count++;
    *unit = (struct mtp_saved_unit){0};
    mtp_copy(unit->key, sizeof unit->key, key);
    return unit;
}

static bool parse_unit(const char *key, char *words, struct mtp_units *units)
{
    struct mtp_saved_unit *unit = mtp_units_place(units, key);
    const char *number = mtp_next_item(&words, " \t");
    const char *place = mtp_next_item(&words, " \t");
    if (!unit || !number || !mtp_pmu_parse_scale(number, &unit->bytes) || mtp_next_item(&words, " \t"))
        return false;
    unit->behind_cache = place != NULL;
    return unit->bytes >= MTP_LEAST_UNIT && unit->bytes <= MTP_MOST_UNIT &&
           (!place || !strcmp(place, BEHIND_CACHE));
}

int mtp_units_parse(char *text, const char *device, struct mtp_units *units, struct mtp_error *err)
{
    bool headed = false;
    *units = (struct mtp_units){0};
    text += mtp_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (char *line; (line = mtp_next_item(&text, "\r\n"));) {
        if (line[0] == '#')
            continue;
        if (!headed) {
            headed = !strcmp(line, HEADING);
            if (headed)
                continue;
            break;
        }
        const char *key = mtp_trim(strsep(&line, "="));
        bool names_device = line && !strcmp(key, DEVICE);
        if (names_device && strcmp(mtp_trim(line), device) != 0)
            return mtp_fail(err, MTP_E_INVALID, "they were made on another kind of device");
        if (!names_device && !(line && parse_unit(key, line, units)))
            return mtp_fail(err, MTP_E_INVALID, "the line of '%.32s' is not 'KEY = BYTES [" BEHIND_CACHE "]'",
                            key);
    }
    return headed ? 0 : mtp_fail(err, MTP_E_INVALID, "the file does not begin with '" HEADING "'");
}

int mtp_units_load(struct mtp_units *units, struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[MTP_CALIBRATION_SIZE];
    struct mtp_error why;
    int rc = mtp_units_path(path, sizeof path) ? mtp_calibration_read(path, text, &why) : MTP_E_UNAVAILABLE;
    if (rc == 0 && mtp_units_parse(text, mtp_this_device()->model, units, &why) == 0)
        return 0;
    units->count = 0;
    if (rc == MTP_E_UNAVAILABLE)
        return 0;
    return mtp_fail(err, MTP_E_IO, "the units in %s are ignored: %s", path, why.reason);
}

int mtp_units_save(const struct mtp_units *units, struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[MTP_CALIBRATION_SIZE];
    struct mtp_error why;
    snprintf(
        text, sizeof text,
        "# Bytes for each count, from 'memtraffic calibrate --save'. Delete it to go back to the built-in "
        "ones.\n" HEADING "\n" DEVICE " = %s\n",
        mtp_this_device()->model);
    for (const struct mtp_saved_unit *unit = units->items; unit < units->items + units->count; unit++)
        mtp_append(text, sizeof text, "%s = %s%s\n", unit->key, mtp_width_label(unit->bytes).text,
                   unit->behind_cache ? " " BEHIND_CACHE : "");
    if (!mtp_units_path(path, sizeof path))
        return mtp_fail(err, MTP_E_IO, "there is no home folder to save the units in");
    if (mtp_saved_file_write(path, text, true, &why))
        return mtp_fail(err, why.code, "cannot save the units as %s: %s", path, why.reason);
    return 0;
}

void mtp_row_unit(struct mtp_row *row, const char *key, double built_in_bytes, const char *guess)
{
    struct mtp_units units;
    struct mtp_error why;
    row->unit = (struct mtp_unit){key, built_in_bytes, built_in_bytes, guess != NULL};
    if (mtp_units_load(&units, &why))
        mtp_row_note(row, MTP_NOTE_CALIBRATION_IGNORED, MTP_ON_NONE, "%s", why.reason);
    const struct mtp_saved_unit *saved = mtp_units_place(&units, key);
    if (!saved || saved->bytes == 0) {
        if (guess)
            mtp_row_note(row, MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL,
                         "%s; 'memtraffic calibrate --save%s' settles it", guess,
                         strcmp(row->engine, "npu") ? "" : " --npu-reads SIZE -- COMMAND");
        return;
    }
    double usual = mtp_usual_unit(saved->bytes, built_in_bytes);
    /* The file has three decimals. */
    bool is_usual = saved->bytes > usual - 0.001 && saved->bytes < usual + 0.001;
    row->unit.bytes = is_usual ? usual : saved->bytes;
    mtp_append(row->method, sizeof row->method, "; calibrated: %s B a count%s",
               mtp_width_label(saved->bytes).text, saved->behind_cache ? ", behind the system cache" : "");
    if (!is_usual)
        mtp_row_note(row, MTP_NOTE_WIDTH_UNUSUAL, MTP_ON_ALL, "the calibrated %s B a count is no usual unit",
                     mtp_width_label(saved->bytes).text);
    if (saved->behind_cache)
        row->point = "dram";
}
