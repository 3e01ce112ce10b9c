/* A stand-in for Android's run-as, with the messages of AOSP's system/core/run-as. An app is a
 * folder in /data/data, owned by its user; it is debuggable if that holds a file "debuggable". */
#define _GNU_SOURCE 1
#include <stdio.h>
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
        return refuse("usage", "run-as <package-name> <command> [<args>]");
    if (chdir("/data/data") || chdir(argv[1]) || stat(".", &home))
        return refuse("unknown package", argv[1]);
    if (stat("debuggable", &(struct stat){0}))
        return refuse("package not debuggable", argv[1]);
    if (setgid(home.st_gid) || setuid(home.st_uid))
        return refuse("could not become the user of", argv[1]);
    execvp(argv[2], argv + 2);
    return refuse("exec failed for", argv[2]);
}
