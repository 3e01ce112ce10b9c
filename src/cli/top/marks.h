/* A figure's quality as a sign before it. */
#ifndef MTP_CLI_TOP_MARKS_H
#define MTP_CLI_TOP_MARKS_H

#include "core/figure.h"
#include "os/size.h"

#include <stdio.h>

#define MARKS_LEGEND "~ estimated  >= at least  <= at most"

static inline struct mtp_label marked_label(struct mtp_label figure, unsigned doubts)
{
    struct mtp_label label = {"n/a"};
    if (mtp_is_known(doubts))
        snprintf(label.text, sizeof label.text, "%s%.29s", mtp_quality_mark(doubts), figure.text);
    return label;
}

#endif
