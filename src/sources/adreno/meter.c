#include "sources/adreno/meter.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/setting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SWITCH_COMMAND "echo 1 > " MTP_ADRENO_SWITCH

enum {
    DEFAULT_IDLE_MS = 80, /* CONFIG_QCOM_KGSL_IDLE_TIMEOUT */
    READ_ATTEMPTS = 4,
    FIRST_APP_UID = 10000,
};

int mtp_adreno_meter_open(struct mtp_adreno_meter *meter, bool may_unlock, uint32_t *chip_id,
                          struct mtp_error *err)
{
    *meter = (struct mtp_adreno_meter){.power_ups_fd = -1, .may_unlock = may_unlock};
    int rc = mtp_kgsl_open(&meter->fd, chip_id, err);
    if (rc)
        return rc;
    uint64_t idle_ms;
    if (mtp_read_u64(&idle_ms, MTP_KGSL_SYSFS "/idle_timer") || idle_ms > UINT32_MAX)
        idle_ms = DEFAULT_IDLE_MS;
    meter->idle_ns = idle_ms * MTP_MILLISECOND;
    meter->power_ups_fd = mtp_open(O_RDONLY, MTP_KGSL_SYSFS "/reset_count");
    return 0;
}

int mtp_adreno_meter_add(struct mtp_adreno_meter *meter, uint32_t group, uint32_t countable)
{
    if (meter->count == MTP_COUNT(meter->readings))
        return -E2BIG;
    int rc = mtp_kgsl_reserve(meter->fd, group, countable);
    if (rc == 0)
        meter->readings[meter->count++] = (struct mtp_kgsl_reading){.group = group, .countable = countable};
    return rc;
}

/* Despite its name, reset_count rises at every power-up. */
static bool read_power_ups(const struct mtp_adreno_meter *meter, uint64_t *power_ups)
{
    return meter->power_ups_fd >= 0 && mtp_reread_u64(meter->power_ups_fd, power_ups) == 0;
}

/* Another copy of memtraffic turns the switch off when it ends, so this may be needed more than once. */
static int unlock(struct mtp_adreno_meter *meter)
{
    if (meter->unlocked)
        return mtp_write_text(MTP_ADRENO_SWITCH, "1");
    int rc = mtp_setting_change(MTP_ADRENO_SWITCH, "1");
    meter->unlocked = rc == 0;
    return rc;
}

/* No app may write the switch, but under --app the shell does it. */
static bool is_android_app(void)
{
    return geteuid() >= FIRST_APP_UID && mtp_exists("/system/bin/run-as");
}

static int explain_lock(int unlock_errno, struct mtp_error *err)
{
    if (unlock_errno)
        mtp_fail(err, MTP_E_DENIED, "the perfcounter switch is off, and cannot be changed: %s",
                 strerror(-unlock_errno));
    else
        mtp_fail(err, MTP_E_DENIED, "the perfcounter switch is off");
    if (!unlock_errno && is_android_app())
        return mtp_suggest(err, "run again with --unlock, or in adb's shell: " SWITCH_COMMAND);
    if (unlock_errno || !mtp_is_writable(MTP_ADRENO_SWITCH))
        return mtp_suggest(err, "run as root with --unlock, or as root: " SWITCH_COMMAND);
    return mtp_suggest(err, "run again with --unlock, or: " SWITCH_COMMAND);
}

/* The driver refuses root too while the switch is off. */
static int read_values(struct mtp_adreno_meter *meter, struct mtp_error *err)
{
    int rc = mtp_kgsl_read(meter->fd, meter->readings, meter->count);
    meter->was_locked |= rc == -EPERM;
    if (rc == -EPERM && meter->may_unlock) {
        int unlock_errno = unlock(meter);
        if (unlock_errno)
            return explain_lock(unlock_errno, err);
        rc = mtp_kgsl_read(meter->fd, meter->readings, meter->count);
    }
    if (rc == -EPERM)
        return explain_lock(0, err);
    if (rc == -EPROTO)
        return mtp_fail(err, MTP_E_IO, "the KGSL driver's reply to a counter read is short or garbled");
    return rc ? mtp_fail(err, MTP_E_IO, "cannot read the GPU's counters: %s", strerror(-rc)) : 0;
}

static bool any_may_be_torn(const struct mtp_adreno_meter *meter)
{
    for (size_t i = 0; i < meter->count; i++)
        if (mtp_adreno_may_be_torn(&meter->tallies[i], meter->readings[i].value))
            return true;
    return false;
}

/* Values and power-ups are read one after the other, so both are read again until they surely belong
 * together: taking old values for ones that restarted would count them twice. */
static int read_steadily(struct mtp_adreno_meter *meter, uint64_t *power_ups, bool *known,
                         struct mtp_error *err)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        uint64_t before = *power_ups;
        int rc = read_values(meter, err);
        if (rc)
            return rc;
        *known = read_power_ups(meter, power_ups);
        if (*power_ups == before && (attempt > 0 || !any_may_be_torn(meter)))
            return 0;
    }
    return mtp_fail(err, MTP_E_IO, "the GPU restarts each time that its counters are read");
}

int mtp_adreno_meter_read(struct mtp_adreno_meter *meter, struct mtp_error *err)
{
    uint64_t began_ns = mtp_now_ns();
    uint64_t power_ups = meter->power_ups;
    bool known = false;
    int rc = read_steadily(meter, &power_ups, &known, err);
    if (rc)
        return rc;
    meter->elapsed_ns = mtp_now_ns() - meter->read_ns;
    if (known)
        meter->power = power_ups == meter->power_ups ? MTP_POWER_STAYED_ON : MTP_POWER_CYCLED;
    else if (meter->was_locked || meter->elapsed_ns >= meter->idle_ns)
        meter->power = MTP_POWER_MAY_HAVE_SLEPT;
    else
        meter->power = MTP_POWER_LIKELY_ON;
    /* A count that was missed once could date a power-up wrongly ever after. */
    if (!known)
        mtp_close(&meter->power_ups_fd);
    meter->power_ups = power_ups;
    meter->read_ns = began_ns;
    meter->was_locked = false;
    return 0;
}

enum mtp_adreno_verdict mtp_adreno_meter_advance(struct mtp_adreno_meter *meter, size_t first, size_t count)
{
    return mtp_adreno_advance(meter->tallies + first, meter->readings + first, count, meter->power,
                              meter->elapsed_ns);
}

void mtp_adreno_meter_close(struct mtp_adreno_meter *meter)
{
    mtp_close(&meter->fd);
    mtp_close(&meter->power_ups_fd);
    if (meter->unlocked)
        mtp_setting_restore(MTP_ADRENO_SWITCH);
    meter->unlocked = false;
    meter->count = 0;
}
