/* A measured program can write anything into the ring that it shares with memtraffic. */
#include "../unit/one_row.h"
#include "output/json.h"
#include "sampling/agent_records.h"

#include <string.h>

enum {
    RING_BYTES = 1 << 16
};

static void count(struct mtp_region_stats *stats, const struct mtp_marker *marker)
{
    if (marker->ends)
        end_instance(stats, marker);
    if (marker->begins)
        mtp_region_stats_begin(stats, marker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static union {
        struct mtp_ring_memory ring;
        char room[sizeof(struct mtp_ring_memory) + RING_BYTES];
    } memory;
    static uint64_t copy[MTP_MAX_RECORD / sizeof(uint64_t)];
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    memset(&memory, 0, sizeof memory);
    memory.ring.head = (uint32_t)MTP_MIN(size, (size_t)RING_BYTES);
    memcpy(memory.ring.bytes, data, memory.ring.head);

    struct mtp_ring ring = {&memory.ring, RING_BYTES};
    struct mtp_region_stats *stats = mtp_region_stats_create("region", one_row(), size % 3);
    struct mtp_record record;
    enum mtp_ring_outcome outcome;
    while ((outcome = mtp_ring_read(&ring, true, copy, &record)) == MTP_RING_RECORD ||
           outcome == MTP_RING_SKIPPED) {
        if (outcome == MTP_RING_SKIPPED)
            continue;
        if (record.kind == MTP_RECORD_MARKER && record.value_count == MTP_MARKER_WORDS + MTP_ROW_TOTALS)
            count(stats, (const struct mtp_marker *)record.values);
        else
            agent_record_write(&(struct json){.out = nowhere}, 1, &record);
    }
    struct mtp_region_figure figure;
    figure_of(stats, &figure);
    mtp_region_stats_destroy(stats);
    return 0;
}
