/* A figure's quality as a sign before it. */
#ifndef MTP_CLI_TOP_MARKS_H
#define MTP_CLI_TOP_MARKS_H

#include "core/figure.h"
#include "os/size.h"

#include <stdio.h>

#define MARKS_LEGEND "~ estimated  >= at least  <= at most"

static inline struct mtp_label marked_label(struct mtp_label figure, unsigned doubts)
{
    static const char *const marks[] = {
        [MTP_MEASURED] = "",      [MTP_ESTIMATED] = "~", [MTP_LOWER_BOUND] = ">=",
        [MTP_UPPER_BOUND] = "<=", [MTP_MODELLED] = "~",
    };
    struct mtp_label label = {"n/a"};
    if (mtp_is_known(doubts))
        snprintf(label.text, sizeof label.text, "%s%.29s", marks[mtp_quality_of(doubts)], figure.text);
    return label;
}

#endif
