/* Whose work is counted. */
#ifndef MTP_OS_TARGET_H
#define MTP_OS_TARGET_H

enum mtp_target_kind {
    MTP_TARGET_SELF,      /* this process, with the threads that it already has */
    MTP_TARGET_COMMAND,   /* a child that is held before its exec */
    MTP_TARGET_PROCESSES, /* running processes, with the threads that they already have */
    MTP_TARGET_THREADS,
    MTP_TARGET_SYSTEM,
};

#endif
