/* What a count is worth, and how far it can be trusted: the rules that rows and parts share. */
#include "sources/cpu/traffic.h"

double mtp_traffic_width(const struct mtp_traffic *traffic, size_t cluster, size_t member)
{
    return member < traffic->clusters[cluster].main_count ? traffic->plans.of[cluster].width : MTP_LINE_BYTES;
}

size_t mtp_traffic_row(const struct mtp_traffic *traffic, size_t cluster, size_t member)
{
    return member < traffic->clusters[cluster].main_count ? MTP_CORE_ROW : MTP_EXIT_ROW;
}

void mtp_traffic_add(const struct mtp_traffic *traffic, size_t cluster, size_t member, uint64_t count,
                     uint64_t bytes[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS])
{
    double width = mtp_traffic_width(traffic, cluster, member);
    uint64_t whole = (uint64_t)width;
    uint64_t amount = count * whole + (uint64_t)((double)count * (width - (double)whole));
    mtp_add_bytes(bytes[mtp_traffic_row(traffic, cluster, member)],
                  traffic->clusters[cluster].events[member].direction, amount);
}

void mtp_traffic_doubt(const struct mtp_traffic *traffic, const struct mtp_cpu_group *cpu_group, size_t row,
                       uint8_t doubts[MTP_DIRECTIONS])
{
    for (size_t i = 0; i < traffic->caveat_count; i++) {
        const struct mtp_caveat *caveat = &traffic->caveats[i];
        if (caveat->row == row && caveat->clusters >> cpu_group->cluster & 1)
            mtp_add_note_doubts(doubts, caveat->code, caveat->on);
    }
    if (row == MTP_EXIT_ROW)
        mtp_add_doubt(doubts, MTP_ON_WRITE, MTP_DOUBT_UNKNOWN);
    if (traffic->plans.of[cpu_group->cluster].events == MTP_EVENTS_X86)
        mtp_add_doubt(doubts, 1 << MTP_WRITE, MTP_DOUBT_UNKNOWN);
    if (traffic->plans.kernel_refused || cpu_group->outages || cpu_group->starved_ns ||
        traffic->clusters[cpu_group->cluster].stuck[row])
        mtp_add_doubt(doubts, MTP_ON_ALL, MTP_DOUBT_LOW);
    if (cpu_group->scaled_ns || mtp_cpuset_has(&traffic->unconfirmed, cpu_group->cpu))
        mtp_add_doubt(doubts, MTP_ON_ALL, MTP_DOUBT_ESTIMATED);
}
