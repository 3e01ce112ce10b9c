/* Text for people: messages, and other people's text made harmless. */
#ifndef MTP_OUTPUT_TERMINAL_H
#define MTP_OUTPUT_TERMINAL_H

#include "os/error.h"

#include <stdio.h>

enum exit_status {
    EXIT_USAGE = 2,
    EXIT_OVER_BUDGET = 123,
    EXIT_OUR_FAULT = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* The bytes in the UTF-8 character at `text`, or 0 if it is none. */
size_t utf8_length(const char *text);
/* Whether the character at `text` is a C0 or C1 control, or DEL. */
bool is_control(const char *text);
/* Copies text with controls and broken UTF-8 spelled out as \xNN, and returns its length in characters. */
size_t make_printable(char *buffer, size_t size, const char *text);
#define SPELLED_NAME_SIZE (4 * MTP_MAX_REGION_NAME + 1)
/* A region's name as UTF-8, with bytes that are not spelled out as \xNN. No two names give the same. */
const char *spell_name(char buffer[SPELLED_NAME_SIZE], const char *name);
/* printf whose result is made printable. Only a newline at the end of the format stays one. */
MTP_PRINTF(2) void print_safely(FILE *out, const char *format, ...);

/* "memtraffic: ..." on standard error. Returns `status`. */
MTP_PRINTF(2) int complain(int status, const char *format, ...);
/* The same for an error and its fix. Returns EXIT_USAGE for MTP_E_INVALID, else EXIT_OUR_FAULT. */
int complain_of(const struct mtp_error *err);

#endif
