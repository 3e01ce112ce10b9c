/* The terminal, driven with the escape sequences that all of them know: an adb shell has no terminfo. */
#ifndef MTP_CLI_TOP_SCREEN_H
#define MTP_CLI_TOP_SCREEN_H

#include "cli/top/canvas.h"

struct screen_size {
    size_t columns, lines;
};

enum screen_key {
    KEY_NONE,
    KEY_QUIT,
    KEY_UP,
    KEY_DOWN,
    KEY_PAGE,
};

bool screen_is_available(void);
/* Call after signals_install, and before any thread starts. */
void screen_catch_signals(void);
/* Takes the terminal over. It is given back on a crash too. */
void screen_enter(void);
void screen_leave(void);
struct screen_size screen_size(void);
/* Shows the canvas from line `first` on, above a footer. */
void screen_show(const struct canvas *canvas, size_t first, struct screen_size size, const char *footer);
/* Waits for a key, a signal or the deadline, and serves Ctrl-Z. */
enum screen_key screen_wait(uint64_t deadline_ns);

#endif
