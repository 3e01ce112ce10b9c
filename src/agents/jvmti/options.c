#include "agents/jvmti/options.h"

#include "agents/droidperf.h"

#include <stdlib.h>

static const char *take_item(const char *item, struct options *options)
{
    if (mtp_starts_with(item, "address=")) {
        mtp_copy(options->address, sizeof options->address, strchr(item, '=') + 1);
        return strcmp(options->address, strchr(item, '=') + 1) != 0 ? "it is too long" : NULL;
    }
    if (mtp_starts_with(item, "large=")) {
        bool valid = mtp_parse_u64(strchr(item, '=') + 1, &options->large_bytes);
        return valid && options->large_bytes <= INT32_MAX ? NULL : "it must be a number of bytes below 2 GiB";
    }
    if (options->event[0] && strstr(item, "::"))
        return "only one event can be sampled";
    struct droidperf_event event;
    mtp_copy(options->event, sizeof options->event, item);
    return droidperf_parse(item, &event);
}

int options_parse(const char *text, struct options *options, struct mtp_error *err)
{
    *options = (struct options){0};
    const char *address = getenv(AGENT_ADDRESS_VARIABLE);
    mtp_copy(options->address, sizeof options->address, address ? address : "");
    char *copy = strdup(text ? text : "");
    if (!copy)
        return mtp_fail_memory(err);
    int rc = 0;
    char *rest = copy;
    for (const char *item; rc == 0 && (item = mtp_next_item(&rest, ","));) {
        const char *fault = take_item(item, options);
        if (fault)
            rc = mtp_fail(err, MTP_E_INVALID, "bad option '%.100s': %s (an example: " DROIDPERF_EXAMPLE ")",
                          item, fault);
    }
    free(copy);
    return rc;
}
