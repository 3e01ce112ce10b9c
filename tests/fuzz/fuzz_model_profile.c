/* What Valgrind leaves: the name of a file, a log and a profile. */
#include "sources/model/folder.h"
#include "sources/model/functions.h"
#include "sources/model/profile.h"
#include "sources/model/valgrind.h"

#include <stdlib.h>
#include <string.h>

static bool keep(const struct mtp_model_function *piece, void *functions)
{
    return mtp_model_functions_add(functions, piece);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    struct mtp_model_file file;
    if (mtp_model_file_is(text, MTP_MODEL_PROFILE, &file) && file.pid <= 0)
        abort();
    mtp_valgrind_check_log(text, 1, &(struct mtp_row){0});

    struct mtp_profile profile;
    struct mtp_model_functions functions = {0};
    mtp_profile_parse(text, &profile, keep, &functions);
    mtp_model_functions_free(&functions);
    free(text);
    return 0;
}
