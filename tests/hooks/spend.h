/* Reads megabytes, in the way that the tier which runs the program can see. */
#ifndef SPEND_H
#define SPEND_H

#include "../programs/play.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEGABYTE (1 << 20)

static inline void spend(int megabytes)
{
    size_t bytes = (size_t)megabytes * MEGABYTE;
#ifdef BYTES_PER_BUS_ACCESS /* the guest */
    int device = open("/dev/core_events", O_WRONLY);
    dprintf(device, "60 %zu", bytes / BYTES_PER_BUS_ACCESS);
    close(device);
#else
    if (!getenv("UNDER_MODEL")) {
        play_cpu(0, bytes, 0);
        return;
    }
    volatile char *fresh = (volatile char *)mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char sum = 0;
    for (size_t i = 0; i < bytes; i += 64)
        sum = (char)(sum + fresh[i]);
    volatile char used = sum;
    (void)used;
#endif
}

#endif
