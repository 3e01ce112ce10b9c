/* Three regions that read 1, 2 and 3 MiB, with other reads between them. */
#include <memtraffic.h>
#include <stddef.h>

static volatile char weights[3 << 20], other[4 << 20];

__attribute__((noinline)) static int add_up(const volatile char *bytes, size_t size)
{
    int sum = 0;
    for (size_t i = 0; i < size; i += 64)
        sum += bytes[i];
    return sum;
}

int main(void)
{
    int sum = 0;
    for (size_t step = 1; step <= 3; step++) {
        sum += add_up(other, sizeof other);
        mtp_region_begin("step");
        sum += add_up(weights, step << 20);
        mtp_region_end("step");
    }
    return sum;
}
