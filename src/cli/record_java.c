#include "cli/record_java.h"

#include "os/loadable.h"
#include "output/terminal.h"
#include "sampling/hotspot_attach.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#define JAVA_LIBRARY "libmemtraffic-jvmti.so"

static void complain_without_agent(const char *whose, const struct mtp_error *err)
{
    complain(0, "the Java objects of %s will not be followed: %s%s%s", whose, err->reason,
             err->fix[0] ? "; " : "", err->fix);
}

static int set_tool_options(struct preload *preload, uint64_t large_bytes, struct mtp_error *err)
{
    char path[PATH_MAX];
    if (mtp_find_loadable(JAVA_LIBRARY, NULL, path, sizeof path, err))
        return err->code;
    if (strpbrk(path, "=\""))
        return mtp_fail(err, MTP_E_UNAVAILABLE, "Java cannot load an agent with = or \" in its path, %s",
                        path);
    /* Frame pointers let the kernel walk the stacks of compiled methods. */
    char options[PATH_MAX + 100];
    snprintf(options, sizeof options, "-XX:+PreserveFramePointer \"-agentpath:%s=large=%" PRIu64 "\"", path,
             large_bytes);
    return preload_set(preload, "JAVA_TOOL_OPTIONS", options, " ") ? 0 : mtp_fail_memory(err);
}

static void prepare_launch(struct preload *preload, const char *command, uint64_t large_bytes)
{
    struct mtp_error err;
    const char *slash = strrchr(command, '/');
    /* Most commands are not Java, and their users need not hear of a missing agent. */
    if (set_tool_options(preload, large_bytes, &err) && !strcmp(slash ? slash + 1 : command, "java"))
        complain_without_agent(command, &err);
}

static void attach_all(const struct mtp_request *request, const char *address, uint64_t large_bytes)
{
    char options[MTP_LINK_ADDRESS_SIZE + 40];
    snprintf(options, sizeof options, "address=%s,large=%" PRIu64, address, large_bytes);
    for (size_t i = 0; i < request->id_count; i++) {
        pid_t pid = request->ids[i];
        char path[PATH_MAX];
        struct mtp_error err;
        if (is_hotspot(pid) && (mtp_find_loadable(JAVA_LIBRARY, NULL, path, sizeof path, &err) ||
                                hotspot_load_agent(pid, path, options, &err))) {
            char whose[32];
            snprintf(whose, sizeof whose, "process %d", pid);
            complain_without_agent(whose, &err);
        }
    }
}

void java_prepare(struct attribution *attribution, const struct run *run)
{
    const struct mtp_request *request = &run->options->config.request;
    if (!attribution->objects)
        return;
    if (attribution_measures_command(request))
        prepare_launch(&attribution->preload, request->command[0], attribution->large_bytes);
    else if (request->target == MTP_TARGET_PROCESSES && !run->link_address)
        attach_all(request, run->server.address, attribution->large_bytes);
}
