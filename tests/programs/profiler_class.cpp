// Measures played traffic with the C++ class, for the category in its argument: any, cpu or gpu.
#include "play.h"

#include <MemoryTrafficProfiler.h>

#include <iostream>

int main(int argc, char **argv)
{
    using memory_traffic_profiler::BackendCategory;
    const std::string category = argc > 1 ? argv[1] : "any";
    memory_traffic_profiler::MemoryTrafficProfiler profiler;
    const bool works = category == "any" ? profiler.Initialize()
                                         : profiler.Initialize(category == "cpu" ? BackendCategory::CPU
                                                                                 : BackendCategory::GPU);
    for (int round = 0; round < 2; round++) {
        if (profiler.Start() != works || profiler.Start() || profiler.IsProfiling() != works)
            return 1;
        play_cpu(0, 640, 640);
        play_on(PLAY_GPU, 64000, 6400);
        if (profiler.Stop() != works || profiler.Stop() || profiler.IsProfiling())
            return 1;
    }
    std::cout << (works ? profiler.GetBackendName() : "none") << ' ' << profiler.GetReadMemoryTraffic() << ' '
              << profiler.GetWriteMemoryTraffic() << ' ' << profiler.GetTotalMemoryTraffic() << '\n';
}
