#include "sampling/agents.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/socket.h"
#include "os/text.h"
#include "sampling/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELLO_PATIENCE_NS (10 * MTP_SECOND)

enum {
    MAX_AGENTS = 512
};

struct agent {
    int socket; /* until its hello has come */
    uint64_t accepted_ns;
    struct agent_reader reader;
};

int agents_listen(struct agents *agents, struct mtp_error *err)
{
    struct mtp_invitation invitation;
    agents->listener = mtp_socket_listen_privately(&invitation, "allocation recorders", err);
    if (agents->listener < 0)
        return agents->listener;
    snprintf(agents->address, sizeof agents->address, "%s/%s", invitation.name, invitation.key);
    return 0;
}

int agents_listen_at(struct agents *agents, const char *address, struct mtp_error *err)
{
    char name[AGENT_ADDRESS_SIZE];
    if (strlen(address) >= sizeof name || !strchr(address, '/'))
        return mtp_fail(err, MTP_E_INVALID, "--agent-address takes SOCKET/KEY, in under %zu bytes",
                        sizeof name);
    agents_close(agents);
    mtp_copy(name, strcspn(address, "/") + 1, address);
    agents->listener = mtp_socket_listen(name);
    if (agents->listener < 0)
        return mtp_fail_errno(err, agents->listener, "cannot listen for the Java agent");
    mtp_copy(agents->address, sizeof agents->address, address);
    return 0;
}

static void accept_new(struct agents *agents)
{
    while (agents->link_count < MAX_AGENTS) {
        struct agent *links = mtp_grow(agents->links, agents->link_count, sizeof *links);
        if (!links)
            return;
        agents->links = links;
        struct ucred peer;
        int socket = mtp_socket_accept(agents->listener, MTP_SECOND, &peer);
        if (socket < 0)
            return;
        links[agents->link_count++] = (struct agent){socket, mtp_now_ns(), {.pid = peer.pid}};
    }
}

/* Memory that could shrink would let the program kill us with SIGBUS. */
static struct agent_ring *map_ring(int memory)
{
    struct stat status;
    int seals = fcntl(memory, AGENT_GET_SEALS);
    if (seals < 0 || !(seals & AGENT_SEAL_SHRINK) || fstat(memory, &status) ||
        status.st_size != sizeof(struct agent_ring))
        return NULL;
    void *ring = mmap(NULL, sizeof(struct agent_ring), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

static void greet(const struct agents *agents, struct agent *agent, struct json *json)
{
    struct agent_hello hello;
    int memory;
    int rc = mtp_socket_receive(agent->socket, &hello, sizeof hello, &memory, MSG_DONTWAIT);
    if (rc == -EAGAIN && mtp_now_ns() - agent->accepted_ns < HELLO_PATIENCE_NS)
        return;
    mtp_close(&agent->socket);
    bool invited = rc == 0 && !strncmp(hello.address, agents->address, sizeof hello.address);
    if (invited && hello.version == AGENT_VERSION)
        agent->reader.ring = map_ring(memory);
    mtp_close(&memory);
    if (agent->reader.ring) {
        line_begin(json, "agent", hello.time_ns, agent->reader.pid);
        line_text(json, "runtime", hello.runtime, sizeof hello.runtime);
        json_end_object(json);
    } else if (invited) {
        line_lost(json, agent->accepted_ns, agent->reader.pid, "records", 0);
    }
}

static void release(struct agent *agent)
{
    mtp_close(&agent->socket);
    if (!agent->reader.ring)
        return;
    atomic_store(&agent->reader.ring->closed, 1);
    munmap(agent->reader.ring, sizeof *agent->reader.ring);
}

/* Whether there may be more to come. */
static bool serve(const struct agents *agents, struct agent *agent, struct json *json, bool last)
{
    last = last || (kill(agent->reader.pid, 0) && errno == ESRCH);
    if (agent->socket >= 0)
        greet(agents, agent, json);
    if (agent->reader.ring)
        agent_ring_drain(&agent->reader, json, last);
    return !last && (agent->socket >= 0 || agent->reader.ring);
}

void agents_drain(struct agents *agents, struct json *json, bool last)
{
    if (!agents->address[0])
        return;
    accept_new(agents);
    size_t kept = 0;
    for (size_t i = 0; i < agents->link_count; i++) {
        if (serve(agents, &agents->links[i], json, last))
            agents->links[kept++] = agents->links[i];
        else
            release(&agents->links[i]);
    }
    agents->link_count = kept;
}

void agents_close(struct agents *agents)
{
    for (size_t i = 0; i < agents->link_count; i++)
        release(&agents->links[i]);
    free(agents->links);
    if (agents->address[0])
        mtp_close(&agents->listener);
    *agents = (struct agents){0};
}
