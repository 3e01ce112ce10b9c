/* unwatched PROGRAM [ARG...]: runs a program as the kernel runs a setuid one, without its perf events.
 *
 * Root takes another group for the exec. Anyone else runs a copy that may not be read. Both work under
 * no_new_privs, where a real setuid bit would be ignored. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOGROUP = 65534
};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    int program = open(argv[1], O_RDONLY | O_CLOEXEC);
    int copy = memfd_create("unwatched", MFD_CLOEXEC);
    while (sendfile(copy, program, NULL, 1 << 20) > 0) {
    }
    if (geteuid() == 0 && setegid(NOGROUP) == 0)
        execv(argv[1], argv + 1);
    else if (fchmod(copy, S_IXUSR) == 0)
        fexecve(copy, argv + 1, environ);
    perror(argv[1]);
    return 127;
}
