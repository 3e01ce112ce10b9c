#include "cli/verbs.h"
#include "os/setting.h"
#include "os/text.h"
#include "output/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct verb {
    const char *name;
    int (*run)(int argc, char **argv); /* NULL: it belongs to the Python package */
    const char *summary;
} verbs[] = {
    {"stat", verb_stat, "count the bytes that a command, a process or the system moves"},
    {"record", verb_record, "record a timeline, and optionally what causes the traffic"},
    {"top", verb_top, "watch the rates live"},
    {"doctor", verb_doctor, "show what can be measured here, and how to unblock the rest"},
    {"list", verb_list, "list the raw events and the free counters"},
    {"calibrate", verb_calibrate, "check the counters against known traffic, and find the memory's top rate"},
    {"report", NULL, "show or export a recording (Python package)"},
    {"diff", NULL, "compare two runs (Python package)"},
};

static void print_help(FILE *out)
{
    fputs("Usage: memtraffic VERB [OPTIONS]\n\n"
          "Measures the bytes that the CPU, GPU and NPU read from and write to memory.\n\n",
          out);
    for (size_t i = 0; i < MTP_COUNT(verbs); i++)
        fprintf(out, "  %-10s %s\n", verbs[i].name, verbs[i].summary);
    fputs("\nExamples:\n"
          "  memtraffic doctor\n"
          "  memtraffic stat -- ./bench\n"
          "  memtraffic record -o run.jsonl -- ./bench\n\n"
          "'memtraffic VERB --help' gives a verb's options, and --version the version.\n",
          out);
}

static int needs_package(const char *word)
{
    return complain(EXIT_USAGE,
                    "'%s' runs on your workstation and is part of the Python package: "
                    "run 'pip install .' in a clone of memtraffic, and use the command that it installs",
                    word);
}

static int run_verb(int argc, char **argv)
{
    const char *word = argv[0];
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
        print_help(stdout);
        return 0;
    }
    if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
        puts("memtraffic " MTP_VERSION);
        return 0;
    }
    if (mtp_starts_with(word, "--adb"))
        return needs_package("--adb");
    for (size_t i = 0; i < MTP_COUNT(verbs); i++)
        if (!strcmp(word, verbs[i].name))
            return verbs[i].run ? verbs[i].run(argc, argv) : needs_package(word);
    return complain(EXIT_USAGE, "unknown verb '%s'; see 'memtraffic --help'", word);
}

/* With a standard stream closed, the next file that we open would take its place. */
static void occupy_standard_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    occupy_standard_streams();
    int status = run_verb(argc - 1, argv + 1);
    const char *stuck = mtp_settings_restore_all();
    if (stuck)
        status = complain(EXIT_OUR_FAULT, "could not put %s back as it was", stuck);
    if (fflush(stdout) || ferror(stdout))
        status = complain(EXIT_OUR_FAULT, "cannot write to standard output: %s", strerror(errno));
    return status;
}
