/* Spends its time in the function that -DNAME names. Given an argument it says "ready", its first thread
 * ends, and a second goes on until it is killed. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#ifndef NAME
#define NAME spin
#endif

__attribute__((noinline)) void *NAME(void *forever)
{
    while (forever || clock() < CLOCKS_PER_SEC / 5)
        for (volatile long i = 0; i < 1000000; i++)
            ;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    if (argc == 1)
        return NAME(NULL) != NULL;
    if (pthread_create(&worker, NULL, NAME, argv) || puts("ready") < 0 || fflush(stdout))
        return 1;
    pthread_exit(NULL);
}
