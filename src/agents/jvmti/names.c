#include "agents/jvmti/names.h"

#include "link/client.h"
#include "os/hash.h"
#include "os/text.h"

#include <pthread.h>
#include <string.h>

#define NOT_A_LOCATION INT64_MIN

/* A cache: a name that has been pushed out is sent again under a new id. */
static struct known {
    uint64_t key;
    jlocation location;
    uint64_t id;
} known[1 << 16];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t last_id;
static uint64_t forgotten_id;

static struct known *slot_of(uint64_t key, jlocation location)
{
    return &known[(key * 8191 + (uint64_t)location) * UINT64_C(0x9e3779b97f4a7c15) >> 48];
}

static uint64_t recall(uint64_t key, jlocation location)
{
    pthread_mutex_lock(&lock);
    const struct known *slot = slot_of(key, location);
    uint64_t id = slot->key == key && slot->location == location && slot->id > forgotten_id ? slot->id : 0;
    pthread_mutex_unlock(&lock);
    return id;
}

static uint64_t announce(uint64_t key, jlocation location, const char *name, const char *file, jint line)
{
    uint64_t id = atomic_fetch_add(&last_id, 1) + 1;
    struct mtp_record message = {MTP_RECORD_NAME,  .values = (uint64_t[]){id, (uint64_t)line},
                                 .value_count = 2, .text = name,
                                 .data = file,     .data_size = file ? strlen(file) : 0};
    if (mtp_link_send(&message, MTP_LINK_DROP_IF_FULL)) {
        pthread_mutex_lock(&lock);
        *slot_of(key, location) = (struct known){key, location, id};
        pthread_mutex_unlock(&lock);
    }
    return id;
}

void names_forget(void)
{
    pthread_mutex_lock(&lock);
    forgotten_id = atomic_load(&last_id);
    pthread_mutex_unlock(&lock);
}

/* As Java source spells it. */
static void spell_type(const char *signature, char name[NAME_SIZE])
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const primitives[] = {"boolean", "byte", "char",  "short",
                                             "int",     "long", "float", "double"};
    size_t dimensions = strspn(signature, "[");
    const char *element = signature + dimensions;
    const char *letter = *element ? strchr(letters, *element) : NULL;
    mtp_copy(name, NAME_SIZE, letter ? primitives[letter - letters] : element + (*element == 'L'));
    name[strcspn(name, ";")] = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    while (dimensions--)
        mtp_append(name, NAME_SIZE, "[]");
}

uint64_t name_of_class(const char *signature)
{
    uint64_t key = mtp_hash(signature, strlen(signature));
    uint64_t id = recall(key, NOT_A_LOCATION);
    if (id)
        return id;
    char name[NAME_SIZE];
    spell_type(signature, name);
    return announce(key, NOT_A_LOCATION, name, NULL, 0);
}

/* Also gives the source file, for vm_free, if `file` is not NULL. */
static void describe(JNIEnv *jni, jmethodID method, char name[NAME_SIZE], char **file)
{
    jclass owner = NULL;
    char *signature = NULL;
    char *own_name = NULL;
    if (JVMTI(GetMethodDeclaringClass, method, &owner) == JVMTI_ERROR_NONE) {
        JVMTI(GetClassSignature, owner, &signature, NULL);
        JVMTI(GetMethodName, method, &own_name, NULL, NULL);
        if (file)
            JVMTI(GetSourceFileName, owner, file);
        if (jni)
            JNI(DeleteLocalRef, owner);
    }
    if (signature && own_name) {
        spell_type(signature, name);
        mtp_append(name, NAME_SIZE, ".%s", own_name);
    } else {
        mtp_copy(name, NAME_SIZE, "[unknown method]");
    }
    vm_free(signature);
    vm_free(own_name);
}

void name_method(JNIEnv *jni, jmethodID method, char name[NAME_SIZE])
{
    describe(jni, method, name, NULL);
}

/* 0 if there is none. The table need not be in order. */
static jint line_at(jmethodID method, jlocation location)
{
    jint count;
    jvmtiLineNumberEntry *table;
    if (JVMTI(GetLineNumberTable, method, &count, &table))
        return 0;
    jvmtiLineNumberEntry best = {0};
    for (jint i = 0; i < count; i++)
        if (table[i].start_location <= MTP_MAX(location, 0) && table[i].start_location >= best.start_location)
            best = table[i];
    vm_free(table);
    return MTP_MAX(best.line_number, 0);
}

uint64_t name_of_position(JNIEnv *jni, jmethodID method, jlocation location)
{
    uint64_t id = recall((uintptr_t)method, location);
    if (id)
        return id;
    char name[NAME_SIZE];
    char *file = NULL;
    describe(jni, method, name, &file);
    id = announce((uintptr_t)method, location, name, file, line_at(method, location));
    vm_free(file);
    return id;
}
