/* What the row nearest to DRAM saw and no engine explains. */
#ifndef MTP_RESULT_UNATTRIBUTED_H
#define MTP_RESULT_UNATTRIBUTED_H

#include "result/result.h"

struct unattributed {
    struct figure figure;
    const char *point;
    char method[256];
};

/* False unless the result has both such a row and an engine. */
bool find_unattributed(const struct result *result, struct unattributed *rest);

#endif
