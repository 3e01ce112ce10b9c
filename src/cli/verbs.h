/* The verbs. argv[0] is the verb itself, and the result is the exit status.
 * Each handles its own --help; main checks standard output for errors afterwards. */
#ifndef MTP_CLI_VERBS_H
#define MTP_CLI_VERBS_H

int verb_doctor(int argc, char **argv);
int verb_list(int argc, char **argv);
int verb_stat(int argc, char **argv);
int verb_record(int argc, char **argv);
int verb_top(int argc, char **argv);
int verb_calibrate(int argc, char **argv);

#endif
