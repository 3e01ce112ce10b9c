// A stand-in: see QProfilerCommon.h.
#pragma once

#include "QProfilerCommon.h"

#pragma GCC visibility push(default)
extern "C" {
eReturnCode qp_initialize(LpContextRequest context, void *options);
void qp_setResultCallback(LpContextRequest context, void (*callback)(LpProfilingResult));
void qp_setMessageCallback(LpContextRequest context, void (*callback)(LpProfilingMessage));
eReturnCode qp_getCapabilities(LpContextRequest context, CapabilitiesResponse *response);
eReturnCode qp_start(LpContextRequest context, ProfilingEventStartConfiguration *configuration);
eReturnCode qp_freeProfilingResult(LpProfilingResult result);
eReturnCode qp_stop(LpContextRequest context, ProfilingEventStopConfiguration *configuration);
eReturnCode qp_destroy(LpContextRequest context);
}
#pragma GCC visibility pop
