/* The lines that `doctor` opens with: what can be measured here, and what would unblock more. */
#ifndef MTP_CLI_DOCTOR_SUMMARY_H
#define MTP_CLI_DOCTOR_SUMMARY_H

#include "cli/doctor_probe.h"

void doctor_print_summary(const struct doctor_probe *probe);

#endif
