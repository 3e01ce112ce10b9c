// The MemoryTrafficProfiler class, measuring one matrix-vector product on the CPU.
#include "matvec.h"

#include <MemoryTrafficProfiler.h>

#include <iostream>
#include <vector>

int main()
{
    using memory_traffic_profiler::BackendCategory;
    memory_traffic_profiler::MemoryTrafficProfiler profiler;
    if (!profiler.Initialize(BackendCategory::CPU)) {
        std::cerr << mtp_last_error() << '\n';
        return 1;
    }
    const std::vector<float> matrix(size_t{INPUTS} * OUTPUTS, 0.5F);
    const std::vector<float> input(INPUTS, 2.0F);
    std::vector<float> output(OUTPUTS);

    profiler.Start();
    matvec(matrix.data(), input.data(), output.data());
    if (!profiler.Stop()) {
        std::cerr << "the counters gave no figure; 'memtraffic doctor' says why\n";
        return 1;
    }
    std::cout << profiler.GetBackendName() << " read " << profiler.GetReadMemoryTraffic()
              << " bytes and wrote " << profiler.GetWriteMemoryTraffic() << "; the weights are "
              << MATRIX_BYTES << " (checksum " << output[1] << ")\n";
}
