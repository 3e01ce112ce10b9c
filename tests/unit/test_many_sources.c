/* A session is as large as what is open. This registry keeps the real one out of the link. */
#include "sources/source.h"
#include "unit.h"

enum {
    SOURCES = 12,
    ROWS_EACH = 3,
};

static const char *const names[SOURCES] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
static struct mtp_source_ops all_ops[SOURCES];
const struct mtp_source_ops *const mtp_sources[] = {
    all_ops,     all_ops + 1, all_ops + 2, all_ops + 3,  all_ops + 4,  all_ops + 5, all_ops + 6,
    all_ops + 7, all_ops + 8, all_ops + 9, all_ops + 10, all_ops + 11, NULL};

/* At each step, row number N moves N + 1 bytes. */
static uint64_t steps;
static const struct mtp_source_ops *loses_counts;

static int open_rows(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    (void)err;
    for (int row = 0; row < ROWS_EACH; row++)
        mtp_source_add_row(source, source->ops->name, "dram", "system");
    return 0;
}

static int read_rows(struct mtp_source *source, struct mtp_error *err)
{
    (void)err;
    for (size_t row = 0; row < ROWS_EACH; row++) {
        uint64_t *bytes = source->rows[row].totals.bytes;
        bytes[MTP_READ] = bytes[MTP_TOTAL] = steps * ((size_t)(source->ops - all_ops) * ROWS_EACH + row + 1);
    }
    if (loses_counts == source->ops) {
        mtp_row_incident(&source->rows[ROWS_EACH - 1], MTP_NOTE_COUNTER_RESET, MTP_ON_ALL, "reset");
        loses_counts = NULL;
    }
    return 0;
}

static void close_rows(struct mtp_source *source)
{
    (void)source;
}

static void play_region(const char *name, uint64_t count, const struct mtp_source_ops *victim)
{
    assert_int_equal(mtp_region_begin(name), 0);
    steps += count;
    loses_counts = victim;
    assert_int_equal(mtp_region_end(name), 0);
}

TEST(twelve_sources_reach_every_figure_and_only_the_one_that_lost_counts_is_doubted)
{
    for (size_t i = 0; i < SOURCES; i++)
        all_ops[i] = (struct mtp_source_ops){names[i], "system", .open = open_rows, .read = read_rows,
                                             .close = close_rows};
    struct mtp_session *session;
    assert_int_equal(mtp_session_open(NULL, &session), 0);
    assert_int_equal(mtp_session_start(session), 0);
    play_region("load", 1000, &all_ops[SOURCES - 1]);
    play_region("token", 10, NULL);
    play_region("token", 30, NULL);
    assert_int_equal(mtp_session_stop(session), 0);

    assert_int_equal(mtp_session_source_count(session), SOURCES * ROWS_EACH);
    for (size_t row = 0; row < SOURCES * ROWS_EACH; row++) {
        struct mtp_reading whole = {.size = sizeof whole};
        struct mtp_region load = {.size = sizeof load};
        struct mtp_region token = {.size = sizeof token};
        assert_int_equal(mtp_session_read(session, row, &whole), 0);
        assert_int_equal(mtp_session_region(session, 0, row, &load), 0);
        assert_int_equal(mtp_session_region(session, 1, row, &token), 0);
        assert_int_equal(whole.read_bytes, 1040 * (row + 1));
        assert_int_equal(token.read_per_instance.mean, 20 * (row + 1));
        assert_int_equal(token.read_per_instance.max, 30 * (row + 1));
        unsigned doubts = row + 1 == SOURCES * ROWS_EACH ? MTP_DOUBT_LOW : MTP_DOUBT_NONE;
        assert_int_equal(whole.read_doubts, doubts);
        assert_int_equal(load.read_doubts, doubts);
        assert_int_equal(token.read_doubts, MTP_DOUBT_NONE);
    }
    mtp_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twelve_sources_reach_every_figure_and_only_the_one_that_lost_counts_is_doubted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
