#pragma once

#include <sstream>
#include <string>

#include "sim/plan/planner.hpp"
#include "tests/support/support.hpp"

namespace ringsim::test {

/// From settings as after --set, separated by semicolons.
inline Scenario scenario_with(const std::string& settings) {
  std::vector<Setting> parsed;
  std::istringstream items(settings);
  for (std::string item; std::getline(items >> std::ws, item, ';');) {
    const std::size_t equals = item.find('=');
    parsed.push_back({item.substr(0, equals), item.substr(equals + 1), item});
  }
  return read_scenario(shipped(), {.overrides = parsed});
}

inline Job job_with(const std::string& settings) { return scenario_with(settings).job; }

inline double seconds_with(const std::string& settings) { return predict(job_with(settings)).step_s; }

inline Memory memory_with(const std::string& settings) {
  const Job job = job_with(settings);
  return peak_memory(job, partition_of(job));
}

// The H100's and Llama-3.1-8B's published figures.
inline constexpr double h100_flops_per_s = 989e12;
inline constexpr double llama_parameters = 8'030'261'248;
inline constexpr double llama_hidden = 4096;
inline constexpr double llama_vocab = 128'256;
inline constexpr double llama_layer_matrices = 4096.0 * (4096 + 2 * 1024 + 4096 + 3 * 14336);
inline constexpr double llama_pair_flops = 4.0 * 32 * 128;
inline constexpr double llama_kv_token_bytes = 2.0 * 8 * 128 * 2;

constexpr double causal_pairs(double tokens) { return tokens * (tokens + 1) / 2; }

}  // namespace ringsim::test
