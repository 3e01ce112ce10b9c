#include "cpu/calibration.h"

#include "os/file.h"
#include "os/saved_file.h"
#include "os/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE "MEMTRAFFIC_CALIBRATION"

static const char *named_file(void)
{
    const char *value = getenv(VARIABLE);
    return value && *value ? value : NULL;
}

bool mtp_calibration_path(char *path, size_t size)
{
    if (!named_file())
        return mtp_saved_file_path(MTP_SAVED_CONFIG, "memtraffic.calibration", path, size);
    mtp_copy(path, size, named_file());
    return strlen(named_file()) < size;
}

/* The same core can be built with different buses. The layout of the CPUs, and the SoC's name if the kernel
 * lets everyone read it, are the same on each boot and for each user, and take no child process to find. */
static void identify_chip(const struct mtp_topology *topology, char *chip, size_t size)
{
    char soc[64];
    snprintf(chip, size, "CPUs %s", mtp_cpuset_list(&topology->present).text);
    if (!mtp_has_adb_folder() && !mtp_read_text(soc, sizeof soc, "/sys/devices/soc0/soc_id") &&
        soc[strcspn(soc, "#\r\n")] == '\0' && soc[0])
        mtp_append(chip, size, " of SoC %s", soc);
}

static bool trusts(uid_t owner)
{
    return named_file() || mtp_is_adb_shell(owner);
}

int mtp_calibration_read(const char *path, char text[MTP_CALIBRATION_SIZE], struct mtp_error *err)
{
    return mtp_saved_file_read(path, trusts, text, MTP_CALIBRATION_SIZE, err);
}

int mtp_calibration_load(const struct mtp_topology *topology, struct mtp_calibration *calibration,
                         struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[MTP_CALIBRATION_SIZE];
    char chip[MTP_CHIP_SIZE];
    struct mtp_error why;
    *calibration = (struct mtp_calibration){0};
    if (!mtp_calibration_path(path, sizeof path))
        return 0;
    int rc = mtp_calibration_read(path, text, &why);
    if (rc == MTP_E_UNAVAILABLE && !named_file())
        return 0;
    identify_chip(topology, chip, sizeof chip);
    if (rc == 0 && mtp_calibration_parse(text, topology, chip, calibration, &why) == 0)
        return 0;
    mtp_fail(err, MTP_E_IO, "the calibration in %s is ignored: %s", path, why.reason);
    return mtp_suggest(err, "memtraffic calibrate --save");
}

struct mtp_ceiling mtp_saved_ceiling(struct mtp_error *err)
{
    char path[PATH_MAX];
    struct mtp_topology topology;
    struct mtp_calibration calibration;
    struct mtp_error ignored;
    if (!mtp_calibration_path(path, sizeof path) || !mtp_exists("%s", path) ||
        mtp_topology_read(&topology, &ignored))
        return (struct mtp_ceiling){0};
    mtp_calibration_load(&topology, &calibration, err);
    return calibration.ceiling;
}

int mtp_calibration_save(const struct mtp_topology *topology, const struct mtp_calibration *calibration,
                         struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[MTP_CALIBRATION_SIZE];
    char chip[MTP_CHIP_SIZE];
    struct mtp_error why;
    identify_chip(topology, chip, sizeof chip);
    mtp_calibration_format(text, sizeof text, topology, chip, calibration);
    if (!mtp_calibration_path(path, sizeof path))
        mtp_fail(err, MTP_E_IO, "there is no home folder to save the calibration in");
    else if (mtp_saved_file_write(path, text, !named_file(), &why))
        mtp_fail(err, why.code, "cannot save the calibration as %s: %s", path, why.reason);
    else
        return 0;
    return mtp_suggest(err, "set " VARIABLE " to a file that you can write");
}
