#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// How to ask a framework for a job's layout, batch and memory choices. They hold none of the user's own text.
struct LaunchSettings {
  std::string framework;  // with the commit that they were checked against
  std::vector<std::string> environment;
  std::vector<std::string> settings;   // Megatron-LM's flags, or lines of a torchtitan configuration function
  std::vector<std::string> unmatched;  // what the prediction assumes and these do not ask for
};

/// For a training job under the megatron or torchtitan preset; nothing otherwise.
std::optional<LaunchSettings> launch_settings(const Prediction& prediction);

/// After an empty line; empty if the job has none or does not fit.
std::string launch_text(const Prediction& prediction);

// Each takes a job with every default filled in.

LaunchSettings megatron_settings(const Job& job, const Partition& partition);
LaunchSettings torchtitan_settings(const Job& job, const Partition& partition);

/// The layers of each pipeline chunk.
std::vector<int> chunk_layer_counts(const Partition& partition);

}  // namespace ringsim
