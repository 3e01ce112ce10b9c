/* What users type: sizes, budgets, expectations, source lists and names. */
#include "core/selection.h"
#include "os/size.h"
#include "output/terminal.h"
#include "result/checks.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct mtp_error err;
    struct checks checks = {0};
    struct mtp_selection selection;
    uint64_t bytes;
    mtp_parse_size(text, &bytes, &err);
    checks_add_budget(&checks, text, &err);
    checks_add_expectation(&checks, text, &err);
    checks_free(&checks);
    mtp_selection_parse(text, &selection, &err);

    char printable[64];
    make_printable(printable, sizeof printable, text);
    for (const char *at = printable; *at; at += utf8_length(at))
        if (utf8_length(at) == 0 || is_control(at))
            abort();
    for (char *list = text; mtp_next_event(&list);) {
    }
    free(text);
    return 0;
}
