#include "cli/top/screen.h"

#include "cli/signals.h"
#include "os/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define CTRL_C "\003"

/* The other screen, no cursor, no wrapping; and back. */
static const char enter_codes[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave_codes[] = "\033[m\033[?7h\033[?25h\033[?1049l";

static struct termios earlier_modes;
static volatile sig_atomic_t entered, has_keyboard, wants_to_suspend;

bool screen_is_available(void)
{
    const char *type = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(type && !strcmp(type, "dumb"));
}

void screen_enter(void)
{
    if (tcgetattr(STDIN_FILENO, &earlier_modes) == 0) {
        struct termios modes = earlier_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        /* Magisk's su gives us a session of our own, so the terminal's signals would end only su. */
        if (tcgetpgrp(STDIN_FILENO) != getpgrp())
            modes.c_lflag &= ~(tcflag_t)ISIG;
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        has_keyboard = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
    }
    entered = true;
    mtp_write_all(STDOUT_FILENO, enter_codes, sizeof enter_codes - 1);
}

/* Safe in a signal handler. */
void screen_leave(void)
{
    if (entered)
        mtp_write_all(STDOUT_FILENO, leave_codes, sizeof leave_codes - 1);
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &earlier_modes);
    entered = has_keyboard = false;
}

static void on_suspend(int number)
{
    (void)number;
    wants_to_suspend = true;
}

/* SIGTSTP is blocked but for signals_wait, so that it never comes in the middle of a frame. */
static void handle_suspend(void (*handler)(int), int how)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTSTP);
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = handler}, NULL);
    sigprocmask(how, &only, NULL);
}

void screen_catch_signals(void)
{
    handle_suspend(on_suspend, SIG_BLOCK);
    signals_before_death(screen_leave);
}

static void suspend(void)
{
    wants_to_suspend = false;
    screen_leave();
    handle_suspend(SIG_DFL, SIG_UNBLOCK);
    raise(SIGTSTP);
    handle_suspend(on_suspend, SIG_BLOCK);
    screen_enter();
}

struct screen_size screen_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
        return (struct screen_size){80, 24};
    return (struct screen_size){size.ws_col, size.ws_row};
}

static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < MTP_COUNT(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strstr(locale, "UTF-8") || strstr(locale, "utf8");
    }
    return false;
}

static void show_line(const struct canvas_line *line, bool utf8)
{
    fputs(line->bold ? "\033[1m" : "", stdout);
    for (const char *cell = line->cells; *cell; cell++) {
        if (*cell > BAR_LEVELS)
            putchar(*cell);
        else if (utf8)
            printf("\xe2\x96%c", 0x80 + *cell); /* U+2581 to U+2588 */
        else
            putchar("_.:-=+*#"[*cell - 1]);
    }
    fputs(line->bold ? "\033[m" : "", stdout);
}

void screen_show(const struct canvas *canvas, size_t first, struct screen_size size, const char *footer)
{
    bool utf8 = locale_is_utf8();
    for (size_t line = 0; line + 1 < size.lines; line++) {
        printf("\033[%zu;1H\033[K", line + 1);
        if (first + line < canvas->count)
            show_line(&canvas->lines[first + line], utf8);
    }
    printf("\033[%zu;1H\033[K\033[7m%.*s\033[m", size.lines, (int)size.columns, footer);
    fflush(stdout);
}

static enum screen_key read_key(void)
{
    char keys[32] = "";
    if (mtp_read(STDIN_FILENO, keys, sizeof keys - 1) <= 0)
        return KEY_QUIT; /* the terminal has gone */
    if (keys[0] == '\033')
        return strchr(keys, 'A') ? KEY_UP : strchr(keys, 'B') ? KEY_DOWN : KEY_NONE;
    if (strpbrk(keys, "qQ" CTRL_C))
        return KEY_QUIT;
    return keys[0] == 'k' ? KEY_UP : keys[0] == 'j' ? KEY_DOWN : keys[0] == ' ' ? KEY_PAGE : KEY_NONE;
}

enum screen_key screen_wait(uint64_t deadline_ns)
{
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    enum screen_key key = signals_wait(&keyboard, 1, deadline_ns) ? read_key() : KEY_NONE;
    if (wants_to_suspend)
        suspend();
    return key;
}
