/* Which way bytes move. */
#ifndef MTP_OS_DIRECTION_H
#define MTP_OS_DIRECTION_H

enum mtp_direction {
    MTP_READ,
    MTP_WRITE,
    MTP_TOTAL,
    MTP_DIRECTIONS,
};

#endif
