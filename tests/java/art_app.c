/* An app on the stand-in for ART: art_stand_in slots|indexes [not-debuggable]
 * It reads LIBRARY=OPTIONS from its input, as attach-agent would give it, and then two arrays 9 to 1. */
#include "art_stand_in.h"
#include "os/clock.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define TURN_NS (20 * MTP_MILLISECOND)

enum {
    ELEMENTS = 1 << 21,
    ARRAY_BYTES = ART_ARRAY_HEADER + ELEMENTS * sizeof(uint32_t),
    ROUNDS = 18, /* enough that the start, which cannot be placed, is a small share */
};

static void read_for(const struct art_object *array, uint64_t span_ns)
{
    const volatile uint32_t *elements = (void *)(uintptr_t)(array->address + ART_ARRAY_HEADER);
    uint64_t end_ns = mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID) + span_ns;
    for (uint32_t i = 0; mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        for (uint32_t last = i + 100000; i != last; i++)
            (void)elements[i % ELEMENTS];
}

static bool attach(JavaVM *java)
{
    char line[4096];
    char *rest = fgets(line, sizeof line, stdin);
    void *library = rest ? dlopen(strsep(&rest, "=\n"), RTLD_NOW) : NULL;
    jint (*on_attach)(JavaVM *, char *, void *) = library ? dlsym(library, "Agent_OnAttach") : NULL;
    return on_attach && on_attach(java, rest, NULL) == JNI_OK;
}

int main(int argc, char **argv)
{
    JavaVM *java = art_start(argc > 1 && !strcmp(argv[1], "slots"), argc < 3);
    struct art_object *cold = art_allocate("[F", ARRAY_BYTES, "makeCold");
    if (!attach(java))
        return 1;
    while (!art_reports_allocations())
        mtp_sleep_ns(MTP_MILLISECOND);
    struct art_object *hot = art_allocate("[I", ARRAY_BYTES, "makeHot");
    struct art_object *dropped = art_allocate("[Ljava/lang/String;", 16 << 10, "makeDropped");
    dropped->is_reachable = false;
    art_churn("Lcom/example/Point;", 64, 1000000, "makePoints");
    for (int round = 0; round < ROUNDS; round++) {
        read_for(hot, 9 * TURN_NS);
        read_for(cold, TURN_NS);
        if (round == ROUNDS / 2) {
            art_collect();
            /* The agent drops dead handles once it has read the rest, however long it was kept off the CPU.
             */
            while (!dropped->was_looked_at || (dropped->is_dead && dropped->weak_references))
                mtp_sleep_ns(MTP_MILLISECOND);
        }
    }
    if (!dropped->is_dead)
        fputs("the agent kept a dead object alive\n", stderr);
    return !dropped->is_dead;
}
