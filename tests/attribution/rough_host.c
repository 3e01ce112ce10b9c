/* Does what could trip a preloaded recorder, and exits with 0 if all went well. The argument names the case.
 * Each case allocates blocks of sizes of its own, which the tests look for in the recording. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int stop, meddling;

static void require(int condition)
{
    if (!condition)
        _exit(1);
}

static void *kept(void *block)
{
    static void *volatile last;
    require(block != NULL);
    return last = block;
}

static void churn(size_t size)
{
    free(kept(malloc(size)));
}

static void *churn_until_stopped(void *unused)
{
    for (int i = 0; !stop; i++)
        churn(i < 2000 ? 100000 : 64);
    return unused;
}

static void forks(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        require(!pthread_create(&threads[i], NULL, churn_until_stopped, NULL));
    for (int i = 0; i < 20; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            churn(200001);
            _exit(0);
        }
        require(waitpid(child, &status, 0) == child && status == 0);
    }
    stop = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void churn_at_exit(void *block)
{
    free(block);
    churn(300001);
}

static void *exit_with_work_left(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, kept(malloc(300000)));
    pthread_exit(NULL);
}

static void threads(void)
{
    pthread_key_t key;
    pthread_t all[50];
    require(!pthread_key_create(&key, churn_at_exit));
    for (int i = 0; i < 50; i++)
        require(!pthread_create(&all[i], NULL, exit_with_work_left, &key));
    for (int i = 0; i < 50; i++)
        pthread_join(all[i], NULL);
}

/* The unwinder calls one of the next two, and so allocates inside the recorder. */
static void meddle(void)
{
    if (meddling) {
        meddling++;
        churn(400000);
        churn(40);
    }
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *user)
{
    meddle();
    return ((__typeof__(&dl_iterate_phdr))dlsym(RTLD_NEXT, "dl_iterate_phdr"))(visit, user);
}

#ifdef DLFO_EH_SEGMENT_TYPE
int _dl_find_object(void *address, struct dl_find_object *found)
{
    meddle();
    return ((__typeof__(&_dl_find_object))dlsym(RTLD_NEXT, "_dl_find_object"))(address, found);
}
#endif

static void reentry(void)
{
    meddling = 1;
    churn(400001);
    require(meddling > 1);
    meddling = 0;
}

static void say_and_wait(const char *word)
{
    require(puts(word) >= 0 && !fflush(stdout) && getchar() == '\n');
}

static void flood(void)
{
    churn(100);
    say_and_wait("ready");
    for (int i = 0; i < 100000; i++)
        churn(100001);
    volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int faults = 0; faults < 30000; faults++)
        require(!madvise((void *)page, 4096, MADV_DONTNEED) && *page == 0);
    say_and_wait("done");
}

static void crash(void)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    kept(malloc(500001));
    raise(SIGKILL);
}

static void exec(void)
{
    kept(malloc(600001));
    execl("/proc/self/exe", "rough_host", "family", (char *)NULL);
    require(0);
}

static void family(void)
{
    void *block = NULL;
    volatile size_t too_much = (size_t)-1 / 2;
    errno = EDOM;
    free(kept(calloc(7, 100003)));
    free(kept(memalign(4096, 700002)));
    free(kept(aligned_alloc(64, 700032)));
    free(kept(valloc(700003)));
    require(!posix_memalign(&block, 256, 700004) && errno == EDOM);
    *(char *)block = 42;
    block = kept(realloc(block, 7000005));
    void *refused = realloc(block, too_much);
    require(!refused && errno == ENOMEM && *(char *)block == 42);
    free(block);
    block = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(!munmap(mremap(block, 1 << 20, 3 << 20, MREMAP_MAYMOVE), 3 << 20));
}

static void reserve(void)
{
    char *room = mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mmap(room, 5 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == room);
}

static void small(void)
{
    for (int i = 0; i < 2000000; i++)
        churn(200);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"forks", forks},   {"threads", threads}, {"reentry", reentry},
                 {"flood", flood},   {"crash", crash},     {"exec", exec},
                 {"family", family}, {"small", small},     {"reserve", reserve}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (!strcmp(argv[1], cases[i].name)) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
