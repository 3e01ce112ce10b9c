/* Prints the variables that its arguments name, one a line. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *value = getenv(argv[i]);
        puts(value ? value : "");
    }
}
