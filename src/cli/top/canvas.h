/* Lines of text on their way to the screen, one byte a cell. */
#ifndef MTP_CLI_TOP_CANVAS_H
#define MTP_CLI_TOP_CANVAS_H

#include "os/base.h"

#define CANVAS_MAX_WIDTH 240
#define CANVAS_MAX_LINES 200
/* Cells with the codes 1 to BAR_LEVELS are bars of that height. All others are printable ASCII. */
#define BAR_LEVELS 8

struct canvas_line {
    char cells[CANVAS_MAX_WIDTH + 1];
    bool bold;
};

struct canvas {
    size_t width, count;
    struct canvas_line lines[CANVAS_MAX_LINES];
};

void canvas_clear(struct canvas *canvas, size_t width);
/* Writes at a place, and adds lines as needed. What falls outside is dropped. */
MTP_PRINTF(4) void canvas_print(struct canvas *canvas, size_t line, size_t column, const char *format, ...);
void canvas_bar(struct canvas *canvas, size_t line, size_t column, unsigned level);
void canvas_embolden(struct canvas *canvas, size_t line);
/* Adds a paragraph, broken at spaces. */
MTP_PRINTF(2) void canvas_wrap(struct canvas *canvas, const char *format, ...);

#endif
