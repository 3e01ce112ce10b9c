/* A program that measures itself, with every source that works. */
#include "matvec.h"

#include <inttypes.h>
#include <memtraffic.h>

static void print_figure(const char *what, uint64_t bytes, uint32_t quality)
{
    if (quality == MTP_UNAVAILABLE)
        printf("  %s: unavailable\n", what);
    else
        printf("  %s: %" PRIu64 " bytes, %s\n", what, bytes, mtp_quality_name(quality));
}

int main(void)
{
    struct mtp_session *session;
    if (mtp_session_open(NULL, &session) != MTP_OK) {
        fprintf(stderr, "%s\n", mtp_last_error());
        return 1;
    }
    float *matrix = new_floats((size_t)INPUTS * OUTPUTS);
    float *input = new_floats(INPUTS);
    float *output = new_floats(OUTPUTS);

    mtp_session_start(session);
    matvec(matrix, input, output);
    mtp_session_stop(session);

    struct mtp_reading reading = {.size = sizeof reading};
    for (size_t source = 0; mtp_session_read(session, source, &reading) == MTP_OK; source++) {
        printf("%s, at the %s:\n", reading.name, reading.point);
        print_figure("read", reading.read_bytes, reading.read_quality);
        print_figure("written", reading.write_bytes, reading.write_quality);
    }
    printf("checksum %.3f\n", output[1]);

    mtp_session_close(session);
    free(matrix);
    free(input);
    free(output);
    return 0;
}
