#include "sim/plan/search/departures.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

/// Of a size or a placement, which adds no risk.
constexpr double setting_gain = 3e-3;

/// Visits the candidate's value and the plain one of each option in which they differ.
void for_each_option(auto& candidate, const Candidate& plain, const auto& visit) {
  const auto compare = [&](auto& own, const auto& usual) {
    if (own != usual) visit(own, usual);
  };
  compare(candidate.layout.schedule, plain.layout.schedule);
  compare(candidate.layout.stage_layers, plain.layout.stage_layers);
  compare(candidate.choices.recompute_layers, plain.choices.recompute_layers);
  compare(candidate.choices.recompute_modules, plain.choices.recompute_modules);
  compare(candidate.choices.dispatcher, plain.choices.dispatcher);
  compare(candidate.choices.overlap_dispatch, plain.choices.overlap_dispatch);
  compare(candidate.choices.cuda_graphs, plain.choices.cuda_graphs);
  compare(candidate.choices.context_by_sample, plain.choices.context_by_sample);
}

}  // namespace

double handicap_of(const Job& job, const Candidate& candidate, const Candidate& plain) {
  const std::array departs{candidate.micro_batch != plain.micro_batch, candidate.chunk != plain.chunk,
                           candidate.shard_group != plain.shard_group, candidate.layout.order != plain.layout.order,
                           candidate.layout.expert_tensor != default_expert_tensor(job, candidate.layout)};
  double handicap = 1 + setting_gain * std::ranges::count(departs, true);
  for_each_option(candidate, plain, [&](const auto&, const auto&) { handicap *= 1 + option_gain; });
  return handicap;
}

std::vector<Candidate> with_one_option_fewer(const Candidate& candidate, const Candidate& plain) {
  std::vector<Candidate> found;
  Candidate changed = candidate;
  for_each_option(changed, plain, [&](auto& own, const auto& usual) {
    auto kept = std::exchange(own, usual);
    found.push_back(changed);
    own = std::move(kept);
  });
  return found;
}

}  // namespace ringsim
