#pragma once

// What Workspace::explain takes and returns. docs/explain.md describes the figures.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/export.hpp"
#include "ringsim/results.hpp"

namespace ringsim {

struct ExplainRequest {
  std::vector<std::filesystem::path> traces = {};  // of PyTorch's profiler, or folders of them
  // Each takes the place of the scenario's own `measured`.
  std::optional<double> step_time_s = {};
  std::optional<double> peak_memory_bytes = {};
  std::optional<double> reserved_memory_bytes = {};
  /// Of the scenario, in each marked step of a trace, or in all of one without marks. Default: 1, if that can be so.
  std::optional<double> steps = {};
};

/// Tells a trace, or a folder of them, from a scenario by how it starts.
RINGSIM_API bool is_profiler_trace(const std::filesystem::path& path);

namespace detail {
struct ExplanationState;
}  // namespace detail

/// Where a real job's time went.
class RINGSIM_API ExplanationResult : public detail::Shared<detail::ExplanationState> {
 public:
  /// "attention", "products", "other_kernels", "exposed_communication" and "idle". They add up to a step.
  using Parts = std::map<std::string, double>;

  struct Rank {
    std::optional<int> rank;
    Parts measured_s;   // of a typical step, or of the whole file if it marks none and is not compared
    Parts predicted_s;  // empty unless the trace is compared with the scenario
  };

  /// What would alone account for the gap to a measured step time.
  struct Cause {
    std::string name;            // "network"
    std::string finding;         // "the NICs run as if rated at 12.5 GB/s, not 50.0 GB/s"
    std::optional<double> size;  // a factor, or a stall's seconds; empty for a setting
  };

  struct Change {
    std::string name;
    std::vector<std::string> settings;  // KEY=VALUE
    double least_step_time_s = 0;       // of the real job with it
    double most_step_time_s = 0;
  };

  using Shared::Shared;

  /// False if there are traces and a scenario, and they cannot be of the same step.
  bool succeeds() const;
  std::string answer() const;

  std::vector<Rank> ranks() const;
  /// The one that the others wait for.
  std::optional<int> straggler() const;
  std::optional<PredictionResult> prediction() const;
  /// The likeliest first.
  std::vector<Cause> causes() const;
  /// The quickest first.
  std::vector<Change> changes() const;

  std::string text() const;
  std::string json() const;
  std::string html(const std::string& command = "") const;
};

}  // namespace ringsim
