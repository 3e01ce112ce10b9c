#include "os/text.h"
#include "sources/history.h"
#include "sources/qprof/integrator.h"

#include <stdlib.h>
#include <string.h>

/* One message a line. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct mtp_qprof_metric metrics[] = {{1, MTP_READ}, {2, MTP_WRITE}, {0}};
    static struct mtp_history history;
    static struct mtp_qprof_integrator integrator;
    static struct mtp_qprof_message message;
    static struct mtp_row row;
    row = (struct mtp_row){.history = &history};
    history.count = 0;
    bool started = false;
    char *text = strndup((const char *)data, size);
    char *rest = text;
    for (char *line; (line = mtp_next_item(&rest, "\n"));) {
        mtp_qprof_parse(line, &message);
        if (message.kind == MTP_QPROF_STARTED) {
            mtp_qprof_integrator_start(&integrator, &row, metrics, 1e6, &message);
            started = true;
        } else if (message.kind == MTP_QPROF_BATCH && started) {
            mtp_qprof_integrate(&integrator, &message, &(struct mtp_qprof_clocks){{0, 5e9, -1.7e18}});
        }
    }
    free(text);
    return 0;
}
