#pragma once

#include <string>
#include <vector>

#include "sim/import/traces/trace_summary.hpp"

namespace ringsim {

/// The rank to show where only one is: that which the others wait for, or else the first.
const TraceSummary& leading_trace(const TracedJob& traces);

struct IdleGap {
  double start_s = 0;  // from the start of the trace's typical()
  double seconds = 0;
};

IdleGap longest_gap(const TraceSummary& trace);
/// What most of its idle time is, and what to do about it.
std::string idle_advice(const TraceSummary& trace);

/// What its split suggests without a prediction, the largest share first. A sentence or two each.
std::vector<std::string> trace_findings(const TraceSummary& trace);

}  // namespace ringsim
