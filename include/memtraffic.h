/* memtraffic: bytes that the CPU, GPU and NPU read from and write to memory.
 *
 * Functions that return int give 0 or a negative enum mtp_status, and mtp_last_error() then has the cause.
 * All are safe from any thread, and none from a signal handler.
 *
 * Structs start with their size and grow only at the end. Set `size` to sizeof the struct and zero the rest.
 * Strings in them belong to the session, and last until it is started again or closed. */
#ifndef MEMTRAFFIC_H
#define MEMTRAFFIC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MTP_VERSION "0.1.0"
#define MTP_API __attribute__((visibility("default")))

enum mtp_status {
    MTP_OK = 0,
    MTP_E_INVALID = -1, /* a bad argument */
    MTP_E_NO_MEMORY = -2,
    MTP_E_UNAVAILABLE = -3, /* no such hardware, or none that we can read */
    MTP_E_DENIED = -4,      /* it is there, but a permission or a setting blocks it */
    MTP_E_BUSY = -5,
    MTP_E_IO = -6,    /* the kernel or a driver failed, or gave a senseless reply */
    MTP_E_STATE = -7, /* not now: a second start, an end with no begin, a parent's session after fork */
    MTP_E_RANGE = -8, /* no item has that index */
    MTP_E_LIMIT = -9, /* past one of the limits below */
};

#define MTP_MAX_REGION_NAME 255 /* bytes */
#define MTP_MAX_REGION_DEPTH 64 /* open at once on one thread */
#define MTP_MAX_REGIONS 4096    /* distinct names */

/* How good a figure is, at the point where it was measured. */
enum mtp_quality {
    MTP_UNAVAILABLE = 0, /* there is no figure: ignore the number beside it */
    MTP_MEASURED = 1,
    MTP_ESTIMATED = 2,
    MTP_LOWER_BOUND = 3,
    MTP_UPPER_BOUND = 4,
    MTP_MODELLED = 5,
};

/* Every way in which a figure may be wrong, as bits. The highest names its quality. Judge a limit by these:
 * an estimate can also be too low. */
enum mtp_doubt {
    MTP_DOUBT_NONE = 0,
    MTP_DOUBT_HIGH = 1, /* it includes more than was asked for */
    MTP_DOUBT_LOW = 2,  /* some bytes were missed */
    MTP_DOUBT_ESTIMATED = 4,
    MTP_DOUBT_MODELLED = 8,
    MTP_DOUBT_UNKNOWN = 16, /* there is no figure */
};

MTP_API const char *mtp_version(void);
/* The word that JSON results use, such as "upper_bound". */
MTP_API const char *mtp_quality_name(uint32_t quality);
/* Why this thread's last failed call failed, with the remedy if one is known. */
MTP_API const char *mtp_last_error(void);

/* Sessions */

struct mtp_session;

enum mtp_session_flags {
    MTP_SYSTEM_WIDE = 1, /* count every process on the CPUs, not only the target */
    MTP_REQUIRE = 2,     /* fail unless every source or engine that is named works */
    MTP_UNLOCK = 4,      /* may turn on the Adreno perfcounter switch until the session is closed */
    MTP_USER_ONLY = 8,   /* the CPU leaves out kernel mode on purpose, and is no lower bound for that */
};

struct mtp_session_opts {
    size_t size;
    const char *sources; /* source names or engines, such as "cpu,gpu". NULL: all that work, or none if
                            `events` is set. "none": only regions' counts and times */
    const char *events;  /* raw counters, as for `memtraffic stat -e` */
    /* For a timeline: called every period_ns while the session runs, on a thread of the library's. It may
     * read the session, but not stop or close it. */
    void (*on_tick)(struct mtp_session *session, void *user);
    void *user;
    uint32_t flags;
    int32_t pid; /* 0: this process, with all its threads and its later children */
    uint64_t period_ns;
};

/* `opts` may be NULL. Fails if no source works, with the most telling reason. */
MTP_API int mtp_session_open(const struct mtp_session_opts *opts, struct mtp_session **session);
/* Starts a new window at zero. Sessions may overlap, and then share their counters. */
MTP_API int mtp_session_start(struct mtp_session *session);
MTP_API int mtp_session_stop(struct mtp_session *session);
/* Stops first if need be. No other thread may be using the session. NULL is ignored. */
MTP_API void mtp_session_close(struct mtp_session *session);

struct mtp_reading {
    size_t size;
    const char *name;   /* "cpu", "mali", ... */
    const char *engine; /* "cpu", "gpu", "npu" or "system" */
    const char *point;  /* where it is measured. Never add figures from different points */
    const char *scope;  /* "process" or "system" */
    const char *method;
    uint64_t duration_ns;
    uint64_t read_bytes, write_bytes, total_bytes;
    uint32_t read_quality, write_quality, total_quality; /* enum mtp_quality */
    uint32_t note_count;
    uint32_t read_doubts, write_doubts, total_doubts; /* enum mtp_doubt */
    uint32_t user_only;                               /* 1 if MTP_USER_ONLY applies to this source */
};

MTP_API size_t mtp_session_source_count(const struct mtp_session *session);
/* From the start until now, or until the stop. */
MTP_API uint64_t mtp_session_elapsed_ns(struct mtp_session *session);
/* Totals from the start until now, or until the stop. Before the first start every quality is
 * MTP_UNAVAILABLE. */
MTP_API int mtp_session_read(struct mtp_session *session, size_t source, struct mtp_reading *out);

struct mtp_note {
    size_t size;
    const char *code; /* a stable word, such as "multiplexed" */
    const char *text; /* while the session runs, only until this source is read again */
    uint32_t read_doubts, write_doubts, total_doubts; /* that it puts on the figure */
    uint32_t passing; /* 1 if it holds only for the regions and times that it fell in */
};

/* A note on the source's latest reading. */
MTP_API int mtp_session_note(struct mtp_session *session, size_t source, size_t note, struct mtp_note *out);

struct mtp_unavailable {
    size_t size;
    const char *name;
    const char *reason;
    const char *fix; /* "" if nothing would help */
    size_t matters;  /* 0 for hardware that nobody asked for and this device simply lacks */
};

/* The sources that were tried and do not work. MTP_E_RANGE ends the list. */
MTP_API int mtp_session_unavailable(const struct mtp_session *session, size_t index,
                                    struct mtp_unavailable *out);

struct mtp_event {
    size_t size;
    const char *name;
    const char *source;
    const char *cpus; /* a list such as "0-3"; "" for a GPU's counter */
    uint64_t count;   /* as counted, never scaled */
    uint64_t time_enabled_ns, time_running_ns;
    double value; /* a derived metric's value; otherwise the count, scaled if it was multiplexed */
    uint32_t quality;
    uint32_t derived; /* 1 if only `value` means anything */
    uint32_t doubts;
    uint32_t reserved;
};

/* The raw counters of mtp_session_opts.events. MTP_E_RANGE ends the list. */
MTP_API int mtp_session_event(struct mtp_session *session, size_t index, struct mtp_event *out);

/* Regions
 *
 * They report to `memtraffic stat` or `record` if that started the program, and to every running session of
 * this process. With neither, they return 0 at once. Calls pair up within a thread. */

MTP_API int mtp_region_begin(const char *name);
/* MTP_E_STATE if this thread has no such region open; nothing else is affected. */
MTP_API int mtp_region_end(const char *name);
/* Ends one frame or token, if this thread has one open, and begins the next, with a single reading.
 * mtp_region_end() closes the last. */
MTP_API int mtp_mark(const char *name);

/* Names `size` bytes of memory for `memtraffic report --by tensor`, until another name is given to them. */
MTP_API int mtp_name_range(const void *address, size_t size, const char *name);

/* Define MTP_DISABLE to compile the markers away; the program then needs no library. */
#ifdef MTP_MARK
/* memtraffic_markers.h has defined them. */
#elif defined(MTP_DISABLE)
#define MTP_REGION_BEGIN(name) ((void)sizeof(name))
#define MTP_REGION_END(name) ((void)sizeof(name))
#define MTP_MARK(name) ((void)sizeof(name))
#else
#define MTP_REGION_BEGIN(name) ((void)mtp_region_begin(name))
#define MTP_REGION_END(name) ((void)mtp_region_end(name))
#define MTP_MARK(name) ((void)mtp_mark(name))
#endif

/* Of one instance. The percentiles are by nearest rank, and exact for up to 4096 instances. */
struct mtp_statistics {
    uint64_t mean, median, p95, max;
};

struct mtp_region {
    size_t size;
    const char *name;
    uint64_t count, unfinished;
    uint64_t duration_ns; /* time that overlapping instances share counts once, as do its bytes */
    uint64_t read_bytes, write_bytes, total_bytes; /* sums over all instances */
    uint64_t median_bytes, p95_bytes, max_bytes;   /* of the instances' totals; percentiles are within 1% */
    uint32_t read_quality, write_quality, total_quality;
    uint32_t too_short; /* 1 if the median instance is too short for this source */
    /* Bytes of one token or frame; all 0 in a direction that is MTP_UNAVAILABLE. */
    struct mtp_statistics read_per_instance, write_per_instance, total_per_instance;
    struct mtp_statistics ns_per_instance;
    uint64_t read_cost_ns;   /* of reading the sources at one end, on average */
    double percentile_error; /* the most that a median or p95 of bytes is off, as a fraction */
    uint32_t read_doubts, write_doubts, total_doubts;
    uint32_t reserved;
};

/* One source's figures for a region, in order of first use. MTP_E_RANGE ends the list, or MTP_E_LIMIT if
 * names past MTP_MAX_REGIONS were left out. In a session with no sources, source 0 gives the counts and
 * times. */
MTP_API int mtp_session_region(struct mtp_session *session, size_t region, size_t source,
                               struct mtp_region *out);
/* The notes that this region adds to those of its source. MTP_E_RANGE ends the list. The text lasts only
 * until this thread's next call of this function. */
MTP_API int mtp_session_region_note(struct mtp_session *session, size_t region, size_t source, size_t note,
                                    struct mtp_note *out);
/* A raw event within a region's instances, by its index in mtp_session_event. */
MTP_API int mtp_session_region_event(struct mtp_session *session, size_t region, size_t event,
                                     struct mtp_event *out);

#ifdef __cplusplus
}

namespace memtraffic
{
/* A region that lasts as long as this object. The name must outlive it. */
class Region
{
public:
    explicit Region(const char *name) noexcept : name_(name)
    {
        MTP_REGION_BEGIN(name_);
    }
    ~Region()
    {
        MTP_REGION_END(name_);
    }
    Region(const Region &) = delete;
    Region &operator=(const Region &) = delete;

private:
    const char *name_;
};
} // namespace memtraffic
#endif

#endif
