#include "os/base.h"

#include <stdlib.h>
#include <string.h>

void *mtp_grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;
    if (full) {
        if (count > SIZE_MAX / 2 / item_size)
            return NULL;
        items = realloc(items, (count ? 2 * count : 1) * item_size);
    }
    if (items)
        memset((char *)items + count * item_size, 0, item_size);
    return items;
}
