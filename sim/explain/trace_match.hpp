#pragma once

// Whether traces can be of a scenario's job, and how many of its steps they hold.

#include <optional>
#include <string>

#include "sim/explain/profiled_step.hpp"
#include "sim/import/traces/trace_summary.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// Why not, and what to do about it; empty if nothing in the files says that they are of another job.
std::string other_job_reason(const Presets& presets, const Job& job, const TracedJob& traces);

/// A file without marks may hold a stray kernel long before or after its step. Closes that gap, and returns its length.
double close_edge_gap(TraceSummary& trace);

struct StepMatch {
  std::optional<double> steps;  // of the scenario, in a trace's typical(); nothing if that cannot be told
  std::string account;          // what is compared, or else why nothing is
};

/// `stated_steps`: the user's own count, which is then not doubted.
StepMatch match_steps(const TracedJob& traces, const Job& job, const ProfiledStep& predicted, const Measured& measured,
                      std::optional<double> stated_steps);

}  // namespace ringsim
