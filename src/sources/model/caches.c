#include "sources/model/caches.h"

#include "os/size.h"
#include "os/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    LARGEST_CACHE = 1024 * MIB,
    MOST_WAYS = 64,
};

/* Fixed, not the host's, so that a figure is the same on every machine. */
static const struct mtp_model_cache defaults[MTP_MODEL_CACHES] = {
    {"I1", 32 * KIB, 8},
    {"D1", 32 * KIB, 8},
    {"LL", 4 * MIB, 16},
};

/* Valgrind wants the number of sets to be a power of two. Gives the ways nearest below `usual`, or 0. */
static unsigned choose_ways(uint64_t bytes, unsigned usual)
{
    if (bytes % MTP_MODEL_LINE_BYTES)
        return 0;
    uint64_t ways = bytes / MTP_MODEL_LINE_BYTES;
    while (ways > usual && ways % 2 == 0)
        ways /= 2;
    return ways <= MOST_WAYS ? (unsigned)ways : 0;
}

static struct mtp_label binary_label(uint64_t bytes)
{
    struct mtp_label label;
    uint64_t unit = bytes % MIB == 0 ? MIB : bytes % KIB == 0 ? KIB : 1;
    snprintf(label.text, sizeof label.text, "%" PRIu64 " %s", bytes / unit,
             unit == MIB   ? "MiB"
             : unit == KIB ? "KiB"
                           : "B");
    return label;
}

static uint64_t nearest_possible_size(uint64_t bytes)
{
    uint64_t step = MTP_MODEL_LINE_BYTES;
    while (bytes / step >= 16)
        step *= 2;
    return (bytes + step / 2) / step * step;
}

static int resize(struct mtp_model_cache *cache, const char *size, struct mtp_error *err)
{
    struct mtp_error why;
    if (mtp_parse_size(size, &cache->bytes, &why))
        return mtp_fail(err, MTP_E_INVALID, "--cache %s: %s", cache->name, why.reason);
    if (cache->bytes < KIB || cache->bytes > LARGEST_CACHE)
        return mtp_fail(err, MTP_E_INVALID, "--cache %s: '%s' is not between 1 KiB and 1 GiB", cache->name,
                        size);
    cache->ways = choose_ways(cache->bytes, cache->ways);
    if (cache->ways == 0)
        return mtp_fail(
            err, MTP_E_INVALID,
            "--cache %s: no cache can have %" PRIu64 " bytes ('%s'); caches come in KiB and MiB, and the "
            "nearest is %s",
            cache->name, cache->bytes, size, binary_label(nearest_possible_size(cache->bytes)).text);
    return 0;
}

static int apply_item(char *item, struct mtp_model_cache caches[MTP_MODEL_CACHES],
                      bool seen[MTP_MODEL_CACHES], struct mtp_error *err)
{
    char *size = strchr(item, '=');
    if (!size)
        return mtp_fail(err, MTP_E_INVALID, "--cache: '%s' is not of the form LL=8MiB", item);
    *size = '\0';
    const char *name = mtp_trim(item);
    for (size_t i = 0; i < MTP_MODEL_CACHES; i++) {
        if (strcasecmp(name, caches[i].name) != 0)
            continue;
        if (seen[i])
            return mtp_fail(err, MTP_E_INVALID, "--cache: %s is given twice", caches[i].name);
        seen[i] = true;
        return resize(&caches[i], mtp_trim(size + 1), err);
    }
    return mtp_fail(err, MTP_E_INVALID, "--cache: the model has I1, D1 and LL (the last level), but no '%s'",
                    name);
}

int mtp_model_parse_caches(const char *text, struct mtp_model_cache caches[MTP_MODEL_CACHES],
                           struct mtp_error *err)
{
    memcpy(caches, defaults, sizeof defaults);
    if (!text)
        return 0;
    char copy[256];
    if (!text[strspn(text, ", ")] || strlen(text) >= sizeof copy)
        return mtp_fail(err, MTP_E_INVALID, "--cache takes sizes such as D1=64KiB,LL=8MiB");
    mtp_copy(copy, sizeof copy, text);
    bool seen[MTP_MODEL_CACHES] = {false};
    int rc = 0;
    for (char *rest = copy, *item; rc == 0 && (item = mtp_next_item(&rest, ","));)
        rc = apply_item(item, caches, seen, err);
    const struct mtp_model_cache *last = &caches[MTP_MODEL_CACHES - 1];
    if (rc == 0 && last->bytes < MTP_MAX(caches[0].bytes, caches[1].bytes))
        return mtp_fail(err, MTP_E_INVALID, "--cache: LL (%s) is smaller than a first-level cache",
                        binary_label(last->bytes).text);
    return rc;
}

void mtp_model_describe_caches(const struct mtp_model_cache caches[MTP_MODEL_CACHES], char *text, size_t size)
{
    for (size_t i = 0; i < MTP_MODEL_CACHES; i++)
        mtp_append(text, size, "%s%s %s %u-way", i ? ", " : "", caches[i].name,
                   binary_label(caches[i].bytes).text, caches[i].ways);
}
