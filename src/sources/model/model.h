/* What the model source offers beyond its row. */
#ifndef MTP_SOURCES_MODEL_MODEL_H
#define MTP_SOURCES_MODEL_MODEL_H

#include "sources/source.h"

#define MTP_MODEL_CALLERS 16
#define MTP_MODEL_CALLER_SEPARATOR "'"

/* One function as reached by one chain of callers. A write-back belongs to the code that evicted the line. */
struct mtp_model_function {
    const char *name; /* demangled; an address where there is no symbol */
    /* Up to MTP_MODEL_CALLERS names, innermost first, with the separator between; or "". */
    const char *callers;
    const char *object, *file; /* of the function itself; "" if unknown */
    uint64_t read_bytes, write_bytes;
    /* The row's running total before the part that has these bytes. A marker ends a part. */
    uint64_t at;
};

/* With request->model_functions: the functions that moved any bytes up to the last read, in no order. They
 * add up to the row, and last until the next read. NULL past the last, and for any other source. */
const struct mtp_model_function *mtp_model_function(const struct mtp_source *source, size_t index);

/* Where Valgrind keeps its files; NULL for any other source. */
const char *mtp_model_folder_path(const struct mtp_source *source);

#endif
