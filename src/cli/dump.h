/* `doctor --dump`: what a bug report or a new simulated device needs. docs/device-dump.md has the format. */
#ifndef MTP_CLI_DUMP_H
#define MTP_CLI_DUMP_H

#include <stdio.h>

/* 0, or non-zero if `out` could not be written. */
int doctor_dump(FILE *out);

#endif
