/* A text table whose columns are as wide as their cells. */
#ifndef MTP_OUTPUT_TABLE_H
#define MTP_OUTPUT_TABLE_H

#include "os/base.h"

#include <stdio.h>

struct table {
    const char *alignment; /* a letter for each column: 'l' or 'r' */
    char **cells;
    size_t cell_count;
    bool incomplete;
};

/* Cells fill the table row by row, and are made printable. */
MTP_PRINTF(2) void table_cell(struct table *table, const char *format, ...);
/* Several cells, divided by '|'. For headings, never for other people's text. */
void table_cells(struct table *table, const char *cells);
/* Prints it indented by two, and frees it. */
void table_print(struct table *table, FILE *out);

#endif
