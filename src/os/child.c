#include "os/child.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127
};

static int check_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return -errno;
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    return access(path, X_OK) ? -errno : 0;
}

int mtp_find_program(const char *name, char *path, size_t size)
{
    if (strchr(name, '/')) {
        mtp_copy(path, size, name);
        return check_runnable(name);
    }
    const char *dir = getenv("PATH");
    int rc = -ENOENT;
    for (dir = dir ? dir : "/usr/local/bin:/usr/bin:/bin:/system/bin"; *name; dir++) {
        int length = (int)strcspn(dir, ":");
        snprintf(path, size, "%.*s/%s", length ? length : 1, length ? dir : ".", name);
        int found = check_runnable(path);
        if (found == 0)
            return 0;
        if (found == -EACCES && access(path, F_OK) == 0)
            rc = found;
        dir += length;
        if (!*dir)
            break;
    }
    return rc;
}

static size_t count_strings(char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

static char **merge_environment(char *const *extra)
{
    size_t extra_count = extra ? count_strings(extra) : 0;
    size_t own_count = count_strings(environ);
    char **merged = calloc(extra_count + own_count + 1, sizeof *merged);
    if (!merged)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < own_count; i++) {
        bool replaced = false;
        for (size_t j = 0; j < extra_count; j++)
            replaced |= !strncmp(environ[i], extra[j], strcspn(extra[j], "=") + 1);
        if (!replaced)
            merged[count++] = environ[i];
    }
    for (size_t j = 0; j < extra_count; j++)
        merged[count++] = extra[j];
    return merged;
}

static bool redirect_streams(const int streams[3])
{
    for (int target = 0; target < 3; target++) {
        int fd = streams[target] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : streams[target];
        if (streams[target] != 0 && (fd < 0 || dup2(fd, target) < 0))
            return false;
    }
    return true;
}

static _Noreturn void run_child(const struct mtp_child_plan *plan, char **script_argv, char **env, int gate)
{
    const char *path = script_argv[1];
    char go;
    if (plan->traceable) {
        prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
        if (mtp_write_all(gate, "", 1)) /* or each would wait for the other */
            _exit(STATUS_NOT_RUN);
    }
    if (mtp_read(gate, &go, 1) != 1)
        _exit(STATUS_NOT_RUN);
    if (plan->own_group)
        setpgid(0, 0);
    if (plan->before_exec)
        plan->before_exec();
    if (redirect_streams(plan->streams)) {
        execve(path, plan->argv, env);
        /* A script with no #! line is the shell's; a binary for another machine is an error. */
        char magic[4] = "";
        if (errno == ENOEXEC && read(open(path, O_RDONLY | O_CLOEXEC), magic, sizeof magic) >= 0 &&
            memcmp(magic, "\177ELF", sizeof magic) != 0)
            execve(access("/bin/sh", X_OK) ? "/system/bin/sh" : "/bin/sh", script_argv, env);
    }
    int errnum = errno;
    mtp_write_all(gate, &errnum, sizeof errnum);
    _exit(STATUS_NOT_RUN);
}

static int fork_held(const struct mtp_child_plan *plan, char **script_argv, char **env,
                     struct mtp_child *child)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return -errno;
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_child(plan, script_argv, env, gate[1]);
    }
    int rc = pid < 0 ? -errno : 0;
    close(gate[1]);
    if (rc == 0 && plan->traceable)
        mtp_read(gate[0], &(char){0}, 1);
    if (rc)
        close(gate[0]);
    else
        *child = (struct mtp_child){.pid = pid, .gate = gate[0]};
    return rc;
}

int mtp_child_hold(const struct mtp_child_plan *plan, struct mtp_child *child)
{
    *child = (struct mtp_child){.gate = -1};
    char path[PATH_MAX];
    int rc = mtp_find_program(plan->argv[0], path, sizeof path);
    if (rc)
        return rc;
    /* Everything is allocated here, because the child of a threaded process may not. */
    size_t argc = count_strings(plan->argv);
    char **script_argv = calloc(argc + 2, sizeof *script_argv);
    char **env = merge_environment(plan->env);
    rc = -ENOMEM;
    if (script_argv && env) {
        memcpy(script_argv + 1, plan->argv, argc * sizeof *script_argv);
        script_argv[0] = "sh";
        script_argv[1] = path;
        rc = fork_held(plan, script_argv, env, child);
    }
    free(script_argv);
    free(env);
    return rc;
}

int mtp_child_release(struct mtp_child *child)
{
    int errnum = 0;
    ssize_t sent;
    do
        sent = send(child->gate, "", 1, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0)
        errnum = errno;
    else /* A successful exec closes the other end, and errnum stays 0. */
        mtp_read_fully(child->gate, &errnum, sizeof errnum);
    mtp_close(&child->gate);
    if (errnum)
        mtp_child_kill(child);
    return -errnum;
}

int mtp_child_start(const struct mtp_child_plan *plan, struct mtp_child *child)
{
    int rc = mtp_child_hold(plan, child);
    return rc ? rc : mtp_child_release(child);
}

int mtp_child_wait(struct mtp_child *child, bool block)
{
    if (child->pid <= 0)
        return -ECHILD;
    int status;
    pid_t pid;
    do
        pid = waitpid(child->pid, &status, block ? 0 : WNOHANG);
    while (pid < 0 && errno == EINTR);
    if (pid == 0)
        return -EAGAIN;
    child->pid = 0;
    if (pid < 0)
        return -errno;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void mtp_child_kill(struct mtp_child *child)
{
    if (child->pid <= 0)
        return;
    mtp_close(&child->gate);
    mtp_child_wait(child, kill(child->pid, SIGKILL) == 0);
}

bool mtp_process_is_running(pid_t id)
{
    char stat[1024];
    const char *name_end = mtp_read_text(stat, sizeof stat, "/proc/%d/stat", id) ? NULL : strrchr(stat, ')');
    if (!name_end || strlen(name_end) < 3 || name_end[2] != 'Z')
        return name_end || kill(id, 0) == 0 || errno != ESRCH;
    long threads = 1;
    sscanf(name_end, ") %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %9ld", &threads);
    return threads > 1;
}

int mtp_child_output(char *const *argv, char *output, size_t size)
{
    output[0] = '\0';
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -errno;
    struct mtp_child child;
    int rc =
        mtp_child_start(&(struct mtp_child_plan){.argv = argv, .streams = {-1, ends[1], ends[1]}}, &child);
    close(ends[1]);
    if (rc == 0) {
        ssize_t length = mtp_read_fully(ends[0], output, size - 1);
        output[MTP_MAX(length, 0)] = '\0';
        mtp_trim(output);
        char rest[256];
        while (mtp_read(ends[0], rest, sizeof rest) > 0) {
        }
    }
    close(ends[0]);
    return rc ? rc : mtp_child_wait(&child, true);
}
