#include "hooks/tracee.h"

#include "hooks/modules.h"
#include "os/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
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
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
};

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
        if (write && ptrace(PTRACE_POKETEXT, tid, at, (void *)word))
            break;
        done += part;
    }
    return done;
}

void tracee_open_memory(const struct thread *thread)
{
    int fd = mtp_open(O_RDWR, "/proc/%d/mem", thread->tid);
    thread->space->connection = MTP_MAX(fd, 0);
}

size_t tracee_read(const struct thread *thread, uint64_t address, void *buffer, size_t size)
{
    int fd = thread->space->connection;
    ssize_t got = fd ? pread(fd, buffer, size, (off_t)address) : 0;
    return got > 0 ? (size_t)got : transfer(thread->tid, address, buffer, size, false);
}

static bool write_code(const struct thread *thread, uint64_t address, const void *code, size_t size)
{
    int fd = thread->space->connection;
    /* The file comes second, because only ptrace writes a whole word at once. */
    return transfer(thread->tid, address, (unsigned char *)code, size, true) == size ||
           (fd && pwrite(fd, code, size, (off_t)address) == (ssize_t)size);
}

bool tracee_set_breakpoint(const struct thread *thread, const struct site *site, bool on)
{
    if (!on)
        return write_code(thread, site->address, site->code, TRAP_BYTES);
    return machine_detour(&(struct detour){site->address}, site->code, site->address) &&
           write_code(thread, site->address, TRAP, TRAP_BYTES);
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

/* False if the thread is ending, which is left for the main loop to find. Only SIGSTOP can come between. */
static bool run_to_system_call_stop(pid_t tid, bool *was_stopped)
{
    for (long number = 0; ptrace(PTRACE_SYSCALL, tid, NULL, (void *)number) == 0;) {
        siginfo_t event = {0};
        while (waitid(P_PID, (id_t)tid, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL) && errno == EINTR) {
        }
        if (event.si_code != CLD_TRAPPED)
            return false;
        int kind = event.si_status >> 8;
        if (event.si_status == SYSTEM_CALL_STOP)
            return true;
        if (kind && kind != PTRACE_EVENT_STOP)
            return false;
        *was_stopped = true;
        number = kind ? 0 : event.si_status;
    }
    return false;
}

static uint64_t make_system_call(const struct thread *thread, const struct registers *saved, uint64_t at,
                                 long number, const uint64_t arguments[6])
{
    struct registers registers = *saved;
    uint64_t mask, everything = UINT64_MAX;
    bool was_stopped = false;
    registers_prepare_system_call(&registers, at, number, arguments);
    if (!at || ptrace(PTRACE_GETSIGMASK, thread->tid, (void *)sizeof mask, &mask))
        return UINT64_MAX;
    bool made = ptrace(PTRACE_SETSIGMASK, thread->tid, (void *)sizeof mask, &everything) == 0 &&
                registers_set(thread->tid, &registers) &&
                run_to_system_call_stop(thread->tid, &was_stopped) &&
                run_to_system_call_stop(thread->tid, &was_stopped) && registers_get(thread->tid, &registers);
    registers_set(thread->tid, saved);
    ptrace(PTRACE_SETSIGMASK, thread->tid, (void *)sizeof mask, &mask);
    if (was_stopped) /* so that it joins the rest of its process again */
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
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
static struct detour_area *map_area(const struct thread *thread, const struct registers *registers,
                                    uint64_t near)
{
    struct space *space = thread->space;
    struct detour_area *areas = mtp_grow(space->areas, space->area_count, sizeof *areas);
    if (!areas)
        return NULL;
    space->areas = areas;
    struct mappings all = mappings_read(thread->tid);
    const uint64_t arguments[6] = {find_gap_near(&all, near), AREA_BYTES, PROT_READ | PROT_EXEC,
                                   MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX};
    uint64_t start = make_system_call(thread, registers, find_system_call(thread, &all), SYS_mmap, arguments);
    mappings_free(&all);
    if ((int64_t)start < 0)
        return NULL;
    areas[space->area_count] = (struct detour_area){start, start + AREA_BYTES};
    return &areas[space->area_count++];
}

static bool place_detour(const struct thread *thread, struct site *site, struct detour_area *area)
{
    struct detour detour = {area->next};
    if (area->next == area->end || !machine_detour(&detour, site->code, site->address) ||
        !write_code(thread, detour.address, detour.code, detour.size))
        return false;
    site->detour = detour.address;
    area->next += DETOUR_BYTES;
    return true;
}

bool tracee_make_detour(const struct thread *thread, const struct registers *registers, struct site *site)
{
    for (size_t i = 0; i < thread->space->area_count; i++)
        if (place_detour(thread, site, &thread->space->areas[i]))
            return true;
    /* Another thread may take the gap first. */
    for (int tries = 0; tries < 3; tries++) {
        struct detour_area *area = map_area(thread, registers, site->address);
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
    struct mappings all = mappings_read(thread->tid);
    uint64_t at = find_system_call(thread, &all), path = find_exec_path(thread->tid), count;
    mappings_free(&all);
    if (!at || !path || !run_to_system_call_stop(thread->tid, &(bool){false}) ||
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
