#include "sim/plan/search/refinements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/workload/layout/recomputed_modules.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

struct Speedup {
  Feature feature;
  bool Pinned::* pinned;
  bool depends_on_pipeline;
  void (*take)(Candidate&);
};

// A candidate that has no room for all that pay drops them from the last, so those that need memory come late.
constexpr std::array<Speedup, 7> all_speedups{{
    {Feature::context_by_sample, &Pinned::context_by_sample, false,
     [](Candidate& candidate) { candidate.choices.context_by_sample = true; }},
    {Feature::deepep, &Pinned::dispatcher, false,
     [](Candidate& candidate) { candidate.choices.dispatcher = Dispatcher::deepep; }},
    {Feature::hybridep, &Pinned::dispatcher, false,
     [](Candidate& candidate) { candidate.choices.dispatcher = Dispatcher::hybridep; }},
    {Feature::cuda_graphs, &Pinned::cuda_graphs, false,
     [](Candidate& candidate) { candidate.choices.cuda_graphs = true; }},
    {Feature::zero_bubble, &Pinned::layout, true,
     [](Candidate& candidate) { candidate.layout.schedule = ScheduleKind::zero_bubble; }},
    {Feature::dualpipe_v, &Pinned::layout, true,
     [](Candidate& candidate) { candidate.layout.schedule = ScheduleKind::dualpipe_v; }},
    {Feature::overlap_dispatch, &Pinned::overlap_dispatch, true,
     [](Candidate& candidate) { candidate.choices.overlap_dispatch = true; }},
}};

/// A gain that was sketched for one candidate is hoped to be a tenth larger for those like it.
double hoped(double share) { return share < 1 ? std::pow(share, 1.1) : share; }

/// Without its pipeline, its placement and its sharding.
Candidate layer_split_of(const Candidate& candidate) {
  const Layout& layout = candidate.layout;
  Candidate split{.layout = {.tensor = layout.tensor,
                             .ulysses = layout.ulysses,
                             .ring = layout.ring,
                             .expert = layout.expert,
                             .expert_tensor = layout.expert_tensor},
                  .micro_batch = candidate.micro_batch,
                  .chunk = candidate.chunk};
  split.choices.recompute = candidate.choices.recompute;
  split.choices.dispatcher = candidate.choices.dispatcher;
  split.choices.cuda_graphs = candidate.choices.cuda_graphs;
  return split;
}

/// By the time that they take for each byte that they free. With all of them, a dense model's recomputation would be
/// selective.
std::vector<std::vector<RecomputedModule>> ever_more_modules(const Model& model) {
  using enum RecomputedModule;
  const std::vector<RecomputedModule> present = modules_of(model);
  const auto has = [&](RecomputedModule module) { return std::ranges::count(present, module) > 0; };
  std::vector<std::vector<RecomputedModule>> sets;
  if (!has(moe) && !has(mla_up_proj)) return sets;
  for (const RecomputedModule module : {layernorm, moe_act, mla_up_proj, shared_experts, mlp}) {
    if (!has(module)) continue;
    sets.push_back(sets.empty() ? std::vector<RecomputedModule>{} : sets.back());
    sets.back().push_back(module);
    std::ranges::sort(sets.back());
  }
  return sets;
}

}  // namespace

Refinements::Refinements(Candidates& candidates, std::int64_t context) : candidates_(candidates), context_(context) {
  const Job& job = candidates.job();
  const Pinned& pinned = candidates.pinned();
  for (int index = 0; index < std::ssize(all_speedups) && !pinned.layout; ++index) {
    const Speedup& speedup = all_speedups.at(index);
    if (offers(job.software, speedup.feature) && !(pinned.*speedup.pinned)) speedups_.push_back(index);
  }
  searches_recomputation_ =
      job.workload.kind == WorkloadKind::train && !pinned.recompute && !pinned.recomputed_parts &&
      (offers(job.software, Feature::recompute_layers) || offers(job.software, Feature::recompute_modules));
  if (!searches_recomputation_ || !offers(job.software, Feature::recompute_modules)) return;
  modules_ = ever_more_modules(job.model);
  has_latent_attention_ = !modules_.empty() && std::ranges::count(modules_.back(), RecomputedModule::mla_up_proj) > 0;
}

std::vector<Hope> Refinements::quicker_than(const Candidate& plain) {
  std::vector<Hope> hopes;
  Hope hope{plain};
  const auto add_balanced = [&] {
    if (std::optional<Hope> even = balanced(hope)) hopes.push_back(std::move(*even));
  };
  add_balanced();
  for (const Gain& gain : gains_of(plain)) {
    all_speedups.at(gain.speedup).take(hope.candidate);
    hope.share = hoped(gain.share);
    hopes.push_back(hope);
    add_balanced();
  }
  return hopes;
}

std::vector<Candidate> Refinements::with_one_more(const Candidate& candidate) {
  std::vector<Candidate> found;
  for (const int speedup : speedups_) {
    if (std::optional<Candidate> changed = with_speedup(candidate, speedup)) found.push_back(std::move(*changed));
  }
  return found;
}

std::optional<Candidate> Refinements::with_speedup(const Candidate& candidate, int speedup) {
  Candidate changed = candidate;
  all_speedups.at(speedup).take(changed);
  if (changed == candidate || !candidates_.runs_with(changed, context_, all_speedups.at(speedup).feature))
    return std::nullopt;
  return changed;
}

Refinements::Situation Refinements::situation_of(const Candidate& plain) {
  Situation situation{layer_split_of(plain)};
  bool depends_on_pipeline = false;
  for (const int speedup : speedups_) {
    if (!with_speedup(plain, speedup)) continue;
    situation.open |= 1U << speedup;
    depends_on_pipeline |= all_speedups.at(speedup).depends_on_pipeline;
  }
  if (!depends_on_pipeline) return situation;
  constexpr unsigned many_rounds = 8;
  const Layout& layout = plain.layout;
  const unsigned rounds = candidates_.select(plain, context_)->micro_batches / layout.pipeline;
  situation.rounds = (layout.pipeline > 1 ? 1 : -1) * static_cast<int>(std::bit_floor(std::min(rounds, many_rounds)));
  situation.has_pairs = layout.virtual_stages == 2;
  return situation;
}

const std::vector<Refinements::Gain>& Refinements::gains_of(const Candidate& plain) {
  const auto [entry, is_new] = gains_.try_emplace(situation_of(plain));
  if (!is_new || entry->first.open == 0) return entry->second;
  const double plain_s = *candidates_.sketch_seconds(plain, context_);
  Candidate reached = plain;
  double reached_s = plain_s;
  for (const int speedup : speedups_) {
    const std::optional<Candidate> changed = with_speedup(reached, speedup);
    const std::optional<double> seconds = changed ? candidates_.sketch_seconds(*changed, context_) : std::nullopt;
    if (!seconds || *seconds * (1 + departure_gain) >= reached_s) continue;
    reached = *changed;
    reached_s = *seconds;
    entry->second.push_back({speedup, reached_s / plain_s});
  }
  return entry->second;
}

std::optional<Hope> Refinements::balanced(const Hope& hope) {
  const Job& job = candidates_.job();
  const Layout& layout = hope.candidate.layout;
  if (layout.pipeline == 1 || job.workload.kind != WorkloadKind::train || candidates_.pinned().layout)
    return std::nullopt;
  const Candidate split = layer_split_of(hope.candidate);
  Candidate pipelined = split;
  pipelined.layout.pipeline = layout.pipeline;
  pipelined.layout.virtual_stages = layout.virtual_stages;
  pipelined.layout.schedule = layout.schedule;
  const auto [balance, is_new] = balances_.try_emplace(pipelined);
  if (is_new) {
    const auto [model, is_new_split] = model_seconds_.try_emplace(split);
    if (is_new_split) {
      // There each unit's passes are blocks of their own.
      Candidate unpaired = hope.candidate;
      unpaired.layout.schedule = ScheduleKind::one_forward_one_backward;
      unpaired.choices.overlap_dispatch = false;
      model->second = model_seconds(job, *candidates_.select(unpaired, context_), candidates_.simulator().machine());
    }
    if (const std::optional<Partition> partition = candidates_.select(hope.candidate, context_))
      balance->second = balance_stages(model->second, partition->schedule, stage_layers_of(job));
  }
  if (!balance->second || balance->second->share * (1 + departure_gain) >= 1) return std::nullopt;
  Hope even{hope.candidate, hope.share * balance->second->share};
  even.candidate.layout.stage_layers = balance->second->stage_layers;
  return even;
}

double Refinements::share_under(Recompute recompute, const Candidate& plain) {
  if (recompute == plain.choices.recompute) return 1;
  const auto [entry, is_new] = recompute_shares_.try_emplace({layer_split_of(plain), recompute});
  if (!is_new) return entry->second;
  Candidate changed = plain;
  changed.choices.recompute = recompute;
  const double plain_s = *candidates_.sketch_seconds(plain, context_);
  return entry->second = candidates_.sketch_seconds(changed, context_).value_or(plain_s) / plain_s;
}

std::optional<double> Refinements::share_without_recomputing(const Candidate& plain) {
  if (!searches_recomputation_) return std::nullopt;
  return hoped(share_under(Recompute::none, plain));
}

std::vector<std::vector<Hope>> Refinements::recomputing_steps(const Candidate& refined, const Candidate& plain) {
  // Where only whole layers made room, so did no modules that selective recomputation has too.
  const bool tries_modules = plain.choices.recompute <= Recompute::selective || has_latent_attention_;
  return {tries_modules ? module_steps(refined) : std::vector<Hope>{}, layer_steps(refined, plain)};
}

std::vector<Hope> Refinements::module_steps(const Candidate& refined) {
  std::vector<Hope> steps;
  const auto add = [&](Recompute recompute, std::vector<RecomputedModule> modules) {
    Candidate step = refined;
    step.choices.recompute = recompute;
    step.choices.recompute_modules = std::move(modules);
    if (candidates_.runs(step, context_)) steps.push_back({std::move(step)});
  };
  for (const std::vector<RecomputedModule>& modules : modules_) add(Recompute::none, modules);
  if (!has_latent_attention_ || refined.choices.recompute == Recompute::none) add(Recompute::selective, {});
  if (has_latent_attention_) add(Recompute::selective, {RecomputedModule::mla_up_proj});
  return steps;
}

std::vector<Hope> Refinements::layer_steps(const Candidate& refined, const Candidate& plain) {
  Candidate step = refined;
  step.choices.recompute = Recompute::full;
  step.choices.recompute_layers = 1;
  if (!candidates_.runs(step, context_) || !candidates_.select(step, context_)) return {};
  const int layers = std::ranges::max(stage_layers_of(candidates_.job()));
  const double added_share = share_under(Recompute::full, plain) / share_under(Recompute::none, plain) - 1;
  std::vector<Hope> steps;
  steps.reserve(layers);
  for (int count = 1; count <= layers; ++count) {
    step.choices.recompute_layers = count == layers ? 0 : count;
    steps.push_back({step, 1 + added_share * count / layers});
  }
  return steps;
}

}  // namespace ringsim
