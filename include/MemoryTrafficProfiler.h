// A C++14 class over memtraffic.h, for code that was written for the MemoryTrafficProfiler library.
//
// This interface cannot say "unknown" or "estimated". So here alone, a count that has no split is returned as
// reads, with 0 writes, and a figure that is unavailable is 0; Stop() returns false in that case.
// memtraffic.h gives every figure with its quality.
#ifndef MEMORY_TRAFFIC_PROFILER_H
#define MEMORY_TRAFFIC_PROFILER_H

#include "memtraffic.h"

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace memory_traffic_profiler
{

enum class BackendCategory {
    GPU,
    CPU,
    NPU
};

class MemoryTrafficProfiler
{
public:
    MemoryTrafficProfiler() = default;
    MemoryTrafficProfiler(const MemoryTrafficProfiler &) = delete;
    MemoryTrafficProfiler &operator=(const MemoryTrafficProfiler &) = delete;

    ~MemoryTrafficProfiler()
    {
        mtp_session_close(session_);
    }

    // The first that works of Mali, Adreno, CPU and NPU. After a failure, mtp_last_error() says why the last
    // did not.
    bool Initialize()
    {
        return Open({"mali", "adreno", "qprof-gpu", "cpu", "npu"});
    }

    bool Initialize(BackendCategory category)
    {
        if (category == BackendCategory::GPU)
            return Open({"mali", "adreno", "qprof-gpu"});
        return Open({category == BackendCategory::CPU ? "cpu" : "npu"});
    }

    // Counts from zero.
    bool Start()
    {
        if (mtp_session_start(session_) != MTP_OK)
            return false;
        profiling_ = true;
        return true;
    }

    // False if it was not running, or if the source gave no figure.
    bool Stop()
    {
        if (mtp_session_stop(session_) != MTP_OK)
            return false;
        profiling_ = false;
        return Read().total_quality != MTP_UNAVAILABLE;
    }

    bool IsProfiling() const
    {
        return profiling_;
    }

    // "Mali", "Adreno", "CPU" or "NPU"; nullptr until Initialize() succeeds.
    const char *GetBackendName() const
    {
        return name_;
    }

    // Bytes since Start(), up to now or up to Stop().
    uint64_t GetReadMemoryTraffic() const
    {
        const mtp_reading reading = Read();
        return HasSplit(reading) ? reading.read_bytes : reading.total_bytes;
    }

    uint64_t GetWriteMemoryTraffic() const
    {
        const mtp_reading reading = Read();
        return HasSplit(reading) ? reading.write_bytes : 0;
    }

    uint64_t GetTotalMemoryTraffic() const
    {
        const mtp_reading reading = Read();
        return reading.total_quality == MTP_UNAVAILABLE ? reading.read_bytes : reading.total_bytes;
    }

private:
    static bool HasSplit(const mtp_reading &reading)
    {
        return reading.read_quality != MTP_UNAVAILABLE;
    }

    bool Open(std::initializer_list<const char *> sources)
    {
        if (profiling_)
            return false;
        mtp_session_close(session_);
        name_ = nullptr;
        for (const char *source : sources) {
            mtp_session_opts opts{};
            opts.size = sizeof opts;
            opts.sources = source;
            if (mtp_session_open(&opts, &session_) != MTP_OK)
                continue;
            const std::string word = source;
            name_ = word == "mali" ? "Mali" : word == "cpu" ? "CPU" : word == "npu" ? "NPU" : "Adreno";
            return true;
        }
        return false;
    }

    mtp_reading Read() const
    {
        mtp_reading reading{};
        reading.size = sizeof reading;
        mtp_session_read(session_, 0, &reading);
        return reading;
    }

    mtp_session *session_ = nullptr;
    const char *name_ = nullptr;
    std::atomic<bool> profiling_{false};
};

} // namespace memory_traffic_profiler

#endif
