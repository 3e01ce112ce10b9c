/* Spends its time under main, outer, varying, and three calls of again. An argument makes one frame huge. */
#include <alloca.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile long sink;

APART static void spin(void)
{
    for (long i = 0; i < 10000000; i++)
        sink = i;
}

APART static void again(int times) /* NOLINT(misc-no-recursion) */
{
    if (times > 1)
        again(times - 1);
    else
        spin();
    sink++;
}

APART static void varying(size_t size)
{
    volatile char *bytes = alloca(size);
    bytes[0] = 1;
    again(3);
    sink += bytes[0];
}

APART static void outer(size_t size)
{
    varying(size);
    sink++;
}

int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        outer(argc > 1 && argv[1] ? 100000 : 16);
    return 0;
}
