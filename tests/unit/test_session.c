#include "os/clock.h"
#include "stand_in_source.h"
#include "unit.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static struct mtp_session *started(void)
{
    struct mtp_session *session;
    assert_int_equal(mtp_session_open(NULL, &session), 0);
    assert_int_equal(mtp_session_start(session), 0);
    return session;
}

static void assert_reads(struct mtp_session *session, uint64_t bytes, enum mtp_quality quality)
{
    struct mtp_reading reading = {.size = sizeof reading};
    assert_int_equal(mtp_session_read(session, 0, &reading), 0);
    assert_string_equal(mtp_quality_name(reading.read_quality), mtp_quality_name(quality));
    assert_int_equal(reading.read_bytes, bytes);
}

TEST(a_session_is_read_running_stopped_and_restarted)
{
    struct mtp_session *session;
    assert_int_equal(mtp_session_open(NULL, &session), 0);
    assert_reads(session, 0, MTP_UNAVAILABLE);
    assert_int_equal(mtp_session_stop(session), MTP_E_STATE);
    stand_in.bytes_read += 1;
    mtp_session_start(session);
    assert_int_equal(mtp_session_start(session), MTP_E_STATE);
    stand_in.bytes_read += 20;
    assert_reads(session, 20, MTP_MEASURED);
    stand_in.bytes_read += 300;
    mtp_session_stop(session);
    stand_in.bytes_read += 4000;
    assert_reads(session, 320, MTP_MEASURED);
    mtp_session_start(session);
    stand_in.bytes_read += 50000;
    assert_reads(session, 50000, MTP_MEASURED);
    mtp_session_close(session);
}

TEST(nested_sessions_share_the_source_and_only_the_one_that_was_hit_is_marked)
{
    int opens = stand_in.opens;
    struct mtp_session *outer = started();
    stand_in.bytes_read += 5;
    stand_in.loses_counts = true;
    struct mtp_session *inner = started();
    stand_in.bytes_read += 60;
    assert_reads(inner, 60, MTP_MEASURED);
    mtp_session_close(inner);
    stand_in.bytes_read += 700;
    assert_reads(outer, 765, MTP_LOWER_BOUND);
    mtp_session_close(outer);
    assert_int_equal(stand_in.opens, opens + 1);
    assert_int_equal(stand_in.closes, stand_in.opens);
}

TEST(a_failed_read_changes_the_quality)
{
    struct mtp_session *session = started();
    stand_in.bytes_read += 5;
    stand_in.fails = true;
    assert_reads(session, 0, MTP_UNAVAILABLE);
    stand_in.fails = false;
    assert_reads(session, 5, MTP_MEASURED);
    stand_in.bytes_read += 60;
    stand_in.fails = true;
    mtp_session_stop(session);
    assert_reads(session, 5, MTP_LOWER_BOUND);
    struct mtp_note note = {.size = sizeof note};
    assert_int_equal(mtp_session_note(session, 0, 0, &note), 0);
    assert_contains(note.text, "the stand-in failed");

    mtp_session_start(session);
    stand_in.fails = false;
    assert_reads(session, 60, MTP_ESTIMATED);
    mtp_session_close(session);
}

TEST(a_stop_does_not_wait_for_the_next_poll)
{
    stand_in.poll_ns = 86400 * MTP_SECOND;
    struct mtp_session *session = started();
    stand_in.bytes_read += 9;
    assert_int_equal(mtp_session_stop(session), 0);
    assert_reads(session, 9, MTP_MEASURED);
    mtp_session_close(session);
    stand_in.poll_ns = 0;
}

TEST(a_forked_child_leaves_the_session_alone)
{
    stand_in.poll_ns = MTP_MILLISECOND;
    struct mtp_session *session = started();
    int closes = stand_in.closes;
    if (fork() == 0) {
        bool refused = mtp_session_stop(session) == MTP_E_STATE;
        mtp_session_close(session);
        _exit(!(refused && stand_in.closes == closes && mtp_region_end("nobody listens") == 0));
    }
    int status = -1;
    wait(&status);
    assert_int_equal(status, 0);
    stand_in.bytes_read += 3;
    assert_reads(session, 3, MTP_MEASURED);
    mtp_session_close(session);
    stand_in.poll_ns = 0;
}

TEST(structs_of_other_releases_are_understood_or_refused)
{
    struct {
        struct mtp_session_opts opts;
        uint64_t newer;
    } larger = {{.size = sizeof larger}, 1};
    struct mtp_session *session;
    assert_int_equal(mtp_session_open(&larger.opts, &session), MTP_E_INVALID);
    larger.newer = 0;
    assert_int_equal(mtp_session_open(&larger.opts, &session), 0);

    struct mtp_reading older = {.size = offsetof(struct mtp_reading, engine), .engine = "untouched"};
    assert_int_equal(mtp_session_read(session, 0, &older), 0);
    assert_string_equal(older.name, "mali");
    assert_string_equal(older.engine, "untouched");
    assert_int_equal(mtp_session_read(session, 0, &(struct mtp_reading){0}), MTP_E_INVALID);
    assert_int_equal(mtp_session_read(session, 1, &older), MTP_E_RANGE);
    assert_int_equal(mtp_session_read(NULL, 0, &older), MTP_E_INVALID);
    mtp_session_close(session);

    assert_int_equal(
        mtp_session_open(&(struct mtp_session_opts){sizeof larger.opts, "gpu,npu", .flags = MTP_REQUIRE},
                         &session),
        MTP_E_UNAVAILABLE);
    assert_contains(mtp_last_error(), "npu is required");
}

TEST(markers_past_a_limit_are_refused_and_the_rest_still_count)
{
    struct mtp_session *session = started();
    char name[MTP_MAX_REGION_NAME + 2] = "";
    memset(name, 'x', MTP_MAX_REGION_NAME + 1);
    assert_int_equal(mtp_region_begin(name), MTP_E_LIMIT);
    assert_int_equal(mtp_region_begin(NULL), MTP_E_INVALID);
    for (int depth = 0; depth < MTP_MAX_REGION_DEPTH; depth++)
        assert_int_equal(mtp_region_begin("deep"), 0);
    assert_int_equal(mtp_region_begin("deep"), MTP_E_LIMIT);
    assert_int_equal(mtp_region_end("deep"), MTP_E_LIMIT);
    stand_in.bytes_read += 8;
    for (int depth = 0; depth < MTP_MAX_REGION_DEPTH; depth++)
        assert_int_equal(mtp_region_end("deep"), 0);
    assert_int_equal(mtp_region_end("deep"), MTP_E_STATE);
    for (int i = 0; i < MTP_MAX_REGIONS; i++) {
        snprintf(name, sizeof name, "%d", i);
        mtp_region_begin(name);
        mtp_region_end(name);
    }
    struct mtp_region region = {.size = sizeof region};
    assert_int_equal(mtp_session_region(session, MTP_MAX_REGIONS, 0, &region), MTP_E_LIMIT);
    assert_int_equal(mtp_session_region(session, 0, 0, &region), 0);
    assert_int_equal(region.count, MTP_MAX_REGION_DEPTH);
    assert_int_equal(region.read_bytes, 8);
    assert_int_equal(region.read_quality, MTP_LOWER_BOUND);
    struct mtp_note note = {.size = sizeof note};
    size_t notes = 0;
    bool explained = false;
    for (; mtp_session_region_note(session, 0, 0, notes, &note) == 0; notes++)
        explained |= !strcmp(note.code, "markers_lost");
    assert_true(explained);
    assert_int_equal(mtp_session_region_note(session, 0, 0, notes, &note), MTP_E_RANGE);
    mtp_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_is_read_running_stopped_and_restarted),
        cmocka_unit_test(nested_sessions_share_the_source_and_only_the_one_that_was_hit_is_marked),
        cmocka_unit_test(a_failed_read_changes_the_quality),
        cmocka_unit_test(a_stop_does_not_wait_for_the_next_poll),
        cmocka_unit_test(a_forked_child_leaves_the_session_alone),
        cmocka_unit_test(structs_of_other_releases_are_understood_or_refused),
        cmocka_unit_test(markers_past_a_limit_are_refused_and_the_rest_still_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
