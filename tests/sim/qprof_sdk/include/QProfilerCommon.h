// A stand-in for Qualcomm Profiler's header, which is not public. The names are those that public callers
// use; every order, width, size and value is made up, in two ways, so that the helper can depend on none of
// them.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef STAND_IN_SECOND_LAYOUT

#define CAPABILITY_NAME_LENGTH 128
enum eReturnCode {
    RETURN_CODE_SUCCESS,
    RETURN_CODE_FAIL,
    RETURN_CODE_WRONG_CAPABILITY
};
enum eResultType {
    RESULT_TYPE_GENERIC_STRUCT,
    RESULT_TYPE_VERBOSE_STRUCT
};
enum eDataType {
    DATA_TYPE_UINT32,
    DATA_TYPE_UINT64,
    DATA_TYPE_FLOAT,
    DATA_TYPE_DOUBLE
};
struct ContextRequest {
    void *session;
};
struct CapabilityName {
    uint8_t capabilityName[CAPABILITY_NAME_LENGTH];
    uint8_t capabilityNameLen;
};
struct MetricIds {
    uint16_t metricIds[64];
    uint8_t metricIdsLen;
};
struct Capability {
    CapabilityName capabilityName;
    uint16_t samplingRates[16], streamingRates[16];
    uint8_t samplingRatesLen, streamingRatesLen;
};
struct CapabilitiesResponse {
    uint8_t capabilitiesLen;
    Capability capabilities[32];
};
struct ProfilingEventStartConfiguration {
    CapabilityName capabilityName;
    MetricIds metricIds;
    uint16_t samplingRate, streamingRate;
    eResultType resultType;
    uint8_t *profilerConfig;
    uint16_t profilerConfigLen;
};
struct ProfilingEventStopConfiguration {
    CapabilityName capabilityName;
    MetricIds metricIds;
};
struct MetricValue {
    eDataType dataType;
    union {
        uint32_t uint32Value;
        uint64_t uint64Value;
        float floatValue;
        double doubleValue;
    };
};
struct MetricResponse {
    uint16_t metricId;
    uint64_t timestamp;
    MetricValue value;
};
struct ProfilingResultGeneric {
    MetricResponse *metricResponse;
    uint16_t metricResponseLen;
};
struct ProfilingResult {
    eResultType resultType;
    ProfilingResultGeneric *profilingResultGeneric;
};
struct ProfilingMessage {
    uint8_t message[256];
};

#else

#define CAPABILITY_NAME_LENGTH 61
enum eReturnCode {
    RETURN_CODE_WRONG_CAPABILITY = -3,
    RETURN_CODE_FAIL = 0,
    RETURN_CODE_SUCCESS = 1
};
enum eResultType : uint8_t {
    RESULT_TYPE_VERBOSE_STRUCT = 0,
    RESULT_TYPE_GENERIC_STRUCT = 5
};
enum eDataType : uint16_t {
    DATA_TYPE_DOUBLE = 2,
    DATA_TYPE_FLOAT,
    DATA_TYPE_UINT64,
    DATA_TYPE_UINT32
};
struct ContextRequest {
    char reserved[9000];
    void *session;
};
struct CapabilityName {
    size_t capabilityNameLen;
    char capabilityName[CAPABILITY_NAME_LENGTH];
};
struct MetricIds {
    uint32_t metricIdsLen;
    uint32_t metricIds[300];
};
struct Capability {
    uint32_t streamingRatesLen, streamingRates[5], samplingRatesLen, samplingRates[40];
    CapabilityName capabilityName;
};
struct CapabilitiesResponse {
    Capability capabilities[200];
    int32_t capabilitiesLen;
};
struct ProfilingEventStartConfiguration {
    size_t profilerConfigLen;
    char *profilerConfig;
    eResultType resultType;
    uint32_t streamingRate, samplingRate;
    MetricIds metricIds;
    CapabilityName capabilityName;
};
struct ProfilingEventStopConfiguration {
    MetricIds metricIds;
    CapabilityName capabilityName;
};
struct MetricValue {
    double doubleValue;
    uint64_t uint64Value;
    float floatValue;
    uint32_t uint32Value;
    eDataType dataType;
};
struct MetricResponse {
    MetricValue value;
    int64_t timestamp;
    char reserved[20];
    uint32_t metricId;
};
struct ProfilingResultGeneric {
    size_t metricResponseLen;
    MetricResponse *metricResponse;
};
struct ProfilingResult {
    void *other;
    ProfilingResultGeneric *profilingResultGeneric;
    eResultType resultType;
};
struct ProfilingMessage {
    int level;
    char message[1024];
};

#endif

typedef ContextRequest *LpContextRequest;
typedef ProfilingResult *LpProfilingResult;
typedef ProfilingMessage *LpProfilingMessage;
