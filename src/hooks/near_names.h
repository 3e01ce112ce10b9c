/* The functions that someone may have meant by a name that matches nothing. */
#ifndef MTP_HOOKS_NEAR_NAMES_H
#define MTP_HOOKS_NEAR_NAMES_H

#include "hooks/file_view.h"
#include "hooks/names.h"

/* Set the first, and zero the rest. */
struct near_names {
    const struct function_name *wanted;
    struct near_name {
        char name[80];
        size_t distance;
    } best[3]; /* nearest first */
    size_t count;
};

void near_names_search(struct near_names *near, struct file_view file);

#endif
