/* A stand-in for ART's JNI and JVMTI tables, written from its source. It aborts on a call that ART forbids.
 */
#ifndef MTP_TESTS_JAVA_ART_STAND_IN_H
#define MTP_TESTS_JAVA_ART_STAND_IN_H

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ART_ARRAY_HEADER = 12
};

struct art_object {
    const char *signature;
    uint32_t address, size;
    jlong tag;
    bool is_reachable, is_dead;
    _Atomic bool is_marked, was_looked_at;
    _Atomic int weak_references;
};

/* Android 12's local handles are indexes, and 14's point at slots. */
JavaVM *art_start(bool has_slots, bool is_debuggable);
bool art_reports_allocations(void);
/* `method` is the name of the method of com.example.App that allocates. */
struct art_object *art_allocate(const char *signature, uint32_t size, const char *method);
/* Small objects that die at once. */
void art_churn(const char *signature, uint32_t size, int count, const char *method);
/* Like concurrent copying: a pause, and only then the marking and the moves. */
void art_collect(void);

#endif
