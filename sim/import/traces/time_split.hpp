#pragma once

#include <vector>

#include "sim/import/traces/trace.hpp"
#include "sim/import/traces/trace_summary.hpp"

namespace ringsim {

/// From the first kernel's start to the last one's end.
TraceInterval span_of(const Trace& trace);

TimeSplit split_whole_trace(const Trace& trace);

struct StepsOnGpu {
  std::vector<TracedStep> steps;
  std::vector<TraceInterval> windows;        // of each step
  std::vector<std::int32_t> step_of_kernel;  // -1: launched outside the steps
  std::optional<std::size_t> typical;
};

StepsOnGpu split_steps(const Trace& trace);

/// The kernels within the window, in at most max_traced_spans.
std::vector<TracedSpan> merged_timeline(const Trace& trace, const TraceInterval& window);

}  // namespace ringsim
