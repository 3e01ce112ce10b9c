#include "os/cpuset.h"

#include "os/file.h"
#include "os/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void mtp_cpuset_add(struct mtp_cpuset *set, int cpu)
{
    if (cpu >= 0 && cpu < MTP_MAX_CPUS)
        set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

void mtp_cpuset_remove(struct mtp_cpuset *set, int cpu)
{
    if (mtp_cpuset_has(set, cpu))
        set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

bool mtp_cpuset_has(const struct mtp_cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < MTP_MAX_CPUS && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

int mtp_cpuset_next(const struct mtp_cpuset *set, int cpu)
{
    for (; cpu < MTP_MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

size_t mtp_cpuset_count(const struct mtp_cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < MTP_COUNT(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

/* -1 unless a CPU's number comes next. */
static int parse_cpu(const char **at)
{
    *at += strspn(*at, " \t");
    if (!isdigit((unsigned char)**at))
        return -1;
    char *end;
    unsigned long cpu = strtoul(*at, &end, 10);
    *at = end + strspn(end, " \t");
    return cpu < MTP_MAX_CPUS ? (int)cpu : -1;
}

bool mtp_cpuset_parse(const char *text, struct mtp_cpuset *set)
{
    *set = (struct mtp_cpuset){0};
    while (*(text += strspn(text, ", \t\r\n"))) {
        int first = parse_cpu(&text);
        int last = first;
        if (first >= 0 && *text == '-') {
            text++;
            last = parse_cpu(&text);
        }
        if (first < 0 || last < first)
            return false;
        for (int cpu = first; cpu <= last; cpu++)
            mtp_cpuset_add(set, cpu);
    }
    return true;
}

int mtp_cpuset_read(struct mtp_cpuset *set, const char *path)
{
    char text[4096];
    int rc = mtp_read_text(text, sizeof text, "%s", path);
    return mtp_cpuset_parse(text, set) ? rc : -EINVAL;
}

struct mtp_cpu_list mtp_cpuset_list(const struct mtp_cpuset *set)
{
    struct mtp_cpu_list list = {""};
    MTP_EACH_CPU (cpu, set) {
        if (!mtp_cpuset_has(set, cpu - 1))
            mtp_append(list.text, sizeof list.text, "%s%d", list.text[0] ? "," : "", cpu);
        else if (!mtp_cpuset_has(set, cpu + 1))
            mtp_append(list.text, sizeof list.text, "-%d", cpu);
    }
    return list;
}
