#include "os/pmu.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

enum {
    TERMS_SIZE = 256,
    LARGEST_EXPONENT = 99,
};

static int read_cpus(struct mtp_pmu *pmu, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, MTP_PMU_SYSFS "/%s/%s", pmu->name, file);
    return mtp_cpuset_read(&pmu->cpus, path);
}

/* Google's GEM driver (google_gem.c) means CPU 0, and prints a mask that it never cleared. Its PMUs have no
 * fixed names. */
static bool has_false_cpumask(const struct mtp_pmu *pmu)
{
    static const char *const events[] = {"total-bytes-read", "KB_count",         "dram-kbyte-count",
                                         "ddr-kbyte-count",  "dfi_rddata_valid", "RQB_FULL"};
    for (size_t i = 0; i < MTP_COUNT(events) && mtp_cpuset_count(&pmu->cpus) > 1; i++)
        if (mtp_exists(MTP_PMU_SYSFS "/%s/events/%s", pmu->name, events[i]))
            return true;
    return false;
}

int mtp_pmu_read(const char *name, struct mtp_pmu *pmu)
{
    *pmu = (struct mtp_pmu){0};
    if (strlen(name) >= sizeof pmu->name)
        return -ENAMETOOLONG;
    mtp_copy(pmu->name, sizeof pmu->name, name);
    uint64_t type;
    int rc = mtp_read_u64(&type, MTP_PMU_SYSFS "/%s/type", name);
    if (rc || type > UINT32_MAX)
        return rc ? rc : -EINVAL;
    pmu->type = (uint32_t)type;
    rc = read_cpus(pmu, "cpumask");
    pmu->uncore = rc == 0;
    if (pmu->uncore && has_false_cpumask(pmu))
        pmu->cpus = (struct mtp_cpuset){{1}};
    if (rc == -ENOENT)
        rc = read_cpus(pmu, "cpus");
    return rc == -ENOENT ? 0 : rc;
}

static bool find_config_word(const char *name, size_t length, unsigned *word)
{
    static const char *const names[MTP_PMU_CONFIGS] = {"config", "config1", "config2"};
    for (*word = 0; *word < MTP_PMU_CONFIGS; ++*word)
        if (strlen(names[*word]) == length && !strncmp(names[*word], name, length))
            return true;
    return false;
}

bool mtp_pmu_parse_format(const char *text, struct mtp_pmu_format *format)
{
    /* Bit ranges are written like lists of CPUs. */
    struct mtp_cpuset bits;
    size_t length = strcspn(text, ":");
    if (!text[length] || !find_config_word(text, length, &format->word) ||
        !mtp_cpuset_parse(text + length + 1, &bits))
        return false;
    format->mask = bits.words[0];
    return format->mask && mtp_cpuset_next(&bits, 64) < 0;
}

bool mtp_pmu_set_term(const struct mtp_pmu_format *format, uint64_t value, uint64_t config[MTP_PMU_CONFIGS])
{
    uint64_t word = config[format->word] & ~format->mask;
    for (unsigned bit = 0; bit < 64; bit++) {
        if (format->mask >> bit & 1) {
            word |= (value & 1) << bit;
            value >>= 1;
        }
    }
    if (value == 0)
        config[format->word] = word;
    return value == 0;
}

/* Appends the digits at *text to `value`, and returns how many there were. */
static int take_digits(const char **text, double *value)
{
    int count = 0;
    for (; **text >= '0' && **text <= '9' && count < LARGEST_EXPONENT; ++*text, count++)
        *value = *value * 10 + (**text - '0');
    return count;
}

/* Not strtod: the library runs in its host's locale, whose decimal point may be a comma. */
bool mtp_pmu_parse_scale(const char *text, double *scale)
{
    double digits = 0;
    int exponent = 0;
    take_digits(&text, &digits);
    if (*text == '.') {
        text++;
        exponent = -take_digits(&text, &digits);
    }
    if (*text == 'e' || *text == 'E') {
        int sign = *++text == '-' ? -1 : 1;
        text += *text == '-' || *text == '+';
        double written = 0;
        if (!take_digits(&text, &written) || written > LARGEST_EXPONENT)
            return false;
        exponent += sign * (int)written;
    }
    double power = 1;
    for (int i = 0; i < exponent || i < -exponent; i++)
        power *= 10;
    *scale = exponent < 0 ? digits / power : digits * power;
    return !*text && *scale > 0;
}

static int lookup_failed(const struct mtp_pmu *pmu, const char *name, int errnum, struct mtp_error *err)
{
    if (errnum == -ENOENT)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "%s has no event or term '%s'", pmu->name, name);
    return mtp_fail_errno(err, errnum, "cannot read '%s' of %s", name, pmu->name);
}

/* "name=value", or "name" for a flag. Cuts up `term`. */
static int apply_term(const struct mtp_pmu *pmu, char *term, struct mtp_pmu_event *event,
                      struct mtp_error *err)
{
    uint64_t value = 1;
    char *written = strchr(term, '=');
    if (written) {
        *written = '\0';
        written = mtp_trim(written + 1);
        term = mtp_trim(term);
        if (!mtp_parse_u64(written, &value))
            return mtp_fail(err, MTP_E_INVALID, "'%s' of %s needs a number, not '%s'", term, pmu->name,
                            written);
    }
    struct mtp_pmu_format format = {.mask = UINT64_MAX};
    if (!find_config_word(term, strlen(term), &format.word)) {
        char text[TERMS_SIZE];
        int rc = mtp_read_text(text, sizeof text, MTP_PMU_SYSFS "/%s/format/%s", pmu->name, term);
        if (rc || !mtp_pmu_parse_format(text, &format))
            return lookup_failed(pmu, term, rc ? rc : -EINVAL, err);
    }
    if (!mtp_pmu_set_term(&format, value, event->config))
        return mtp_fail(err, MTP_E_INVALID, "%s is too large for '%s' of %s", written, term, pmu->name);
    return 0;
}

static int read_scale(const struct mtp_pmu *pmu, const char *name, struct mtp_pmu_event *event,
                      struct mtp_error *err)
{
    char text[TERMS_SIZE];
    int rc = mtp_read_text(text, sizeof text, MTP_PMU_SYSFS "/%s/events/%s.scale", pmu->name, name);
    if (rc == 0 && !mtp_pmu_parse_scale(text, &event->scale))
        rc = -EINVAL;
    if (rc == 0 || rc == -ENOENT)
        rc = mtp_read_text(event->unit, sizeof event->unit, MTP_PMU_SYSFS "/%s/events/%s.unit", pmu->name,
                           name);
    if (rc && rc != -ENOENT)
        return mtp_fail_errno(err, rc, "cannot read the scale of '%s' of %s", name, pmu->name);
    return 0;
}

/* An event's "term=?" leaves the value to the caller's `terms`. */
static bool is_left_to(const char *term, const char *terms)
{
    size_t length = strcspn(term, "=");
    if (strcmp(term + length, "=?") != 0)
        return false;
    for (const char *at = terms; at; at = strchr(at, ',')) {
        at += strspn(at, ", ");
        if (!strncmp(at, term, length + 1))
            return true;
    }
    return false;
}

static int apply_item(const struct mtp_pmu *pmu, char *item, const char *terms, struct mtp_pmu_event *event,
                      struct mtp_error *err)
{
    char text[TERMS_SIZE];
    int rc = -ENOENT;
    if (!strchr(item, '='))
        rc = mtp_read_text(text, sizeof text, MTP_PMU_SYSFS "/%s/events/%s", pmu->name, item);
    if (rc)
        return rc == -ENOENT ? apply_term(pmu, item, event, err) : lookup_failed(pmu, item, rc, err);
    for (char *rest = text, *term; rc == 0 && (term = mtp_next_item(&rest, ","));)
        rc = is_left_to(term, terms) ? 0 : apply_term(pmu, term, event, err);
    return rc ? rc : read_scale(pmu, item, event, err);
}

int mtp_pmu_event(const struct mtp_pmu *pmu, const char *terms, struct mtp_pmu_event *event,
                  struct mtp_error *err)
{
    *event = (struct mtp_pmu_event){.scale = 1};
    char text[TERMS_SIZE];
    if (!terms[strspn(terms, ", ")] || strlen(terms) >= sizeof text || strchr(terms, '/'))
        return mtp_fail(err, MTP_E_INVALID, "'%s' is no event of %s", terms, pmu->name);
    mtp_copy(text, sizeof text, terms);
    int rc = 0;
    for (char *rest = text, *item; rc == 0 && (item = mtp_next_item(&rest, ","));)
        rc = apply_item(pmu, item, terms, event, err);
    return rc;
}
