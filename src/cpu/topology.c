#include "cpu/topology.h"

#include "os/file.h"
#include "os/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPUINFO_LIMIT = 8 << 20,
    MIDR_ARCHITECTURE = 0xf << 16, /* the same on every core from Armv7 on, and not in /proc/cpuinfo */
};

static struct mtp_cluster *cluster_with_id(struct mtp_topology *topology, const char *id)
{
    for (size_t i = 0; i < topology->cluster_count; i++)
        if (!strcmp(topology->clusters[i].id, id))
            return &topology->clusters[i];
    if (topology->cluster_count == MTP_MAX_CLUSTERS)
        return NULL;
    struct mtp_cluster *cluster = &topology->clusters[topology->cluster_count++];
    mtp_copy(cluster->id, sizeof cluster->id, id);
    return cluster;
}

static void add_arm_cpu(struct mtp_topology *topology, int cpu, uint32_t midr)
{
    char id[16];
    snprintf(id, sizeof id, "0x%08x", (unsigned)midr);
    struct mtp_cluster *cluster = cluster_with_id(topology, id);
    if (!cluster)
        return;
    mtp_cpuset_add(&cluster->cpus, cpu);
    cluster->midr = midr;
    cluster->core = mtp_arm_core(midr);
    if (cluster->core->name)
        mtp_copy(cluster->name, sizeof cluster->name, cluster->core->name);
    else
        snprintf(cluster->name, sizeof cluster->name, "unlisted core 0x%02x/0x%03x", (unsigned)(midr >> 24),
                 (unsigned)(midr >> 4 & 0xfff));
}

/* What /proc/cpuinfo has said so far. */
struct cpuinfo {
    struct mtp_cpuset unnamed; /* listed since the last identity */
    uint32_t midr;
    char vendor[16];
    unsigned family, model;
};

/* Kernels before 3.19 list every CPU and then one identity, that of whichever CPU ran the reader. */
static void end_arm_identity(struct mtp_topology *topology, struct cpuinfo *info)
{
    bool shared = mtp_cpuset_count(&info->unnamed) > 1;
    MTP_EACH_CPU (cpu, &info->unnamed)
        if (!mtp_cluster_of(topology, cpu))
            add_arm_cpu(topology, cpu, info->midr | MIDR_ARCHITECTURE);
    for (size_t i = 0; shared && i < topology->cluster_count; i++) {
        struct mtp_cluster *cluster = &topology->clusters[i];
        if (cluster->midr == (info->midr | MIDR_ARCHITECTURE) && !cluster->uncertain) {
            cluster->uncertain = true;
            mtp_append(cluster->name, sizeof cluster->name, " (uncertain)");
        }
    }
    *info = (struct cpuinfo){0};
}

static void take_field(struct mtp_topology *topology, struct cpuinfo *info, const char *key, const char *text)
{
    uint64_t value;
    if (!strcmp(key, "vendor_id"))
        mtp_copy(info->vendor, sizeof info->vendor, text);
    if (!mtp_parse_u64(text, &value) || value > UINT16_MAX)
        return;
    if (!strcmp(key, "processor")) {
        mtp_cpuset_add(&info->unnamed, (int)value);
        mtp_cpuset_add(&topology->present, (int)value);
    } else if (!strcmp(key, "cpu family")) {
        info->family = (unsigned)value;
    } else if (!strcmp(key, "model")) {
        info->model = (unsigned)value;
    } else if (!strcmp(key, "CPU implementer")) {
        info->midr |= (uint32_t)(value & 0xff) << 24;
    } else if (!strcmp(key, "CPU variant")) {
        info->midr |= (uint32_t)(value & 0xf) << 20;
    } else if (!strcmp(key, "CPU part")) {
        info->midr |= (uint32_t)(value & 0xfff) << 4;
    } else if (!strcmp(key, "CPU revision")) {
        info->midr |= (uint32_t)(value & 0xf);
        end_arm_identity(topology, info);
    }
}

static void add_x86_cluster(struct mtp_topology *topology, const struct cpuinfo *info)
{
    struct mtp_cluster *cluster = &topology->clusters[topology->cluster_count++];
    cluster->cpus = topology->present;
    cluster->core = mtp_x86_core(info->vendor, info->family, info->model);
    snprintf(cluster->id, sizeof cluster->id, "%s-%u-%u", info->vendor, info->family, info->model);
    mtp_copy(cluster->name, sizeof cluster->name, cluster->core->name ? cluster->core->name : cluster->id);
}

void mtp_topology_parse(struct mtp_topology *topology, char *text)
{
    struct cpuinfo info = {0};
    memset(topology, 0, sizeof *topology);
    for (char *line; (line = mtp_next_item(&text, "\n"));) {
        char *colon = strchr(line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        take_field(topology, &info, mtp_trim(line), mtp_trim(colon + 1));
    }
    if (info.vendor[0] && topology->cluster_count == 0)
        add_x86_cluster(topology, &info);
}

/* On x86 the kernel may interrupt each CPU for its clock rate, so a whole /proc/cpuinfo is slow. */
static bool read_x86_identity(struct mtp_topology *topology)
{
    char head[512] = "";
    int fd = mtp_open(O_RDONLY, "/proc/cpuinfo");
    if (fd < 0)
        return false;
    mtp_read_fully(fd, head, sizeof head - 1);
    mtp_close(&fd);
    if (!strstr(head, "vendor_id"))
        return false;
    mtp_topology_parse(topology, head);
    return topology->cluster_count == 1 && !topology->clusters[0].midr;
}

static int read_cpuinfo(struct mtp_topology *topology, struct mtp_error *err)
{
    struct mtp_cpuset present = topology->present;
    bool listed = mtp_cpuset_count(&present) > 0;
    if (listed && read_x86_identity(topology)) {
        topology->present = topology->clusters[0].cpus = present;
        return 0;
    }
    char *text;
    int rc = mtp_read_file(&text, CPUINFO_LIMIT, "/proc/cpuinfo");
    if (rc)
        return mtp_fail_errno(err, rc, "cannot identify the CPUs from /proc/cpuinfo");
    mtp_topology_parse(topology, text);
    free(text);
    MTP_EACH_CPU (cpu, &present)
        mtp_cpuset_add(&topology->present, cpu);
    return 0;
}

static bool read_midr(int cpu, uint32_t *midr)
{
    uint64_t value;
    if (mtp_read_u64(&value, MTP_CPU_SYSFS "/cpu%d/regs/identification/midr_el1", cpu))
        return false;
    *midr = (uint32_t)value | MIDR_ARCHITECTURE;
    return true;
}

/* False if an online CPU has no MIDR file. */
static bool read_midrs(struct mtp_topology *topology)
{
    MTP_EACH_CPU (cpu, &topology->present) {
        uint32_t midr;
        uint64_t online;
        if (read_midr(cpu, &midr))
            add_arm_cpu(topology, cpu, midr);
        else if (mtp_read_u64(&online, MTP_CPU_SYSFS "/cpu%d/online", cpu) || online)
            return false;
    }
    return topology->cluster_count > 0;
}

/* Cores that share a clock are alike. Failing that, neighbours usually are. */
static struct mtp_cluster *likeliest_cluster(struct mtp_topology *topology, int cpu)
{
    struct mtp_cluster *nearest = &topology->clusters[0];
    int nearest_below = -1;
    for (size_t i = 0; i < topology->cluster_count; i++) {
        MTP_EACH_CPU (known, &topology->clusters[i].cpus) {
            char path[96];
            struct mtp_cpuset related;
            snprintf(path, sizeof path, MTP_CPU_SYSFS "/cpu%d/cpufreq/related_cpus", known);
            if (topology->cluster_count > 1 && !mtp_cpuset_read(&related, path) &&
                mtp_cpuset_has(&related, cpu))
                return &topology->clusters[i];
            if (known < cpu && known > nearest_below) {
                nearest_below = known;
                nearest = &topology->clusters[i];
            }
        }
    }
    return nearest;
}

static void add_unknown_cluster(struct mtp_topology *topology)
{
    struct mtp_cluster *cluster = cluster_with_id(topology, "unknown");
    cluster->cpus = topology->present;
    cluster->core = mtp_x86_core("", 0, 0);
    mtp_copy(cluster->name, sizeof cluster->name, "unknown core");
}

int mtp_topology_read(struct mtp_topology *topology, struct mtp_error *err)
{
    memset(topology, 0, sizeof *topology);
    if (mtp_cpuset_read(&topology->present, MTP_CPU_SYSFS "/present"))
        topology->present = (struct mtp_cpuset){0};
    int rc = read_midrs(topology) ? 0 : read_cpuinfo(topology, err);
    if (rc)
        return rc;
    if (mtp_cpuset_count(&topology->present) == 0)
        return mtp_fail(err, MTP_E_IO, "neither " MTP_CPU_SYSFS "/present nor /proc/cpuinfo lists a CPU");
    if (topology->cluster_count == 0)
        add_unknown_cluster(topology);
    MTP_EACH_CPU (cpu, &topology->present)
        if (!mtp_cluster_of(topology, cpu))
            mtp_cpuset_add(&likeliest_cluster(topology, cpu)->assumed, cpu);
    return 0;
}

int mtp_topology_select(const struct mtp_topology *topology, struct mtp_cpuset *cpus, struct mtp_error *err)
{
    if (mtp_cpuset_count(cpus) == 0)
        *cpus = topology->present;
    MTP_EACH_CPU (cpu, cpus)
        if (!mtp_cpuset_has(&topology->present, cpu))
            return mtp_fail(err, MTP_E_INVALID, "there is no CPU %d; this device has %s", cpu,
                            mtp_cpuset_list(&topology->present).text);
    return 0;
}

const struct mtp_cluster *mtp_cluster_of(const struct mtp_topology *topology, int cpu)
{
    for (size_t i = 0; i < topology->cluster_count; i++) {
        const struct mtp_cluster *cluster = &topology->clusters[i];
        if (mtp_cpuset_has(&cluster->cpus, cpu) || mtp_cpuset_has(&cluster->assumed, cpu))
            return cluster;
    }
    return NULL;
}

size_t mtp_cluster_index(const struct mtp_topology *topology, int cpu)
{
    return (size_t)(mtp_cluster_of(topology, cpu) - topology->clusters);
}

void mtp_name_clusters(const struct mtp_topology *topology, unsigned clusters, char *text, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < topology->cluster_count; i++)
        if (clusters >> i & 1)
            mtp_append(text, size, "%s%s (CPUs %s)",
                       !text[0]             ? ""
                       : clusters >> i == 1 ? " and "
                                            : ", ",
                       topology->clusters[i].name, mtp_cpuset_list(&topology->clusters[i].cpus).text);
}

bool mtp_cluster_confirms(const struct mtp_cluster *cluster, int cpu)
{
    uint32_t midr;
    return read_midr(cpu, &midr) && midr == cluster->midr;
}

uint64_t mtp_cache_bytes(int cpu, unsigned least_level, unsigned most_level)
{
    uint64_t largest = 0;
    uint64_t level;
    for (int i = 0; !mtp_read_u64(&level, MTP_CPU_SYSFS "/cpu%d/cache/index%d/level", cpu, i); i++) {
        char size[32];
        char *unit;
        if (level < least_level || level > most_level ||
            mtp_read_text(size, sizeof size, MTP_CPU_SYSFS "/cpu%d/cache/index%d/size", cpu, i))
            continue;
        uint64_t kib = strtoull(size, &unit, 10);
        if (*unit == 'K' && kib <= UINT32_MAX)
            largest = MTP_MAX(largest, kib << 10);
    }
    return largest;
}
