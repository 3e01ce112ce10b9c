/* A tracepoint that prints what KGSL's does. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kgsl

#if !defined(KGSL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KGSL_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT(kgsl_pwrstats, TP_PROTO(u64 beats), TP_ARGS(beats), TP_STRUCT__entry(__field(u64, beats)),
            TP_fast_assign(__entry->beats = beats;),
            TP_printk("d_name=kgsl-3d0 total=1 busy=1 ram_time=%llu ram_wait=0 context_count=1",
                      __entry->beats));

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE kgsl_trace
#include <trace/define_trace.h>
