#include "sources/model/functions.h"

#include "os/hash.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

static bool same_function(const struct mtp_model_function *a, const struct mtp_model_function *b)
{
    return a->at == b->at && !strcmp(a->name, b->name) && !strcmp(a->callers, b->callers) &&
           !strcmp(a->object, b->object) && !strcmp(a->file, b->file);
}

static size_t *find_slot(const struct mtp_model_functions *functions, const struct mtp_model_function *key)
{
    uint64_t hash =
        mtp_hash(key->name, strlen(key->name)) * 31 + mtp_hash(key->callers, strlen(key->callers)) + key->at;
    for (;; hash++) {
        size_t *slot = &functions->slots[hash % functions->slot_count];
        if (!*slot || same_function(&functions->items[*slot - 1], key))
            return slot;
    }
}

static bool make_room(struct mtp_model_functions *functions)
{
    if (functions->count < functions->slot_count / 2)
        return true;
    size_t slot_count = MTP_MAX(64, functions->slot_count * 2);
    size_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(functions->slots);
    functions->slots = slots;
    functions->slot_count = slot_count;
    for (size_t i = 0; i < functions->count; i++)
        *find_slot(functions, &functions->items[i]) = i + 1;
    return true;
}

/* The four strings share one allocation, which starts at the name. */
static bool append_copy(struct mtp_model_functions *functions, const struct mtp_model_function *key)
{
    struct mtp_model_function *items = mtp_grow(functions->items, functions->count, sizeof *items);
    if (!items)
        return false;
    functions->items = items;
    char *name =
        malloc(strlen(key->name) + strlen(key->callers) + strlen(key->object) + strlen(key->file) + 4);
    if (!name)
        return false;
    char *callers = stpcpy(name, key->name) + 1;
    char *object = stpcpy(callers, key->callers) + 1;
    char *file = stpcpy(object, key->object) + 1;
    stpcpy(file, key->file);
    items[functions->count++] = (struct mtp_model_function){name, callers, object, file, .at = key->at};
    return true;
}

bool mtp_model_functions_add(struct mtp_model_functions *functions, const struct mtp_model_function *piece)
{
    if (!make_room(functions))
        return false;
    size_t *slot = find_slot(functions, piece);
    if (!*slot) {
        if (!append_copy(functions, piece))
            return false;
        *slot = functions->count;
    }
    functions->items[*slot - 1].read_bytes += piece->read_bytes;
    functions->items[*slot - 1].write_bytes += piece->write_bytes;
    return true;
}

void mtp_model_functions_free(struct mtp_model_functions *functions)
{
    for (size_t i = 0; i < functions->count; i++)
        free((void *)functions->items[i].name);
    free(functions->items);
    free(functions->slots);
    *functions = (struct mtp_model_functions){0};
}
