#include "cli/top/canvas.h"

#include "os/text.h"

#include <string.h>

enum {
    INDENT = 2
};

void canvas_clear(struct canvas *canvas, size_t width)
{
    canvas->width = MTP_MIN(width, CANVAS_MAX_WIDTH);
    canvas->count = 0;
}

static void set_cell(struct canvas *canvas, size_t line, size_t column, char cell)
{
    if (line >= CANVAS_MAX_LINES || column >= canvas->width)
        return;
    while (canvas->count <= line)
        canvas->lines[canvas->count++] = (struct canvas_line){0};
    char *cells = canvas->lines[line].cells;
    for (size_t at = strlen(cells); at < column; at++)
        cells[at] = ' ';
    cells[column] = cell;
}

void canvas_print(struct canvas *canvas, size_t line, size_t column, const char *format, ...)
{
    char text[CANVAS_MAX_WIDTH + 1];
    MTP_FORMAT(text, sizeof text, format);
    for (size_t i = 0; text[i]; i++)
        set_cell(canvas, line, column + i, (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?'));
}

void canvas_bar(struct canvas *canvas, size_t line, size_t column, unsigned level)
{
    set_cell(canvas, line, column, (char)(level ? MTP_MIN(level, BAR_LEVELS) : ' '));
}

void canvas_embolden(struct canvas *canvas, size_t line)
{
    if (line < canvas->count)
        canvas->lines[line].bold = true;
}

void canvas_wrap(struct canvas *canvas, const char *format, ...)
{
    char text[1024];
    MTP_FORMAT(text, sizeof text, format);
    const char *rest = text;
    for (size_t column = 0; *rest && column < canvas->width; column = INDENT) {
        size_t length = strlen(rest), room = canvas->width - column;
        if (length > room) {
            for (length = room; length > 0 && rest[length] != ' ';)
                length--;
            length = length ? length : room;
        }
        canvas_print(canvas, canvas->count, column, "%.*s", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}
