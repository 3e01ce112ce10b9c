/* The bytes of each function, added up over all profiles. */
#ifndef MTP_SOURCES_MODEL_FUNCTIONS_H
#define MTP_SOURCES_MODEL_FUNCTIONS_H

#include "sources/model/model.h"

struct mtp_model_functions {
    struct mtp_model_function *items;
    size_t count;
    size_t *slots; /* a hash table of item numbers + 1 */
    size_t slot_count;
};

/* Copies the strings. False when out of memory. */
bool mtp_model_functions_add(struct mtp_model_functions *functions, const struct mtp_model_function *piece);
void mtp_model_functions_free(struct mtp_model_functions *functions);

#endif
