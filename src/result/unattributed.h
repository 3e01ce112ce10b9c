/* What the memory controller saw and no engine explains. */
#ifndef MTP_RESULT_UNATTRIBUTED_H
#define MTP_RESULT_UNATTRIBUTED_H

#include "result/result.h"

struct unattributed {
    struct figure figure;
    char method[256];
};

/* False unless the result has both a memory controller and an engine. */
bool find_unattributed(const struct result *result, struct unattributed *rest);

#endif
