/* A stand-in for Android's run-as, with the messages of AOSP's system/core/run-as. An app is a
 * folder in /data/data, owned by its user; it is debuggable if that holds a file "debuggable".
 * Other users' copies are in /data/user/N. */
#define _GNU_SOURCE 1
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int refuse(const char *reason, const char *name)
{
    fprintf(stderr, "run-as: %s: %s\n", reason, name);
    return 1;
}

int main(int argc, char **argv)
{
    struct stat home;

    if (argc < 3)
        return refuse("usage", "run-as <package-name> [--user <uid>] <command> [<args>]");
    int has_user = argc > 4 && strcmp(argv[2], "--user") == 0;
    char **command = argv + (has_user ? 4 : 2);
    if ((has_user ? chdir("/data/user") || chdir(argv[3]) : chdir("/data/data")) || chdir(argv[1]) ||
        stat(".", &home))
        return refuse("unknown package", argv[1]);
    if (stat("debuggable", &(struct stat){0}))
        return refuse("package not debuggable", argv[1]);
    if (setgid(home.st_gid) || setuid(home.st_uid))
        return refuse("could not become the user of", argv[1]);
    execvp(command[0], command);
    return refuse("exec failed for", command[0]);
}
