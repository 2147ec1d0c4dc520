#pragma once

#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/workload/layout/legality.hpp"
#include "sim/workload/layout/refusals.hpp"

namespace ringsim {

/// The software switches that a search sets.
struct Choices {
  int zero = 0;
  Recompute recompute = Recompute::none;
  bool blockwise_ffn = false;
  bool chunked_loss = false;
  bool overlap_tensor = false;

  // Only refinements change these.
  int recompute_layers = 0;
  std::vector<RecomputedModule> recompute_modules;
  Dispatcher dispatcher = Dispatcher::all_to_all;
  bool overlap_dispatch = false;
  bool cuda_graphs = false;
  bool context_by_sample = false;

  auto operator<=>(const Choices&) const = default;
};

Choices choices_of(const Software& software);

/// Everything that a search sets.
struct Candidate {
  Layout layout;
  Choices choices;
  int shard_group = 0;
  int micro_batch = 1;
  std::int64_t chunk = 0;

  void apply(Job& job) const;
  auto operator<=>(const Candidate&) const = default;
};

/// As a candidate's chunk: the smallest that is searched at each context.
inline constexpr std::int64_t smallest_chunk = -1;

/// Whether the links between a job's first GPUs are the same whatever its size, so that counts can share sketches.
bool has_fixed_links(const Job& job);

/// In rising order, from the default.
std::vector<int> expert_tensor_degrees(const Job& job, const DegreeLimits& limits, const Layout& layout);

/// Every legal layout of the features that the job's software offers, the plainest first; or the job's own, if pinned.
std::vector<Layout> candidate_layouts(const Job& job, const Pinned& pinned);

/// For each ZeRO stage, its choices from the quickest to the leanest.
std::vector<std::vector<Choices>> candidate_choices(const Job& job, const Pinned& pinned);

}  // namespace ringsim
