// A stand-in for libQualcommProfilerApi.so. It only moves text between the SDK's structs and the simulator's
// /dev/qprof (simulator/drivers/qprof.py), which decides what happens.
#include <QProfilerApi.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <sstream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

struct Session {
    int fd = open("/dev/qprof", O_RDWR | O_CLOEXEC);
    void (*on_result)(LpProfilingResult) = nullptr;
    void (*on_message)(LpProfilingMessage) = nullptr;
    std::thread streamer;

    void tell(const std::string &request) const
    {
        if (write(fd, request.data(), request.size()) < 0)
            abort();
    }

    std::string listen() const
    {
        std::vector<char> text(1 << 16);
        const ssize_t length = read(fd, text.data(), text.size());
        std::string reply(text.data(), length > 0 ? length : 0);
        if (reply == "crash")
            raise(SIGKILL);
        return reply;
    }

    eReturnCode ask(const std::string &request) const
    {
        tell(request);
        const std::string reply = listen();
        if (reply != "ok" && on_message) {
            ProfilingMessage message = {};
            snprintf(reinterpret_cast<char *>(message.message), sizeof message.message, "%s", reply.c_str());
            on_message(&message);
        }
        return reply == "ok" ? RETURN_CODE_SUCCESS : RETURN_CODE_FAIL;
    }
};

std::atomic<int> unfreed_results;

Session &session_of(LpContextRequest context)
{
    return *static_cast<Session *>(context->session);
}

std::string text_of(const CapabilityName &name)
{
    return {reinterpret_cast<const char *>(name.capabilityName), name.capabilityNameLen};
}

void set_value(MetricValue &value, const std::string &type, double number)
{
    if (type == "double") {
        value.dataType = DATA_TYPE_DOUBLE;
        value.doubleValue = number;
    } else if (type == "float") {
        value.dataType = DATA_TYPE_FLOAT;
        value.floatValue = static_cast<float>(number);
    } else if (type == "uint32") {
        value.dataType = DATA_TYPE_UINT32;
        value.uint32Value = static_cast<uint32_t>(number);
    } else {
        value.dataType = DATA_TYPE_UINT64;
        value.uint64Value = static_cast<uint64_t>(number);
    }
}

LpProfilingResult make_result(const std::string &text)
{
    std::vector<MetricResponse> samples;
    std::istringstream words(text);
    MetricResponse sample = {};
    for (std::string type, number; words >> sample.metricId >> sample.timestamp >> type >> number;) {
        set_value(sample.value, type, strtod(number.c_str(), nullptr));
        samples.push_back(sample);
    }
    auto *result = new ProfilingResult();
    result->resultType = RESULT_TYPE_GENERIC_STRUCT;
    result->profilingResultGeneric = new ProfilingResultGeneric();
    result->profilingResultGeneric->metricResponse = new MetricResponse[samples.size()];
    result->profilingResultGeneric->metricResponseLen = samples.size();
    std::copy(samples.begin(), samples.end(), result->profilingResultGeneric->metricResponse);
    unfreed_results++;
    return result;
}

void stream(const Session *session)
{
    session->on_result(nullptr);
    for (std::string batch; !(batch = session->listen()).empty();)
        session->on_result(make_result(batch));
}

} // namespace

eReturnCode qp_initialize(LpContextRequest context, void *)
{
    puts("started by the vendor's library, which prints what it likes");
    fflush(stdout);
    Session session;
    const char *backends = getenv("QMONITOR_BACKEND_LIB_PATH");
    if (session.fd < 0 || !backends ||
        session.ask(std::string("initialize ") + backends) != RETURN_CODE_SUCCESS)
        return RETURN_CODE_FAIL;
    context->session = new Session(std::move(session));
    return RETURN_CODE_SUCCESS;
}

void qp_setResultCallback(LpContextRequest context, void (*callback)(LpProfilingResult))
{
    session_of(context).on_result = callback;
}

void qp_setMessageCallback(LpContextRequest context, void (*callback)(LpProfilingMessage))
{
    session_of(context).on_message = callback;
}

eReturnCode qp_getCapabilities(LpContextRequest context, CapabilitiesResponse *response)
{
    session_of(context).tell("capabilities");
    std::istringstream words(session_of(context).listen());
    for (std::string name; words >> name;) {
        Capability &capability = response->capabilities[response->capabilitiesLen++];
        CapabilityName &field = capability.capabilityName;
        field.capabilityNameLen = snprintf(reinterpret_cast<char *>(field.capabilityName),
                                           CAPABILITY_NAME_LENGTH, "%s", name.c_str());
        capability.samplingRatesLen = capability.streamingRatesLen = 2;
        words >> capability.samplingRates[0] >> capability.samplingRates[1];
        words >> capability.streamingRates[0] >> capability.streamingRates[1];
    }
    return RETURN_CODE_SUCCESS;
}

eReturnCode qp_start(LpContextRequest context, ProfilingEventStartConfiguration *configuration)
{
    if (configuration->resultType != RESULT_TYPE_GENERIC_STRUCT || configuration->profilerConfig)
        return RETURN_CODE_FAIL;
    std::ostringstream request;
    request << "start " << text_of(configuration->capabilityName) << " " << configuration->samplingRate << " "
            << configuration->streamingRate;
    for (size_t i = 0; i < configuration->metricIds.metricIdsLen; i++)
        request << " " << configuration->metricIds.metricIds[i];
    Session &session = session_of(context);
    const eReturnCode code = session.ask(request.str());
    if (code == RETURN_CODE_SUCCESS)
        session.streamer = std::thread(stream, &session);
    return code;
}

eReturnCode qp_freeProfilingResult(LpProfilingResult result)
{
    delete[] result->profilingResultGeneric->metricResponse;
    delete result->profilingResultGeneric;
    delete result;
    unfreed_results--;
    return RETURN_CODE_SUCCESS;
}

eReturnCode qp_stop(LpContextRequest context, ProfilingEventStopConfiguration *configuration)
{
    session_of(context).tell("stop " + text_of(configuration->capabilityName));
    session_of(context).streamer.join();
    return RETURN_CODE_SUCCESS;
}

eReturnCode qp_destroy(LpContextRequest context)
{
    session_of(context).tell("destroy " + std::to_string(unfreed_results));
    close(session_of(context).fd);
    delete &session_of(context);
    return RETURN_CODE_SUCCESS;
}
