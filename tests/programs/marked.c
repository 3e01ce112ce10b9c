/* A marked program that follows a script: one step for each argument.
 *
 *   begin NAME, end NAME, mark NAME     a marker; a failure is printed as "STEP: CODE"
 *   play READ WRITE [CPU [NS]]          traffic on a simulated CPU
 *   gpu READ WRITE, npu READ WRITE      the same for the other engines
 *   grow BYTES                          adds this to the reads of every later play on this thread
 *   repeat N, thread, fork ... done     blocks; join waits for the threads and children so far
 *   sleep MS, stdin, print TEXT, exit N, abort, close (all descriptors but the first three)
 *   limit files|memory|size N           a soft and hard limit; for memory, N bytes above what is in use
 *   open N, shut N, untouched           opens up to N files; closes the last N; says how many are intact
 *   pipes                               puts an empty pipe in place of every descriptor from 3 to 1023
 *   cancel NAME                         cancels a thread while it marks NAME over and over
 *   session [SOURCES], stop             a session of its own; stop prints its regions */
#include "memtraffic.h"
#include "play.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct script {
    uint64_t growth;
    pthread_t threads[64];
    size_t thread_count;
};

static struct mtp_session *session;

static const char *operand(const char *step, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(step, word, length) != 0 || (step[length] && step[length] != ' '))
        return NULL;
    return step + length + (step[length] != '\0');
}

static bool opens_block(const char *step)
{
    return operand(step, "repeat") || operand(step, "thread") || operand(step, "fork");
}

static char **block_end(char **step)
{
    for (int depth = 1; depth > 0;) {
        step++;
        depth += opens_block(*step) - (operand(*step, "done") != NULL);
    }
    return step;
}

static void check(const char *step, int rc)
{
    if (rc)
        printf("%s: %d\n", step, rc);
}

static void print_regions(void)
{
    struct mtp_region region = {.size = sizeof region};
    for (size_t i = 0; mtp_session_region(session, i, 0, &region) == 0; i++)
        printf("%s count=%" PRIu64 " unfinished=%" PRIu64 " read=%" PRIu64 " median=%" PRIu64 " %s\n",
               region.name, region.count, region.unfinished, region.read_bytes, region.median_bytes,
               mtp_quality_name(region.read_quality));
}

static void play_step(const struct script *script, enum play_engine engine, const char *numbers)
{
    char *at;
    struct play_request traffic = {.engine = (uint16_t)engine};
    traffic.read_bytes = strtoull(numbers, &at, 10) + script->growth;
    traffic.write_bytes = strtoull(at, &at, 10);
    traffic.cpu = *at ? (int)strtol(at, &at, 10) : -1;
    traffic.duration_ns = strtoull(at, &at, 10);
    play(&traffic);
}

static void join(struct script *script)
{
    while (script->thread_count)
        pthread_join(script->threads[--script->thread_count], NULL);
}

static void set_limit(const char *words)
{
    rlim_t limit = strtoull(strchr(words, ' '), NULL, 10);
    char pages[32] = "";
    int statm = operand(words, "memory") ? open("/proc/self/statm", O_RDONLY) : -1;
    if (statm >= 0 && read(statm, pages, sizeof pages - 1) > 0)
        limit += strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
    setrlimit(statm >= 0                ? RLIMIT_AS
              : operand(words, "files") ? RLIMIT_NOFILE
                                        : RLIMIT_FSIZE,
              &(struct rlimit){limit, limit});
}

static void *mark_until_cancelled(void *name)
{
    for (;;) {
        mtp_mark(name);
        pthread_testcancel();
    }
    return NULL;
}

/* What a program may do to its descriptors, limits and threads. */
static bool run_rough_step(const char *step)
{
    static int files[2048];
    static int file_count;
    const char *text;
    if ((text = operand(step, "limit"))) {
        set_limit(text);
    } else if ((text = operand(step, "open"))) {
        for (long left = strtol(text, NULL, 10);
             left > 0 && (files[file_count] = open("/etc/passwd", O_RDONLY)) >= 0; left--)
            file_count++;
    } else if ((text = operand(step, "shut"))) {
        for (long left = strtol(text, NULL, 10); left > 0; left--)
            close(files[--file_count]);
    } else if (operand(step, "untouched")) {
        int intact = 0;
        for (int i = 0; i < file_count; i++)
            intact += lseek(files[i], 0, SEEK_CUR) == 0;
        printf("%d of %d intact\n", intact, file_count);
    } else if (operand(step, "pipes")) {
        int ends[2];
        for (int fd = pipe(ends) ? 1024 : 3; fd < 1024; fd++)
            if (fd != ends[1])
                dup2(ends[0], fd);
    } else if ((text = operand(step, "cancel"))) {
        pthread_t thread;
        pthread_create(&thread, NULL, mark_until_cancelled, (void *)text);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    } else {
        return false;
    }
    return true;
}

static void run_simple_step(struct script *script, const char *step)
{
    const char *text;
    if ((text = operand(step, "begin")))
        check(step, mtp_region_begin(text));
    else if ((text = operand(step, "end")))
        check(step, mtp_region_end(text));
    else if ((text = operand(step, "mark")))
        check(step, mtp_mark(text));
    else if ((text = operand(step, "play")))
        play_step(script, PLAY_CPU, text);
    else if ((text = operand(step, "gpu")))
        play_step(script, PLAY_GPU, text);
    else if ((text = operand(step, "npu")))
        play_step(script, PLAY_NPU, text);
    else if ((text = operand(step, "grow")))
        script->growth += strtoull(text, NULL, 10);
    else if ((text = operand(step, "sleep")))
        usleep((useconds_t)(strtod(text, NULL) * 1000));
    else if ((text = operand(step, "print")))
        puts(text);
    else if ((text = operand(step, "exit")))
        exit((int)strtol(text, NULL, 10));
    else if (operand(step, "close"))
        for (int fd = 3; fd < 1024; fd++)
            close(fd);
    else if (operand(step, "stdin"))
        getchar();
    else if ((text = operand(step, "session"))) {
        check(step, mtp_session_open(
                        &(struct mtp_session_opts){sizeof(struct mtp_session_opts), *text ? text : NULL},
                        &session));
        check(step, mtp_session_start(session));
    } else if (operand(step, "stop")) {
        check(step, mtp_session_stop(session));
        print_regions();
        mtp_session_close(session);
    } else if (operand(step, "join")) {
        join(script);
        while (wait(NULL) > 0) {
        }
    } else if (!run_rough_step(step))
        abort();
}

static void *run_thread(void *steps);

static void run_block(struct script *script, char **step)
{
    for (; *step && !operand(*step, "done"); step++) {
        const char *count = operand(*step, "repeat");
        for (long i = count ? strtol(count, NULL, 10) : 0; i > 0; i--)
            run_block(script, step + 1);
        if (operand(*step, "thread"))
            pthread_create(&script->threads[script->thread_count++], NULL, run_thread, step + 1);
        if (operand(*step, "fork") && fork() == 0) {
            run_thread(step + 1);
            exit(0);
        }
        if (opens_block(*step))
            step = block_end(step);
        else
            run_simple_step(script, *step);
    }
}

static void *run_thread(void *steps)
{
    struct script script = {0};
    run_block(&script, steps);
    join(&script);
    return NULL;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    run_thread(argv + (argc > 0));
    return 0;
}
