#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ringsim/explain.hpp"
#include "sim/explain/gap.hpp"
#include "sim/explain/improvements.hpp"
#include "sim/explain/trace_comparison.hpp"

namespace ringsim {

/// Where a real job's time went.
struct Explanation {
  std::optional<TracedJob> traces;

  // With a scenario.
  std::optional<Prediction> prediction;
  Measured measured;                          // the step time is that of the traces, if they are compared
  std::optional<TraceComparison> comparison;  // if the traces can be of the scenario's job
  std::string match;                          // what of the traces is compared, or why nothing is
  std::optional<GapCauses> gap;               // with a step time and no comparison
  std::vector<Improvement> improvements;
  std::vector<std::string> notes;

  bool has_unmatched_traces() const { return traces && prediction && !comparison; }
};

/// A scenario's figures, with those of the request in their place.
Measured measured_of(Measured measured, const ExplainRequest& request);

/// Throws InputError if there are neither traces nor a scenario with a step time.
Explanation explain(const Presets& presets, std::optional<Scenario> scenario, const ExplainRequest& request,
                    const Runtime& runtime);

}  // namespace ringsim
