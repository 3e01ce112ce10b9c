/* Flags, with one style of parsing and of complaint for all verbs. */
#ifndef MTP_CLI_ARGS_H
#define MTP_CLI_ARGS_H

#include "os/base.h"

struct flag {
    const char *name;  /* "--interval"; NULL ends a table */
    const char *alias; /* "-I", or NULL */
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;  /* NULL hides it */
    int id;            /* positive */
};

struct args {
    int argc;
    char **argv; /* argv[0] is the verb */
    const struct flag *flags;
    const struct flag *more_flags; /* or NULL */
    const char *usage;             /* the help above the flags */
    const char *examples;          /* and below them */
    bool takes_command;

    /* Set by args_next. */
    const struct flag *flag;
    const char *value;
    char **command; /* the words after the flags, or NULL */
    int status;     /* after ARGS_EXIT */
    int used;
};

enum {
    ARGS_DONE = 0,
    ARGS_EXIT = -1, /* help or a complaint has been printed: exit with `status` */
};

/* The next flag's id. Takes "--flag value", "--flag=value", "-f value" and "-fvalue". */
int args_next(struct args *args);
/* Complains of the current flag's value, and returns EXIT_USAGE. */
MTP_PRINTF(2) int args_refuse(const struct args *args, const char *format, ...);
/* These parse the current value and return 0, or complain and return EXIT_USAGE. */
/* A time in `unit_ns`, unless it ends in us, ms, s, min or h. */
int args_time(const struct args *args, uint64_t unit_ns, uint64_t least_ns, uint64_t most_ns, uint64_t *ns);
int args_number(const struct args *args, uint64_t least, uint64_t most, uint64_t *number);

#endif
