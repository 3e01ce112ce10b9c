/* Sessions and regions from many threads at once. `make test` also runs this under ThreadSanitizer. */
#include "os/clock.h"
#include "stand_in_source.h"
#include "unit.h"

#include <pthread.h>

enum {
    MARKING_THREADS = 6,
    INSTANCES = 3000,
    BYTES_EACH = 64,
};

static atomic_int failures, ticks;
static atomic_bool finished;

static void *mark(void *unused)
{
    for (int i = 0; i < INSTANCES; i++) {
        failures += mtp_region_begin("work") != 0;
        stand_in.bytes_read += BYTES_EACH;
        failures += mtp_region_end("work") != 0;
    }
    return unused;
}

static void *come_and_go(void *outer)
{
    struct mtp_region region = {.size = sizeof region};
    do {
        struct mtp_session *session;
        failures += mtp_session_open(NULL, &session) || mtp_session_start(session);
        mtp_session_region(outer, 0, 0, &region);
        mtp_session_close(session);
    } while (!finished);
    return NULL;
}

static void on_tick(struct mtp_session *session, void *user)
{
    uint64_t *before = user;
    struct mtp_reading reading = {.size = sizeof reading};
    failures += mtp_session_read(session, 0, &reading) || reading.read_bytes < *before;
    *before = reading.read_bytes;
    ticks++;
}

TEST(threads_mark_while_sessions_poll_tick_come_and_go)
{
    uint64_t before = 0;
    stand_in.poll_ns = MTP_MILLISECOND;
    struct mtp_session_opts opts = {
        .size = sizeof opts, .on_tick = on_tick, .user = &before, .period_ns = MTP_MILLISECOND};
    struct mtp_session *session;
    assert_int_equal(mtp_session_open(&opts, &session), 0);
    assert_int_equal(mtp_session_start(session), 0);
    pthread_t visitor;
    pthread_t markers[MARKING_THREADS];
    pthread_create(&visitor, NULL, come_and_go, session);
    for (int i = 0; i < MARKING_THREADS; i++)
        pthread_create(&markers[i], NULL, mark, NULL);
    for (int i = 0; i < MARKING_THREADS; i++)
        pthread_join(markers[i], NULL);
    while (ticks == 0)
        mtp_sleep_ns(MTP_MILLISECOND);
    finished = true;
    pthread_join(visitor, NULL);
    assert_int_equal(mtp_session_stop(session), 0);

    struct mtp_region region = {.size = sizeof region};
    assert_int_equal(mtp_session_region(session, 0, 0, &region), 0);
    assert_int_equal(failures, 0);
    assert_int_equal(region.count, MARKING_THREADS * INSTANCES);
    assert_int_equal(region.unfinished, 0);
    /* A thread that is held up inside its begin may report it too late for an exact sum, which is then
     * marked. */
    uint64_t played = MARKING_THREADS * INSTANCES * BYTES_EACH;
    uint64_t margin = played / (region.read_quality == MTP_MEASURED ? 1000 : 20);
    assert_in_range(region.read_bytes, played - margin, played + margin);
    mtp_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_mark_while_sessions_poll_tick_come_and_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
