/* What the tracer learns, and what it makes of it for the user. */
#ifndef MTP_HOOKS_FINDINGS_H
#define MTP_HOOKS_FINDINGS_H

#include "hooks/tracer.h"

/* The same text is given once. */
MTP_PRINTF(2) void findings_warn(enum mtp_note_code code, const char *format, ...);

void findings_note_found(uint64_t hooks);
void findings_note_called(size_t hook);
void findings_note_module(const char *path, uint64_t offset, bool readable);
void findings_note_model(const struct thread *thread, const char *path);
void findings_note_decode(const struct thread *thread);

/* Fails if the program cannot have a function that was asked for, whatever it goes on to do. */
int findings_check_program(const char *path, struct mtp_error *err);
/* Warns of the functions that made no region, and weighs the model. */
void findings_conclude(void);

#endif
