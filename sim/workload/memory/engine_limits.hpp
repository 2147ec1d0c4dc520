#pragma once

#include <optional>

#include "sim/workload/job.hpp"

namespace ringsim {

/// The largest step of one of an inference engine's schedulers. The engine keeps that step's memory from its cache.
struct EngineLimits {
  int token_budget = 0;
  int sequences = 0;
  int graph_tokens = 0;          // of the largest iteration that a graph replays, if it only decodes
  int prefill_graph_tokens = 0;  // and if it has a prompt's chunk
};

/// The software's or, where it gives none, its engine's for the job's GPU. All are 0 unless a real engine runs the job.
EngineLimits engine_limits(const Job& job);

/// The software's, with what its engine changes for the job's layout.
Batching engine_batching(const Job& job);

/// SGLang's share of the memory for weights and cache. Nothing where the fraction bounds all of an engine's tensors.
std::optional<double> static_memory_fraction(const Job& job);

}  // namespace ringsim
