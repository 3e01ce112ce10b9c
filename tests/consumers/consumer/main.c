/* Somebody else's program, which prints the library's version inside a region. */
#include <memtraffic.h>

#include <stdio.h>

int main(void)
{
    return mtp_region_begin("print") || puts(mtp_version()) < 0 || mtp_region_end("print");
}
