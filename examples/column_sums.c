/* Adds up each column of a matrix. It has a fault on purpose, which docs/tutorial.md finds and mends. */
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 100000,
    COLUMNS = 128,
};

static void add_columns(float (*matrix)[COLUMNS], double *sums)
{
    for (int column = 0; column < COLUMNS; column++)
        for (int row = 0; row < ROWS; row++)
            sums[column] += matrix[row][column];
}

int main(void)
{
    float(*matrix)[COLUMNS] = malloc(ROWS * sizeof *matrix);
    if (!matrix)
        return 1;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            matrix[i][j] = (float)((i + j) % 7);

    double sums[COLUMNS] = {0};
    for (int pass = 0; pass < 2; pass++)
        add_columns(matrix, sums);

    double total = 0;
    for (int j = 0; j < COLUMNS; j++)
        total += sums[j];
    printf("%.0f\n", total);
    free(matrix);
    return 0;
}
