/* The ring between a measured process and memtraffic, and the lines that its records become. */
#include "output/json.h"
#include "sampling/agent_records.h"
#include "unit.h"

#include <errno.h>

enum {
    RING_BYTES = MTP_RING_LEAST_BYTES,
    FREE_SIZE = sizeof(struct mtp_record_header) + sizeof(uint64_t),
};

static union {
    struct mtp_ring_memory ring;
    char room[sizeof(struct mtp_ring_memory) + RING_BYTES];
} memory;
static struct mtp_ring ring;
static struct mtp_record record;

static void start_at(uint32_t position)
{
    memset(&memory, 0, sizeof memory);
    memory.ring.head = memory.ring.tail = position;
    ring = (struct mtp_ring){&memory.ring, RING_BYTES, position};
}

static int write_free(uint64_t address)
{
    return mtp_ring_write(&ring, &(struct mtp_record){MTP_RECORD_FREE, 9, &address, 1, .tid = 8});
}

static struct mtp_record_header *first_header(void)
{
    return (struct mtp_record_header *)memory.ring.bytes;
}

static enum mtp_ring_outcome read_next(bool writers_gone)
{
    static uint64_t copy[MTP_MAX_RECORD / sizeof(uint64_t)];
    return mtp_ring_read(&ring, writers_gone, copy, &record);
}

static const char *line(void)
{
    static char text[256];
    memset(text, 0, sizeof text);
    struct json json = {.out = fmemopen(text, sizeof text - 1, "w")};
    agent_record_write(&json, 7, &record);
    fclose(json.out);
    return text;
}

TEST(a_record_may_wrap_around_the_ring_and_its_counter)
{
    start_at(UINT32_MAX - 15);
    assert_int_equal(write_free(1234), 0);
    assert_int_equal(read_next(false), MTP_RING_RECORD);
    assert_string_equal(line(), "{\"type\":\"free\",\"t\":9,\"pid\":7,\"tid\":8,\"address\":1234}\n");
    assert_int_equal(ring.tail, 24);
    assert_int_equal(read_next(false), MTP_RING_EMPTY);
}

TEST(a_full_ring_takes_more_once_it_is_released)
{
    start_at(0);
    uint64_t written = 0;
    while (write_free(written) >= 0)
        written++;
    assert_int_equal(written, RING_BYTES / FREE_SIZE);
    assert_int_equal(read_next(false), MTP_RING_RECORD);
    assert_int_equal(write_free(0), -EAGAIN);
    mtp_ring_release(&ring);
    assert_int_equal(write_free(0), 0);
}

TEST(a_record_whose_writer_died_holds_up_the_rest_only_until_the_end)
{
    start_at(0);
    write_free(1);
    write_free(2);
    first_header()->size = FREE_SIZE;
    assert_int_equal(read_next(false), MTP_RING_BUSY);
    assert_int_equal(read_next(true), MTP_RING_SKIPPED);
    assert_int_equal(read_next(true), MTP_RING_RECORD);
    assert_int_equal(record.values[0], 2);
}

TEST(a_record_with_too_few_or_too_many_values_is_lost)
{
    start_at(0);
    write_free(1);
    first_header()->value_count = UINT32_MAX;
    assert_int_equal(read_next(false), MTP_RING_SKIPPED);
    start_at(0);
    write_free(1);
    first_header()->value_count = 0;
    assert_int_equal(read_next(false), MTP_RING_RECORD);
    assert_contains(line(), "\"what\":\"records\",\"count\":1}");
}

TEST(a_ring_that_was_written_over_is_broken)
{
    static const uint32_t sizes[] = {0, 44, 2 * RING_BYTES};
    for (size_t i = 0; i < MTP_COUNT(sizes); i++) {
        start_at(0);
        write_free(1);
        first_header()->size = sizes[i] | MTP_RECORD_COMPLETE;
        assert_int_equal(read_next(false), MTP_RING_BROKEN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_may_wrap_around_the_ring_and_its_counter),
        cmocka_unit_test(a_full_ring_takes_more_once_it_is_released),
        cmocka_unit_test(a_record_whose_writer_died_holds_up_the_rest_only_until_the_end),
        cmocka_unit_test(a_record_with_too_few_or_too_many_values_is_lost),
        cmocka_unit_test(a_ring_that_was_written_over_is_broken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
