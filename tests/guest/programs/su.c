/* A stand-in for a rooted phone's su. There are two in use, and /data/su-kind says which to be:
 * "magisk" takes `su -c COMMAND`, "aosp" takes `su 0 PROGRAM ARGUMENT...`. Without the file, the
 * user has refused. */
#define _GNU_SOURCE 1
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Magisk's daemon runs the command in a new session, and does not end it when su dies. */
static int run_apart(const char *command)
{
    int status = 0;
    if (fork() == 0) {
        setsid();
        execl("/system/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    wait(&status);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
    char kind[16] = "";
    FILE *file = fopen("/data/su-kind", "re");

    if (!file || fscanf(file, "%15s", kind) != 1 || setgid(0) || setuid(0)) {
        fputs("Permission denied\n", stderr);
        return 13;
    }
    if (strcmp(kind, "magisk") == 0 && argc == 3 && strcmp(argv[1], "-c") == 0)
        return run_apart(argv[2]);
    if (strcmp(kind, "aosp") == 0 && argc >= 3 && strcmp(argv[1], "0") == 0)
        execvp(argv[2], argv + 2);
    fputs("su: invalid usage\n", stderr);
    return 1;
}
