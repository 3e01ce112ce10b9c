#include "cli/calibrate_system.h"

#include "cli/signals.h"
#include "cli/system_streams.h"
#include "cpu/calibration.h"
#include "os/child.h"
#include "os/size.h"
#include "os/text.h"
#include "output/table.h"
#include "output/terminal.h"
#include "sources/units.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

/* Shares of a stream. A cache is seen to hold an array if one row counts so much of it, and another under a
 * third of that. */
#define LEAST_SHARE_OF_HITS 0.25
#define BEHIND_CACHE_BELOW (1.0 / 3)
#define WRITES_AGREE_WITHIN 0.25

struct settling {
    struct streams streams;
    struct mtp_units units;
    bool found_any;
};

static bool is_system(const struct stream_row *row)
{
    return !strcmp(row->row->engine, "system");
}

/* Of a small array, against the same row's count of a large one, so that its unit does not matter. */
static double share_seen(const struct stream_row *row, int stream)
{
    double large = row->ratios[STREAM_READ], small = row->ratios[stream];
    return large > 0 && small >= 0 && !row->drowned ? small / large : -1;
}

/* Whether `front` counts reads that `back` does not. A core's own bus is no witness: the CPUs' caches follow
 * it. */
static bool has_cache_between(const struct stream_row *front, const struct stream_row *back)
{
    if (!is_system(back) || !strcmp(back->row->point, "cluster_exit") ||
        !(is_system(front) || !strcmp(front->row->point, "cluster_exit")))
        return false;
    for (int stream = STREAM_FIRST_SMALL; stream < STREAMS; stream++) {
        double ahead = share_seen(front, stream), behind = share_seen(back, stream);
        if (ahead >= LEAST_SHARE_OF_HITS && behind >= 0 && behind < ahead * BEHIND_CACHE_BELOW)
            return true;
    }
    return false;
}

enum place {
    PLACE_UNKNOWN,
    PLACE_BEFORE_CACHE,
    PLACE_BEHIND_CACHE,
};

static enum place find_place(const struct streams *streams, const struct stream_row *row)
{
    enum place place = PLACE_UNKNOWN;
    for (const struct stream_row *other = streams->rows; other < streams->rows + streams->row_count;
         other++) {
        if (has_cache_between(row, other))
            return PLACE_BEFORE_CACHE;
        if (has_cache_between(other, row))
            place = PLACE_BEHIND_CACHE;
    }
    return place;
}

/* Prints the verdict on a row that counted `ratio` times the truth, and returns what is to be saved, or NULL.
 * Only a guess gives way to a unit that is no power of two times the built-in one. */
static struct mtp_saved_unit *settle_unit(struct settling *run, const struct mtp_row *row, double ratio,
                                          bool any_unit)
{
    double measured = ratio > 0 ? row->unit.bytes / ratio : 0;
    double usual = mtp_usual_unit(measured, row->unit.built_in_bytes);
    double bytes = usual ? usual : any_unit ? measured : 0;
    struct mtp_saved_unit *unit = NULL;
    if (bytes >= MTP_LEAST_UNIT && bytes <= MTP_MOST_UNIT)
        unit = mtp_units_place(&run->units, row->unit.key);
    if (!unit) {
        printf("  %s: not settled, because it counted %.2f times the bytes, which fits no unit\n", row->name,
               ratio);
        return NULL;
    }
    printf("  %s: %s B a count (%.2f measured)", row->name, mtp_width_label(bytes).text, measured);
    if (bytes == row->unit.bytes)
        puts(", as in use");
    else
        printf(". MISMATCH: figures with the %s B in use are %.2f times the truth\n",
               mtp_width_label(row->unit.bytes).text, row->unit.bytes / bytes);
    unit->bytes = bytes;
    run->found_any = true;
    return unit;
}

static const char *find_flaw(const struct stream_row *row)
{
    double read = row->ratios[STREAM_READ], written = row->ratios[STREAM_WRITE];
    if (read < 0)
        return "it gave no whole figure";
    if (row->drowned)
        return "the rest of the device is too busy; stop other work and turn the screen off";
    bool agree = written > read * (1 - WRITES_AGREE_WITHIN) && written < read * (1 + WRITES_AGREE_WITHIN);
    return agree || !mtp_is_known(row->figure->doubts[MTP_WRITE])
               ? NULL
               : "it does not count reads and writes alike";
}

static void print_notes(const struct mtp_figure *figure)
{
    for (size_t i = 0; i < figure->note_count; i++)
        if (figure->notes[i].code != MTP_NOTE_WIDTH_GUESSED)
            print_safely(stdout, "    - %s\n", figure->notes[i].text);
}

static void judge_row(struct settling *run, const struct stream_row *measured)
{
    const struct mtp_row *row = measured->row;
    const char *flaw = find_flaw(measured);
    if (flaw) {
        printf("  %s: not settled, because %s\n", row->name, flaw);
        print_notes(measured->figure);
        return;
    }
    struct mtp_saved_unit *unit =
        row->unit.key ? settle_unit(run, row, measured->ratios[STREAM_READ], row->unit.guessed) : NULL;
    enum place place = find_place(&run->streams, measured);
    if (unit && place != PLACE_UNKNOWN)
        unit->behind_cache = place == PLACE_BEHIND_CACHE;
    if (place != PLACE_UNKNOWN)
        printf("  %s: it %s\n", row->name,
               place == PLACE_BEHIND_CACHE ? "does not see hits in the system cache, so it faces DRAM"
                                           : "sees hits in the system cache");
    else if (strcmp(row->point, "dram") != 0)
        printf("  %s: whether it sees hits in a system cache could not be told\n", row->name);
}

static void print_ratios(const struct streams *streams)
{
    struct table table = {.alignment = "llrrrrrr"};
    table_cells(&table, "source|point|read|counted|ratio|written|counted|ratio");
    for (const struct stream_row *row = streams->rows; row < streams->rows + streams->row_count; row++) {
        if (!is_system(row) && strcmp(row->row->engine, "cpu") != 0)
            continue;
        table_cell(&table, "%s", row->row->name);
        table_cell(&table, "%s", row->row->point);
        for (int stream = STREAM_READ; stream <= STREAM_WRITE; stream++) {
            double ratio = row->ratios[stream];
            table_cell(&table, "%s", mtp_size_label(streams->bytes[stream]).text);
            table_cell(&table, "%s",
                       ratio < 0 ? "n/a"
                                 : mtp_size_label((uint64_t)(ratio * (double)streams->bytes[stream])).text);
            table_cell(&table, ratio < 0 ? "-" : "%.2f", ratio);
        }
    }
    puts("\nThe whole system, less what it moves when idle");
    table_print(&table, stdout);
}

/* Two counters that know nothing of each other: the best evidence of accuracy that a device can give. */
static void compare_cpu_with_dram(const struct streams *streams)
{
    const struct stream_row *cpu = streams->rows;
    for (const struct stream_row *row = streams->rows; row < streams->rows + streams->row_count; row++) {
        if (!strcmp(cpu->row->name, "cpu") && cpu->ratios[STREAM_READ] > 0 && is_system(row) &&
            !strcmp(row->row->point, "dram") && !find_flaw(row) && row->ratios[STREAM_READ] > 0)
            printf("  cpu read %.2f times what %s did, with the units in use\n",
                   cpu->ratios[STREAM_READ] / row->ratios[STREAM_READ], row->row->name);
    }
}

static int open_session(const char *sources, struct mtp_session **session)
{
    struct mtp_error err;
    struct mtp_session_config config = {
        .request.target = MTP_TARGET_SELF, .sources = sources, .allow_empty = true};
    return mtp_session_create(&config, session, &err) ? complain_of(&err) : 0;
}

static int begin(struct settling *run, const char *sources, bool saving)
{
    struct mtp_error err;
    signals_install();
    if (mtp_units_load(&run->units, &err) && !saving)
        complain(0, "%s", err.reason);
    int status = open_session(sources, &run->streams.system);
    const struct mtp_absent_source *absent;
    for (size_t i = 0; status == 0 && (absent = mtp_session_absent(run->streams.system, i)); i++)
        if (absent->why.code != MTP_E_UNAVAILABLE)
            print_safely(stdout, "%s is left out: %s%s%s\n", absent->name, absent->why.reason,
                         absent->why.fix[0] ? "; " : "", absent->why.fix);
    return status;
}

static int finish(struct settling *run, int status, bool saving)
{
    struct mtp_error err;
    char path[PATH_MAX];
    mtp_session_close(run->streams.cpu);
    mtp_session_close(run->streams.system);
    if (status || !saving || !run->found_any)
        return status;
    if (mtp_units_save(&run->units, &err))
        return complain_of(&err);
    mtp_units_path(path, sizeof path);
    print_safely(stdout, "Saved in %s\n", path);
    return 0;
}

int calibrate_system(const struct mtp_topology *topology, bool saving)
{
    struct settling run = {0};
    struct streams *streams = &run.streams;
    char sources[256] = "system";
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++)
        if (!strcmp((*ops)->engine, "system") && !((*ops)->flags & MTP_SOURCE_CONTEXT))
            mtp_append(sources, sizeof sources, ",%s", (*ops)->name);
    int status = begin(&run, sources, saving);
    if (status || mtp_session_source_count(streams->system) == 0 ||
        (status = open_session("cpu", &streams->cpu)))
        return finish(&run, status, saving);
    streams_add_rows(streams, streams->cpu);
    streams_add_rows(streams, streams->system);
    if ((status = streams_run(streams, topology)) == 0) {
        print_ratios(streams);
        compare_cpu_with_dram(streams);
        for (const struct stream_row *row = streams->rows; row < streams->rows + streams->row_count; row++)
            if (is_system(row))
                judge_row(&run, row);
        putchar('\n');
    }
    return finish(&run, status, saving);
}

static int run_command(struct mtp_session *session, char *const *command)
{
    struct mtp_child child = {0};
    struct mtp_error err;
    if (mtp_session_begin(session, &err))
        return complain_of(&err);
    int rc =
        mtp_child_start(&(struct mtp_child_plan){.argv = command, .before_exec = signals_restore}, &child);
    while (rc == 0 && (rc = mtp_child_wait(&child, false)) == -EAGAIN) {
        signals_wait(NULL, 0, UINT64_MAX);
        int stop = signals_take_stop().number;
        rc = stop ? 128 + stop : 0;
    }
    mtp_child_kill(&child);
    mtp_session_end(session);
    if (rc < 0)
        return complain(EXIT_OUR_FAULT, "cannot run %s: %s", command[0], strerror(-rc));
    return rc ? complain(rc, "the command ended with status %d, so nothing is concluded from it", rc) : 0;
}

/* Lost counts would make a unit seem larger than it is. Which cores to run on is the user's choice, and under
 * 32 bits of bytes cannot wrap unseen. */
static bool lost_counts(const struct mtp_figure *figure, uint64_t bytes)
{
    for (const struct mtp_figure_note *note = figure->notes; note < figure->notes + figure->note_count;
         note++)
        if ((note->doubts[MTP_READ] & MTP_DOUBT_LOW) && note->code != MTP_NOTE_CORES_MISSING &&
            (note->code != MTP_NOTE_WRAP_MISSED || bytes > UINT32_MAX))
            return true;
    return false;
}

int calibrate_npu(char *const *command, uint64_t bytes, bool saving)
{
    struct settling run = {0};
    const struct stream_row *npu = NULL;
    int status = begin(&run, "npu", saving);
    if (status)
        return status;
    streams_add_rows(&run.streams, run.streams.system);
    for (size_t i = 0; i < run.streams.row_count; i++)
        if (run.streams.rows[i].row->unit.key)
            npu = &run.streams.rows[i];
    if (!npu)
        status = complain(EXIT_OUR_FAULT,
                          "there is no NPU counter here whose unit is in doubt; see 'memtraffic doctor'");
    else if ((status = run_command(run.streams.system, command)) == 0) {
        uint64_t counted = npu->figure->bytes[MTP_READ];
        printf("The NPU should have read %s, and counted %s\n", mtp_size_label(bytes).text,
               mtp_size_label(counted).text);
        print_notes(npu->figure);
        if (counted && lost_counts(npu->figure, bytes))
            status = complain(EXIT_OUR_FAULT, "counts were lost, so nothing is concluded from them");
        else if (!settle_unit(&run, npu->row, (double)counted / (double)bytes, false))
            status = EXIT_OUR_FAULT;
    }
    return finish(&run, status, saving);
}
