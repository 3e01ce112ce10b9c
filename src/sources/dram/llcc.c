/* A Snapdragon's system cache, through the llcc_perfmon driver. Its 16 counters have no owner, and reading
 * clears them, so this runs only when named, never beside another user, and removes what it configured. */
#include "os/file.h"
#include "os/mailbox.h"
#include "os/setting.h"
#include "os/text.h"
#include "sources/dram/file_meter.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Ports and events: bytes read and written into the cache (FEAC), and beats to the memory controllers (BEAC).
 */
#define CACHE_EVENTS "0 14 0 16"
#define DRAM_EVENTS " 3 24 3 25"

/* Those before LLCC version 6, which has another block at port 3, and which the driver does not tell from
 * them. Version 6 begins with the 8 Elite ("sun"; llcc-qcom.c). Snapdragon 888 to 8 Gen 3, by both their
 * names. */
static const char *const chips_with_beac[] = {"sm8350", "lahaina", "sm8450", "waipio",   "cape",
                                              "sm8550", "kalama",  "sm8650", "pineapple"};

struct llcc {
    struct mtp_file_meter meter;
    int name_held;      /* a socket whose name tells other copies of memtraffic to keep off */
    const char *events; /* set while they are configured */
};

struct control {
    char path[sizeof(struct mtp_device_path) + 32];
};

static struct control control_of(const struct llcc *llcc, const char *name)
{
    struct control control;
    snprintf(control.path, sizeof control.path, "%s/perfmon_%s", llcc->meter.folder.text, name);
    return control;
}

static bool has_beac(struct mtp_source *source)
{
    struct mtp_device_path cache;
    char compatible[128], known[32];
    if (!mtp_find_platform_device("qcom-llcc", "of_node/compatible", &cache) ||
        mtp_read_text(compatible, sizeof compatible, "%s/of_node/compatible", cache.text))
        return false;
    mtp_source_fact(source, "compatible", "%s", compatible);
    for (size_t i = 0; i < MTP_COUNT(chips_with_beac); i++) {
        snprintf(known, sizeof known, "qcom,%s-llcc", chips_with_beac[i]);
        if (!strcmp(compatible, known))
            return true;
    }
    return false;
}

/* Only an empty dump shows that nobody has configured it, and one that is not empty has taken their counts.
 */
static int check_that_it_is_free(struct llcc *llcc, struct mtp_error *err)
{
    char name[48];
    snprintf(name, sizeof name, "memtraffic-llcc-%" PRIx64, mtp_file_identity(llcc->meter.folder.text));
    llcc->name_held = mtp_mailbox_open(name);
    if (llcc->name_held == -EADDRINUSE)
        return mtp_fail(err, MTP_E_BUSY, "another copy of memtraffic is using the LLCC's counters");
    struct mtp_file_reading reading;
    int rc = mtp_file_meter_peek(&llcc->meter, &reading, err);
    if (rc != MTP_E_INVALID && (rc || reading.row_count == 0))
        return rc;
    mtp_fail(err, MTP_E_BUSY, "another program has configured the LLCC's counters");
    return mtp_suggest(
        err, "end it; if it has been killed: cd %s; echo 0 > perfmon_start; echo REMOVE > perfmon_remove",
        llcc->meter.folder.text);
}

static int configure(struct llcc *llcc, const char *events, struct mtp_error *err)
{
    if (check_that_it_is_free(llcc, err))
        return err->code;
    /* In this order, because a stop is refused once nothing is configured, and the debug clock would stay on.
     */
    int rc = mtp_setting_promise(control_of(llcc, "start").path, "0");
    llcc->events = events;
    if (rc || (rc = mtp_setting_promise(control_of(llcc, "remove").path, "REMOVE")) ||
        (rc = mtp_write_text(control_of(llcc, "configure").path, events)) ||
        (rc = mtp_write_text(control_of(llcc, "start").path, "1"))) {
        if (mtp_fail_errno(err, rc, "cannot start the LLCC's counters") == MTP_E_DENIED)
            return mtp_suggest(err, "run as root");
        return err->code = MTP_E_IO;
    }
    return 0;
}

static int llcc_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct llcc *llcc = source->state = calloc(1, sizeof *llcc);
    if (!llcc)
        return mtp_fail_memory(err);
    llcc->name_held = -1;
    if (!mtp_file_meter_find(&llcc->meter, &mtp_llcc_file)) {
        mtp_fail(err, MTP_E_UNAVAILABLE, "the kernel shows no Qualcomm llcc_perfmon");
        return mtp_suggest(err, "on a Snapdragon, as root: insmod /vendor/lib/modules/llcc_perfmon.ko");
    }
    if (!mtp_is_writable(control_of(llcc, "configure").path)) {
        mtp_fail(err, MTP_E_DENIED, "the LLCC's counters may not be configured");
        return mtp_suggest(err, "run as root");
    }
    bool sees_dram = has_beac(source);
    if (!sees_dram)
        source->no_second_row =
            "this LLCC is not known to have a counter on its DRAM side, as those from the 8 Elite on do not";
    if (!request->look_only && configure(llcc, sees_dram ? CACHE_EVENTS DRAM_EVENTS : CACHE_EVENTS, err))
        return err->code;
    int rc = mtp_file_meter_start(&llcc->meter, source, sees_dram ? 2 : 1, request->look_only, err);
    if (rc == 0 && !sees_dram)
        mtp_row_note(source->rows, MTP_NOTE_PORTS_MISSING, MTP_ON_NONE, "%s", source->no_second_row);
    return rc;
}

static int llcc_read(struct mtp_source *source, struct mtp_error *err)
{
    return mtp_file_meter_read(&((struct llcc *)source->state)->meter, source, err);
}

static void llcc_close(struct mtp_source *source)
{
    struct llcc *llcc = source->state;
    if (llcc && llcc->events) {
        struct mtp_file_reading reading;
        struct mtp_error ignored;
        mtp_setting_restore(control_of(llcc, "start").path);
        mtp_setting_restore(control_of(llcc, "remove").path);
        /* Older drivers know no REMOVE, and want the events again. */
        if (mtp_file_meter_peek(&llcc->meter, &reading, &ignored) == 0 && reading.row_count > 0)
            mtp_write_text(control_of(llcc, "remove").path, llcc->events);
    }
    if (llcc)
        mtp_close(&llcc->name_held);
    free(llcc);
}

const struct mtp_source_ops mtp_llcc_ops = {
    .name = "llcc",
    .engine = "system",
    .other_rows = {"llcc-dram"},
    .flags = MTP_SOURCE_WHEN_NAMED,
    .open = llcc_open,
    .read = llcc_read,
    .close = llcc_close,
};
