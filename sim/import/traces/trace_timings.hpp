#pragma once

#include <filesystem>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/records/kernel_timings.hpp"

namespace ringsim {

/// The `source` of rows from traces.
inline constexpr const char* trace_source = "profiler trace";

/// One row for each certain shape, with the median time of the calls that had the GPU to themselves. The other calls of
/// products and attention are counted as `unmodelled`. Throws InputError at a trace without shapes.
KernelTimings read_trace_timings(const std::vector<std::filesystem::path>& paths, const Runtime& runtime);

}  // namespace ringsim
