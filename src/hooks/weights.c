/* The format is that of ggml's docs/gguf.md, versions 2 and 3. Tensors lie one after another in the order of
 * their list, so their offsets give their sizes whatever their types. */
#include "hooks/weights.h"

#include "hooks/file_view.h"
#include "os/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    STRING = 8,
    ARRAY = 9,
    USUAL_ALIGNMENT = 32,
};

struct cursor {
    const unsigned char *at, *end;
    bool failed;
};

static const unsigned char *take(struct cursor *cursor, uint64_t size)
{
    cursor->failed |= size > (uint64_t)(cursor->end - cursor->at);
    return cursor->failed ? NULL : (cursor->at += size) - size;
}

static uint64_t take_number(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const unsigned char *bytes = take(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static void take_name(struct cursor *cursor, char *name, size_t size)
{
    uint64_t length = take_number(cursor, 8);
    const unsigned char *text = take(cursor, length);
    snprintf(name, size, "%.*s", text ? (int)MTP_MIN(length, size) : 0, text ? (const char *)text : "");
}

/* Its value if it is an integer. */
static uint64_t take_value(struct cursor *cursor)
{
    static const unsigned char sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 0, 8, 8, 8};
    uint64_t type = take_number(cursor, 4), count = 1, value = 0;
    if (type == ARRAY) {
        type = take_number(cursor, 4);
        count = take_number(cursor, 8);
    }
    cursor->failed |= type >= sizeof sizes || type == ARRAY;
    for (; count > 0 && !cursor->failed; count--) {
        value = take_number(cursor, sizes[type]);
        take(cursor, type == STRING ? value : 0);
    }
    return value;
}

static uint64_t *total_for(struct weights *weights, const char *tensor)
{
    weights->has_output |= !strcmp(tensor, "output.weight");
    if (!strcmp(tensor, "token_embd.weight"))
        return &weights->embedding_bytes;
    if (strstr(tensor, "_embd.weight")) /* other tables of which a token reads one row */
        return &weights->lookup_bytes;
    return strstr(tensor, "_exps.") ? &weights->expert_bytes : &weights->dense_bytes;
}

bool weights_add(struct weights *weights, const unsigned char *start, size_t size)
{
    struct cursor cursor = {start, start + size};
    if (size < 8 || memcmp(take(&cursor, 4), "GGUF", 4) != 0 || take_number(&cursor, 4) - 2 > 1)
        return false;
    uint64_t tensors = take_number(&cursor, 8), keys = take_number(&cursor, 8), alignment = USUAL_ALIGNMENT;
    char name[128];
    for (; keys > 0 && !cursor.failed; keys--) {
        take_name(&cursor, name, sizeof name);
        uint64_t value = take_value(&cursor);
        const char *key = name + strcspn(name, ".");
        if (!strcmp(name, "general.alignment"))
            alignment = value;
        else if (!strcmp(key, ".expert_count"))
            weights->experts = value;
        else if (!strcmp(key, ".expert_used_count"))
            weights->experts_used = value;
    }
    uint64_t *total = NULL, offset = 0;
    for (; tensors > 0 && !cursor.failed; tensors--) {
        take_name(&cursor, name, sizeof name);
        take(&cursor, 8 * take_number(&cursor, 4) + 4); /* the shape and the type */
        uint64_t next = take_number(&cursor, 8);
        cursor.failed |= next < offset;
        if (total)
            *total += next - offset;
        total = total_for(weights, name);
        offset = next;
    }
    if (cursor.failed || alignment == 0 || alignment > size)
        return false;
    uint64_t data_start = ((uint64_t)(cursor.at - start) + alignment - 1) / alignment * alignment;
    if (total)
        *total += size - data_start - offset;
    return !total || offset < mtp_rise(data_start, size);
}

uint64_t weights_per_token(const struct weights *weights)
{
    return weights->dense_bytes + (weights->has_output ? 0 : weights->embedding_bytes) +
           mtp_scale(weights->expert_bytes, weights->experts_used, weights->experts);
}

static bool add_file(struct weights *weights, const char *path)
{
    struct file_view file;
    if (!view_open(path, 0, &file))
        return false;
    bool added = weights_add(weights, file.bytes, file.size);
    view_close(&file);
    return added;
}

uint64_t weights_of_model(const char *path)
{
    struct weights weights = {0};
    bool whole = add_file(&weights, path);
    const char *split = strstr(path, "-00001-of-");
    long parts = split ? strtol(split + strlen("-00001-of-"), NULL, 10) : 1;
    for (long part = 2; whole && part <= parts; part++) {
        char other[PATH_MAX];
        snprintf(other, sizeof other, "%.*s-%05ld%s", (int)(split - path), path, part,
                 split + strlen("-00001"));
        whole = add_file(&weights, other);
    }
    return whole ? weights_per_token(&weights) : 0;
}
