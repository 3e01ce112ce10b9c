#include "hooks/tracee.h"

#include "hooks/modules.h"
#include "os/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_mmap
#define SYS_mmap SYS_mmap2 /* of a 32-bit processor, where none of this runs */
#endif

enum {
    WORD = sizeof(long),
    AREA_BYTES = 64 << 10, /* whole pages of any size */
    LOWEST_ADDRESS = 1 << 20,
    MOST_TRIES = 3,
};

/* The kernel allocates to copy registers, and a thread whose registers we cannot set would run amiss. */
bool tracee_request(int request, pid_t tid, uintptr_t address, uintptr_t data)
{
    for (int tries = 1; ptrace(request, tid, (void *)address, (void *)data); tries++)
        if (errno != ENOMEM || tries == MOST_TRIES)
            return false;
    return true;
}

bool tracee_signal_mask(pid_t tid, int request, uint64_t *mask)
{
    return tracee_request(request, tid, sizeof *mask, (uintptr_t)mask);
}

uint64_t tracee_status(pid_t tid, const char *name, int base)
{
    char status[8192];
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const char *field =
            mtp_read_text(status, sizeof status, "/proc/%d/status", tid) ? NULL : strstr(status, name);
        if (field)
            return strtoull(field + strlen(name), NULL, base);
    }
    return 0;
}

int tracee_next_stop(pid_t tid, int flags)
{
    siginfo_t event = {0};
    while (waitid(P_PID, (id_t)tid, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL | flags) &&
           errno != ECHILD) {
    }
    return event.si_code == CLD_TRAPPED ? event.si_status : 0;
}

/* Whole words only, so that nothing past the end of a mapping is touched. */
static size_t transfer(pid_t tid, uint64_t address, unsigned char *bytes, size_t size, bool write)
{
    size_t done = 0;
    while (done < size) {
        size_t skipped = (size_t)((address + done) % WORD), part = MTP_MIN(WORD - skipped, size - done);
        void *at = (void *)(uintptr_t)(address + done - skipped);
        errno = 0;
        long word = ptrace(PTRACE_PEEKTEXT, tid, at, NULL);
        if (errno)
            break;
        if (write)
            memcpy((char *)&word + skipped, bytes + done, part);
        else
            memcpy(bytes + done, (char *)&word + skipped, part);
        if (write && !tracee_request(PTRACE_POKETEXT, tid, (uintptr_t)at, (uintptr_t)word))
            break;
        done += part;
    }
    return done;
}

size_t tracee_read(const struct thread *thread, uint64_t address, void *buffer, size_t size)
{
    int fd = thread->space->connection;
    ssize_t got = fd ? pread(fd, buffer, size, (off_t)address) : 0;
    return got > 0 ? (size_t)got : transfer(thread->tid, address, buffer, size, false);
}

bool tracee_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size)
{
    int fd = thread->space->connection;
    /* The file comes second, because only ptrace writes a whole word at once. */
    return transfer(thread->tid, address, (unsigned char *)bytes, size, true) == size ||
           (fd && pwrite(fd, bytes, size, (off_t)address) == (ssize_t)size);
}

bool tracee_set_breakpoint(const struct thread *thread, const struct site *site, bool on)
{
    if (!on)
        return tracee_write(thread, site->address, site->code, TRAP_BYTES);
    return machine_detour(&(struct detour){site->address}, site->code, site->address) &&
           tracee_write(thread, site->address, TRAP, TRAP_BYTES);
}

/* The vDSO has one near its start, and lies near the top. */
static uint64_t find_system_call(const struct thread *thread, const struct mappings *all)
{
    for (size_t i = all->count; i-- > 0;) {
        const struct mapping *mapping = &all->items[i];
        unsigned char code[256];
        for (uint64_t at = mapping->address; mapping->executable && at < mapping->address + mapping->size &&
                                             tracee_read(thread, at, code, sizeof code) == sizeof code;
             at += sizeof code)
            for (size_t j = 0; j + SYSTEM_CALL_BYTES <= sizeof code; j += TRAP_BYTES)
                if (!memcmp(code + j, SYSTEM_CALL, SYSTEM_CALL_BYTES))
                    return at + j;
    }
    return 0;
}

void tracee_open_memory(const struct thread *thread)
{
    struct space *space = thread->space;
    int fd = mtp_open(O_RDWR, "/proc/%d/mem", thread->tid);
    space->connection = MTP_MAX(fd, 0);
    /* Now, since the mappings of an undumpable process cannot be listed. */
    for (int tries = 0; !space->system_call && tries < MOST_TRIES; tries++) {
        struct mappings all = mappings_read(thread->tid);
        space->system_call = find_system_call(thread, &all);
        mappings_free(&all);
    }
}

bool tracee_run_to(pid_t tid, int signal_number, int wanted)
{
    while (tracee_request(PTRACE_SYSCALL, tid, 0, (uintptr_t)signal_number)) {
        int status = tracee_next_stop(tid, 0), event = status >> 8;
        if (status == wanted || !status || (event && event != PTRACE_EVENT_STOP))
            return status == wanted;
        signal_number = event ? 0 : status;
    }
    return false;
}

uint64_t tracee_system_call(const struct thread *thread, long number, const uint64_t arguments[6])
{
    pid_t tid = thread->tid;
    struct registers saved, registers;
    uint64_t mask, everything = UINT64_MAX, all_but_trap = ~(UINT64_C(1) << (SIGTRAP - 1));
    if (!thread->space->system_call || !registers_get(tid, &saved) ||
        !tracee_signal_mask(tid, PTRACE_GETSIGMASK, &mask))
        return UINT64_MAX;
    registers = saved;
    registers_prepare_system_call(&registers, thread->space->system_call, number, arguments);
    bool made = tracee_signal_mask(tid, PTRACE_SETSIGMASK, &everything) && registers_set(tid, &registers) &&
                tracee_run_to(tid, 0, SYSTEM_CALL_STOP) && tracee_run_to(tid, 0, SYSTEM_CALL_STOP) &&
                registers_get(tid, &registers);
    if (made && thread->trap_info && tracee_signal_mask(tid, PTRACE_SETSIGMASK, &all_but_trap) &&
        tracee_run_to(tid, SIGTRAP, SIGTRAP))
        tracee_request(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)thread->trap_info);
    registers_set(tid, &saved);
    tracee_signal_mask(tid, PTRACE_SETSIGMASK, &mask);
    /* So that it takes up a call that was interrupted, or joins its stopped process again. */
    tracee_request(PTRACE_INTERRUPT, tid, 0, 0);
    return made ? registers.values[REGISTER_RESULT] : UINT64_MAX;
}

static bool is_near(uint64_t a, uint64_t b)
{
    return MTP_MAX(a, b) - MTP_MIN(a, b) < DETOUR_REACH;
}

/* Below is better: what lies above a program is its heap's room to grow. 0 leaves the choice to the kernel.
 */
static uint64_t find_gap_near(const struct mappings *all, uint64_t address)
{
    uint64_t below = 0, above = 0, gap = LOWEST_ADDRESS;
    for (const struct mapping *next = all->items; next < all->items + all->count && !above; next++) {
        if (next->address >= gap + AREA_BYTES && next->address <= address)
            below = next->address - AREA_BYTES;
        else if (next->address >= gap + AREA_BYTES)
            above = gap;
        gap = MTP_MAX(gap, next->address + next->size);
    }
    return below && is_near(below, address) ? below : is_near(above, address) ? above : 0;
}

/* The area is never unmapped, since a thread may be in it when we leave. */
static struct detour_area *map_area(const struct thread *thread, uint64_t near)
{
    struct mappings all = mappings_read(thread->tid);
    const uint64_t arguments[6] = {find_gap_near(&all, near), AREA_BYTES, PROT_READ | PROT_EXEC,
                                   MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX};
    uint64_t start = tracee_system_call(thread, SYS_mmap, arguments);
    mappings_free(&all);
    return (int64_t)start < 0
               ? NULL
               : space_add_area(thread->space, (struct detour_area){start, start + AREA_BYTES});
}

static bool place_detour(const struct thread *thread, struct site *site, struct detour_area *area)
{
    struct detour detour = {area->next};
    if (area->next == area->end || !machine_detour(&detour, site->code, site->address) ||
        !tracee_write(thread, detour.address, detour.code, detour.size))
        return false;
    site->detour = detour.address;
    area->next += DETOUR_BYTES;
    return true;
}

bool tracee_make_detour(const struct thread *thread, struct site *site)
{
    for (size_t i = 0; i < thread->space->area_count; i++)
        if (place_detour(thread, site, &thread->space->areas[i]))
            return true;
    /* Another thread may take the gap first. */
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct detour_area *area = map_area(thread, site->address);
        if (!area || place_detour(thread, site, area))
            return area != NULL;
    }
    return false;
}

static uint64_t find_exec_path(pid_t tid)
{
    Elf64_auxv_t entry = {0};
    int fd = mtp_open(O_RDONLY, "/proc/%d/auxv", tid);
    while (entry.a_type != AT_EXECFN && mtp_read(fd, &entry, sizeof entry) == sizeof entry) {
    }
    mtp_close(&fd);
    return entry.a_type == AT_EXECFN ? entry.a_un.a_val : 0;
}

void tracee_repeat_exec(const struct thread *thread)
{
    struct registers registers;
    uint64_t at = thread->space->system_call, path = find_exec_path(thread->tid), count;
    if (!at || !path || !tracee_run_to(thread->tid, 0, SYSTEM_CALL_STOP) ||
        !registers_get(thread->tid, &registers))
        return;
    /* A new stack holds the number of arguments, the arguments and the environment. */
    uint64_t stack = registers.values[REGISTER_STACK];
    if (tracee_read(thread, stack, &count, sizeof count) != sizeof count)
        return;
    registers_prepare_system_call(&registers, at, SYS_execve,
                                  (uint64_t[6]){path, stack + 8, stack + 8 * (count + 2)});
    registers_set(thread->tid, &registers);
}
