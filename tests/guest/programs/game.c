/* Draws frames as an Android app's trace shows them, until its input ends:
 *   game FRAME_MS READS WRITES SURFACE
 * Each frame plays that many beats on the stand-in GPU, and as many bus accesses on the CPU, within the
 * section "draw". It then presents through the two nested functions that Android names queueBuffer. FRAMES in
 * the environment is a number of frames to draw instead. */
#define _GNU_SOURCE 1
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int marker;

/* A write fails while nobody traces. */
static void begin(const char *name)
{
    dprintf(marker, "B|%d|%s", getpid(), name);
}

static void end(void)
{
    dprintf(marker, "E|%d", getpid());
}

static int open_for_writing(const char *path)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

static void present(const char *surface, long frame)
{
    char buffer_index[200];

    snprintf(buffer_index, sizeof buffer_index, "%s: %ld", surface, frame % 3);
    begin("queueBuffer");
    begin("queueBuffer");
    begin(buffer_index);
    end();
    end();
    end();
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: game FRAME_MS READS WRITES SURFACE");
    int gpu = open_for_writing("/dev/kgsl-3d0");
    int cpu = open_for_writing("/dev/core_events");
    const char *frames = getenv("FRAMES");
    struct pollfd input = {.fd = frames ? -1 : STDIN_FILENO, .events = POLLIN};
    int half_frame_ms = atoi(argv[1]) / 2;

    marker = open_for_writing("/sys/kernel/tracing/trace_marker");
    puts("drawing");
    fflush(stdout);
    for (long frame = 0; !frames || frame < atol(frames); frame++) {
        begin("draw");
        poll(NULL, 0, half_frame_ms);
        dprintf(gpu, "%s %s", argv[2], argv[3]);
        dprintf(cpu, "60 %s", argv[2]);
        dprintf(cpu, "61 %s", argv[3]);
        int ended = poll(&input, 1, half_frame_ms);
        end();
        present(argv[4], frame);
        if (ended > 0)
            break;
    }
    return 0;
}
