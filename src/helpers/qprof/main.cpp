// memtraffic-qprof: passes Qualcomm Profiler's samples on to memtraffic, and does no arithmetic of its own.
// The SDK's headers are not public, so nothing here depends on the order, width or size of their fields.
// src/sources/qprof/protocol.h describes the arguments and the messages.
#include <QProfilerApi.h>
#include <QProfilerCommon.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <memory>
#include <sstream>
#include <string>
#include <sys/socket.h>
#include <unistd.h>
#include <vector>

namespace
{

constexpr unsigned start_seconds = 20, stop_seconds = 2;
constexpr unsigned wanted_streaming_ms = 200;
constexpr int start_attempts = 3; // a first start is known to fail at random
constexpr size_t max_samples_a_message = 1000;

// The callbacks take no user data.
int channel = -1;

struct Plan {
    std::string capability;
    unsigned sampling_ms = 0, streaming_ms = wanted_streaming_ms;
    std::vector<unsigned> metrics;
};

// Never waits, which would hold up the profiler's thread. memtraffic notices what is dropped.
void say(const std::string &message)
{
    send(channel, message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

int fail(const std::string &reason)
{
    say("error " + reason);
    return 1;
}

std::string now_ns()
{
    timespec now = {};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return std::to_string(static_cast<uint64_t>(now.tv_sec) * 1000000000 + now.tv_nsec);
}

template <typename Value> double as_number(const Value &value)
{
    switch (value.dataType) {
    case DATA_TYPE_DOUBLE:
        return value.doubleValue;
    case DATA_TYPE_FLOAT:
        return value.floatValue;
    case DATA_TYPE_UINT32:
        return value.uint32Value;
    case DATA_TYPE_UINT64:
        return static_cast<double>(value.uint64Value);
    default:
        return NAN;
    }
}

std::string thousandths(double value)
{
    return std::to_string(value >= 0 && value < 1e15 ? static_cast<uint64_t>(std::round(value * 1000))
                                                     : UINT64_MAX);
}

template <typename Batch> void pass_on(const Batch &batch)
{
    const std::string head = "batch " + now_ns();
    const size_t count = batch.metricResponseLen;
    for (size_t first = 0; first < count; first += max_samples_a_message) {
        std::string message = head;
        for (size_t i = first; i < std::min(count, first + max_samples_a_message); i++) {
            const auto &sample = batch.metricResponse[i];
            message += " " + std::to_string(static_cast<uint64_t>(sample.metricId)) + " " +
                       std::to_string(static_cast<uint64_t>(sample.timestamp)) + " " +
                       thousandths(as_number(sample.value));
        }
        say(message);
    }
}

void on_result(LpProfilingResult result)
{
    if (!result)
        return;
    if (result->resultType == RESULT_TYPE_GENERIC_STRUCT && result->profilingResultGeneric)
        pass_on(*result->profilingResultGeneric);
    qp_freeProfilingResult(result);
}

void on_message(LpProfilingMessage message)
{
    const char *text = message ? reinterpret_cast<const char *>(&message->message[0]) : nullptr;
    if (text)
        say("said " + std::string(text, strnlen(text, 200)));
}

template <typename Name> std::string text_of(const Name &name)
{
    const char *text = reinterpret_cast<const char *>(&name.capabilityName[0]);
    return {text, strnlen(text, CAPABILITY_NAME_LENGTH)};
}

template <typename Name> void set_name(Name &name, const std::string &text)
{
    name.capabilityNameLen = snprintf(reinterpret_cast<char *>(&name.capabilityName[0]),
                                      CAPABILITY_NAME_LENGTH, "%s", text.c_str());
}

template <typename Rates> unsigned nearest(const Rates &rates, size_t count, unsigned wanted)
{
    const auto distance = [wanted](unsigned rate) { return std::max(rate, wanted) - std::min(rate, wanted); };
    unsigned best = count ? rates[0] : wanted;
    for (size_t i = 1; i < count; i++)
        if (distance(rates[i]) < distance(best))
            best = rates[i];
    return best;
}

// Takes the rates that the device offers. False if it lacks the capability.
bool fit_to_device(Plan &plan, const CapabilitiesResponse &offer)
{
    for (size_t i = 0; i < static_cast<size_t>(offer.capabilitiesLen); i++) {
        const auto &capability = offer.capabilities[i];
        if (text_of(capability.capabilityName) == plan.capability) {
            plan.sampling_ms =
                nearest(capability.samplingRates, capability.samplingRatesLen, plan.sampling_ms);
            plan.streaming_ms =
                nearest(capability.streamingRates, capability.streamingRatesLen, plan.streaming_ms);
            return true;
        }
    }
    return false;
}

void wait_for_hang_up()
{
    char ignored;
    while (read(channel, &ignored, 1) < 0 && errno == EINTR) {
    }
}

// Streams until memtraffic hangs up, unless the profiler refuses to start.
eReturnCode stream(ContextRequest *context, const Plan &plan)
{
    const auto start = std::make_unique<ProfilingEventStartConfiguration>();
    set_name(start->capabilityName, plan.capability);
    std::copy(plan.metrics.begin(), plan.metrics.end(), &start->metricIds.metricIds[0]);
    start->metricIds.metricIdsLen = plan.metrics.size();
    start->samplingRate = plan.sampling_ms;
    start->streamingRate = plan.streaming_ms;
    start->resultType = RESULT_TYPE_GENERIC_STRUCT;
    eReturnCode code = qp_start(context, start.get());
    for (int attempt = 1; code != RETURN_CODE_SUCCESS && attempt < start_attempts; attempt++) {
        usleep(50000);
        code = qp_start(context, start.get());
    }
    if (code != RETURN_CODE_SUCCESS)
        return code;
    alarm(0);
    say("started " + plan.capability + " " + std::to_string(plan.sampling_ms) + " " +
        std::to_string(plan.streaming_ms));
    wait_for_hang_up();
    alarm(stop_seconds);
    const auto stop = std::make_unique<ProfilingEventStopConfiguration>();
    set_name(stop->capabilityName, plan.capability);
    qp_stop(context, stop.get());
    return code;
}

int stream_first_that_works(ContextRequest *context, std::vector<Plan> &plans)
{
    const auto offer = std::make_unique<CapabilitiesResponse>();
    if (qp_getCapabilities(context, offer.get()) != RETURN_CODE_SUCCESS || offer->capabilitiesLen == 0)
        return fail("Qualcomm Profiler lists no capabilities");
    for (size_t i = 0; i < static_cast<size_t>(offer->capabilitiesLen); i++)
        say("offers " + text_of(offer->capabilities[i].capabilityName));
    std::string reason = "Qualcomm Profiler does not offer " + plans[0].capability + " on this device";
    for (Plan &plan : plans) {
        if (!fit_to_device(plan, *offer))
            continue;
        const eReturnCode code = stream(context, plan);
        if (code == RETURN_CODE_SUCCESS)
            return 0;
        reason = "Qualcomm Profiler cannot start " + plan.capability + " (code " +
                 std::to_string(static_cast<int>(code)) + ")";
    }
    return fail(reason);
}

Plan parse_plan(const char *text)
{
    Plan plan;
    std::istringstream words(text);
    words >> plan.capability >> plan.sampling_ms;
    for (unsigned metric; words >> metric;)
        plan.metrics.push_back(metric);
    return plan;
}

// The profiler prints freely, and none of that may reach the channel.
bool take_channel()
{
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(STDOUT_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) || type != SOCK_SEQPACKET)
        return false;
    channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return channel >= 0 && nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0 &&
           dup2(nowhere, STDERR_FILENO) >= 0;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc < 2 || !take_channel()) {
        fputs("memtraffic-qprof is started by memtraffic; try: memtraffic stat --source npu\n", stderr);
        return 2;
    }
    say("memtraffic-qprof 1");
    alarm(start_seconds); // a profiler that hangs must not outlive a memtraffic that was killed
    std::vector<Plan> plans;
    for (int i = 1; i < argc; i++)
        plans.push_back(parse_plan(argv[i]));
    const auto context = std::make_unique<ContextRequest>();
    const eReturnCode code = qp_initialize(context.get(), nullptr);
    if (code != RETURN_CODE_SUCCESS)
        return fail("Qualcomm Profiler cannot initialise (code " + std::to_string(static_cast<int>(code)) +
                    ")");
    qp_setResultCallback(context.get(), on_result);
    qp_setMessageCallback(context.get(), on_message);
    const int status = stream_first_that_works(context.get(), plans);
    qp_destroy(context.get());
    return status;
}
