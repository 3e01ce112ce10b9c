/* memtraffic's end of the link to the agents inside measured programs. */
#ifndef MTP_SAMPLING_AGENTS_H
#define MTP_SAMPLING_AGENTS_H

#include "os/error.h"
#include "sampling/agent_records.h"

struct agents {
    char address[AGENT_ADDRESS_SIZE]; /* for agent_connect; empty until agents_listen has succeeded */
    int listener;
    struct agent *links;
    size_t link_count;
};

/* `agents` starts zeroed. */
int agents_listen(struct agents *agents, struct mtp_error *err);
/* Instead, at an address that an agent has already been given. */
int agents_listen_at(struct agents *agents, const char *address, struct mtp_error *err);
/* Takes in new agents, and writes what all have sent. It never waits. */
void agents_drain(struct agents *agents, struct json *json, bool last);
/* Tells the agents that are still running to stop. */
void agents_close(struct agents *agents);

#endif
