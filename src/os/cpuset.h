/* Sets of CPUs, and the kernel's list syntax for them. */
#ifndef MTP_OS_CPUSET_H
#define MTP_OS_CPUSET_H

#include "os/base.h"

#define MTP_MAX_CPUS 1024

struct mtp_cpuset {
    uint64_t words[MTP_MAX_CPUS / 64];
};

struct mtp_cpu_list {
    char text[256];
};

// NOLINTBEGIN(bugprone-macro-parentheses): `cpu` is being declared
#define MTP_EACH_CPU(cpu, set)                                                                               \
    for (int cpu = mtp_cpuset_next(set, 0); (cpu) >= 0; (cpu) = mtp_cpuset_next(set, (cpu) + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* A CPU outside 0 to MTP_MAX_CPUS - 1 is in no set. */
void mtp_cpuset_add(struct mtp_cpuset *set, int cpu);
void mtp_cpuset_remove(struct mtp_cpuset *set, int cpu);
bool mtp_cpuset_has(const struct mtp_cpuset *set, int cpu);
/* The first member from `cpu` on, or -1. */
int mtp_cpuset_next(const struct mtp_cpuset *set, int cpu);
size_t mtp_cpuset_count(const struct mtp_cpuset *set);
/* "0-3,8", with or without spaces. Empty text is the empty set. */
bool mtp_cpuset_parse(const char *text, struct mtp_cpuset *set);
/* A sysfs file that holds a list. 0 or negative errno. */
int mtp_cpuset_read(struct mtp_cpuset *set, const char *path);
/* Use as mtp_cpuset_list(set).text within one expression. */
struct mtp_cpu_list mtp_cpuset_list(const struct mtp_cpuset *set);

#endif
