#include "output/table.h"

#include "os/text.h"
#include "output/terminal.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMNS = 16
};

void table_cell(struct table *table, const char *format, ...)
{
    char text[512];
    char printable[1024];
    MTP_FORMAT(text, sizeof text, format);
    make_printable(printable, sizeof printable, text);
    char **cells = table->incomplete ? NULL : mtp_grow(table->cells, table->cell_count, sizeof *cells);
    if (cells)
        table->cells = cells;
    if (cells && (cells[table->cell_count] = strdup(printable)))
        table->cell_count++;
    else
        table->incomplete = true;
}

void table_cells(struct table *table, const char *cells)
{
    for (;; cells++) {
        int length = (int)strcspn(cells, "|");
        table_cell(table, "%.*s", length, cells);
        cells += length;
        if (!*cells)
            break;
    }
}

static size_t characters_in(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void table_print(struct table *table, FILE *out)
{
    size_t columns = strnlen(table->alignment, MAX_COLUMNS);
    size_t widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->cell_count; i++)
        widths[i % columns] = MTP_MAX(widths[i % columns], characters_in(table->cells[i]));

    /* Spaces wait until something follows them, so that no line ends in any. */
    int spaces = 0;
    for (size_t i = 0; i < table->cell_count; i++) {
        size_t column = i % columns;
        int slack = (int)(widths[column] - characters_in(table->cells[i]));
        bool right = table->alignment[column] == 'r';
        spaces += 2 + (right ? slack : 0);
        if (table->cells[i][0]) {
            fprintf(out, "%*s%s", spaces, "", table->cells[i]);
            spaces = 0;
        }
        spaces += right ? 0 : slack;
        if (column + 1 == columns) {
            fputc('\n', out);
            spaces = 0;
        }
        free(table->cells[i]);
    }
    if (table->incomplete)
        fputs("\n  (cut short: out of memory)\n", out);
    free(table->cells);
    *table = (struct table){.alignment = table->alignment};
}
