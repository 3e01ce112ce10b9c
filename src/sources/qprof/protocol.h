/* What memtraffic-qprof says. Its standard output is a socket of packets, each one message of text.
 *
 * Each argument is a plan, "CAPABILITY SAMPLING_MS METRIC...", and it streams the first that works until the
 * socket is shut.
 *
 *     memtraffic-qprof 1                             first, with the protocol's version
 *     offers CAPABILITY                              for each that the device has
 *     said TEXT                                      the profiler's own words
 *     error TEXT                                     it gives up
 *     started CAPABILITY SAMPLING_MS STREAMING_MS
 *     batch ARRIVAL_NS [METRIC STAMP THOUSANDTHS]...
 */
#ifndef MTP_SOURCES_QPROF_PROTOCOL_H
#define MTP_SOURCES_QPROF_PROTOCOL_H

#include "os/base.h"

enum {
    MTP_QPROF_VERSION = 1,
    MTP_QPROF_MAX_SAMPLES = 1000,
    MTP_QPROF_MESSAGE_SIZE = 65536,
};

enum mtp_qprof_kind {
    MTP_QPROF_GARBLED,
    MTP_QPROF_HELLO,
    MTP_QPROF_OFFERS,
    MTP_QPROF_SAID,
    MTP_QPROF_ERROR,
    MTP_QPROF_STARTED,
    MTP_QPROF_BATCH,
};

struct mtp_qprof_sample {
    uint64_t metric;
    uint64_t stamp; /* the profiler documents neither its unit nor its clock */
    uint64_t thousandths;
};

struct mtp_qprof_message {
    enum mtp_qprof_kind kind;
    const char *text; /* the capability or the words; all of the message if it is of no known kind */
    uint64_t version, sampling_ms, streaming_ms, arrival_ns;
    size_t sample_count;
    struct mtp_qprof_sample samples[MTP_QPROF_MAX_SAMPLES];
};

/* Cuts `text` up in place. */
void mtp_qprof_parse(char *text, struct mtp_qprof_message *message);

#endif
