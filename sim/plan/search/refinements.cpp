#include "sim/plan/search/refinements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/plan/search/departures.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

/// What a speed-up changes, and so how its gain is measured.
enum class Reach { layers, step, pipeline };

struct Speedup {
  Feature feature;
  bool Pinned::* pinned;
  Reach reach;
  void (*take)(Candidate&);
};

// A candidate that has no room for all that pay drops them from the last, so those that need memory come late.
constexpr std::array<Speedup, 7> all_speedups{{
    {Feature::context_by_sample, &Pinned::context_by_sample, Reach::step,
     [](Candidate& candidate) { candidate.choices.context_by_sample = true; }},
    {Feature::deepep, &Pinned::dispatcher, Reach::layers,
     [](Candidate& candidate) { candidate.choices.dispatcher = Dispatcher::deepep; }},
    {Feature::hybridep, &Pinned::dispatcher, Reach::layers,
     [](Candidate& candidate) { candidate.choices.dispatcher = Dispatcher::hybridep; }},
    {Feature::cuda_graphs, &Pinned::cuda_graphs, Reach::layers,
     [](Candidate& candidate) { candidate.choices.cuda_graphs = true; }},
    {Feature::zero_bubble, &Pinned::layout, Reach::pipeline,
     [](Candidate& candidate) { candidate.layout.schedule = ScheduleKind::zero_bubble; }},
    {Feature::dualpipe_v, &Pinned::layout, Reach::pipeline,
     [](Candidate& candidate) { candidate.layout.schedule = ScheduleKind::dualpipe_v; }},
    {Feature::overlap_dispatch, &Pinned::overlap_dispatch, Reach::pipeline,
     [](Candidate& candidate) { candidate.choices.overlap_dispatch = true; }},
}};

/// A gain that was sketched for one candidate is hoped to be a twentieth larger for those like it.
double hoped(double share) { return share < 1 ? std::pow(share, 1.05) : share; }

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

/// Kinds of ring differ in their launches and their exposed hops, which only some gains depend on.
void take_ring(Candidate& split, const Candidate& candidate) {
  split.layout.inner_ring = candidate.layout.inner_ring;
  split.layout.tokens = candidate.layout.tokens;
  split.layout.exchange = candidate.layout.exchange;
}

/// The micro-batch hardly changes how the parts of a model compare.
Candidate stage_split_of(const Candidate& candidate) {
  Candidate split = layer_split_of(candidate);
  take_ring(split, candidate);
  split.micro_batch = 1;
  split.layout.pipeline = candidate.layout.pipeline;
  split.layout.virtual_stages = candidate.layout.virtual_stages;
  split.layout.schedule = candidate.layout.schedule;
  return split;
}

}  // namespace

int rounds_of(double micro_batches, const Layout& layout) {
  constexpr double many_rounds = 8;
  return static_cast<int>(std::bit_floor<unsigned>(std::min(micro_batches / layout.pipeline, many_rounds)));
}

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
  modules_ = searched_modules(job, pinned);
  has_latent_attention_ = !modules_.empty() && std::ranges::count(modules_.back(), RecomputedModule::mla_up_proj) > 0;
}

std::vector<Hope> Refinements::speedups_of(const Candidate& plain, bool only_of_layers) {
  std::vector<Hope> hopes{{plain}};
  for (const int speedup : speedups_) {
    if (only_of_layers && all_speedups.at(speedup).reach != Reach::layers) continue;
    std::optional<Candidate> changed = with_speedup(hopes.back().candidate, speedup);
    const double share = changed ? share_with(speedup, hopes.back().candidate, *changed) : 1;
    if (share * (1 + option_gain) < 1) hopes.push_back({std::move(*changed), hopes.back().share * hoped(share)});
  }
  return hopes;
}

std::vector<Hope> Refinements::speedups_beside_modules(const Candidate& plain, const Candidate& quickest) {
  if (plain.choices.recompute == Recompute::none || modules_.empty() || !tries_modules(plain)) return {};
  // They only add memory, so there must be room without them.
  Candidate bare = quickest;
  bare.choices.recompute = Recompute::none;
  bare.choices.recompute_modules = modules_.back();
  if (!candidates_.fits(bare, context_)) return {};
  bare = plain;
  bare.choices.recompute = Recompute::none;
  std::vector<Hope> hopes = speedups_of(bare);
  std::erase_if(hopes, [&](Hope hope) {
    hope.candidate.choices.recompute = plain.choices.recompute;
    return candidates_.runs(hope.candidate, context_);
  });
  return hopes;
}

std::vector<Candidate> Refinements::with_one_more(const Candidate& candidate) {
  std::vector<Candidate> found;
  for (const int speedup : speedups_) {
    if (std::optional<Candidate> changed = with_speedup(candidate, speedup)) found.push_back(std::move(*changed));
  }
  return found;
}

std::optional<Candidate> Refinements::with_graphs(const Candidate& candidate) {
  const auto feature_of = [](int speedup) { return all_speedups.at(speedup).feature; };
  const auto open = std::ranges::find(speedups_, Feature::cuda_graphs, feature_of);
  return open == speedups_.end() ? std::nullopt : with_speedup(candidate, *open);
}

std::optional<Candidate> Refinements::with_speedup(const Candidate& candidate, int speedup) {
  Candidate changed = candidate;
  all_speedups.at(speedup).take(changed);
  if (changed == candidate || !candidates_.runs_with(changed, context_, all_speedups.at(speedup).feature))
    return std::nullopt;
  return changed;
}

double Refinements::share_with(int speedup, const Candidate& without, const Candidate& with) {
  Situation situation{layer_split_of(without), speedup};
  situation.split.choices.recompute = Recompute::none;
  const Reach reach = all_speedups.at(speedup).reach;
  const bool by_layers = reach == Reach::layers && candidates_.job().workload.kind == WorkloadKind::train;
  if (by_layers && with.choices.cuda_graphs) take_ring(situation.split, without);
  if (reach == Reach::pipeline) {
    const std::optional<Partition> partition = candidates_.select(with, context_);
    if (!partition) return 1;
    situation.rounds = rounds_of(partition->micro_batches, with.layout);
    if (partition->schedule.has_backward()) situation.split.micro_batch = 1;
    situation.split.layout.pipeline = std::min(with.layout.pipeline, 2);
    // What a schedule gains is the bubble, however the layers are split.
    if (const Layout& layout = without.layout; with.layout.schedule != layout.schedule)
      situation.split = {
          {.pipeline = layout.pipeline, .virtual_stages = layout.virtual_stages, .schedule = layout.schedule}};
    situation.split.layout.schedule = without.layout.schedule;
  }
  if (const auto known = speedup_shares_.find(situation); known != speedup_shares_.end()) return known->second;
  const std::optional<double> share = by_layers ? layers_share(without, with) : sketch_share(without, with);
  // That one candidate is not legal with it says nothing of the others.
  if (share) speedup_shares_.emplace(std::move(situation), *share);
  return share.value_or(1);
}

std::optional<double> Refinements::layers_share(const Candidate& before, const Candidate& after) {
  const ModelSeconds* from = candidates_.layer_times().of(before, context_);
  const ModelSeconds* to = candidates_.layer_times().of(after, context_);
  return from != nullptr && to != nullptr ? std::optional(to->total() / from->total()) : std::nullopt;
}

std::optional<double> Refinements::sketch_share(const Candidate& before, const Candidate& after) {
  const std::optional<double> to_s = candidates_.sketch_seconds(after, context_);
  const std::optional<double> from_s = to_s ? candidates_.sketch_seconds(before, context_) : std::nullopt;
  if (!from_s) return std::nullopt;
  // A schedule may change a batch that is left open.
  return *to_s / *from_s * candidates_.select(before, context_)->batch / candidates_.select(after, context_)->batch;
}

std::vector<Hope> Refinements::balanced(const Hope& hope) {
  const Job& job = candidates_.job();
  if (hope.candidate.layout.pipeline == 1 || job.workload.kind != WorkloadKind::train || candidates_.pinned().layout)
    return {};
  const auto [entry, is_new] = balances_.try_emplace(stage_split_of(hope.candidate));
  std::vector<BalancedStages>& splits = entry->second;
  const ModelSeconds* model = is_new ? candidates_.layer_times().of(hope.candidate, context_) : nullptr;
  if (const auto partition = model != nullptr ? candidates_.select(hope.candidate, context_) : std::nullopt) {
    for (const int first_taker : {0, 1}) {
      std::optional<BalancedStages> split =
          balance_stages(*model, partition->schedule, stage_layers_of(job), first_taker);
      if (!split || split->share * (1 + option_gain) >= 1) break;
      if (splits.empty() || splits.front().stage_layers != split->stage_layers) splits.push_back(std::move(*split));
    }
  }
  std::vector<Hope> hopes;
  for (const BalancedStages& split : splits) {
    hopes.push_back({hope.candidate, hope.share * hoped(split.share)});
    hopes.back().candidate.layout.stage_layers = split.stage_layers;
  }
  return hopes;
}

double Refinements::share_in_large_micro_batches(const Candidate& single) {
  Candidate doubled = single;
  doubled.micro_batch *= 2;
  // A pass takes a fixed time and a time for each sequence.
  return std::clamp(layers_share(single, doubled).value_or(1) - 1, 0.0, 1.0);
}

double Refinements::share_under(Recompute recompute, const Candidate& plain) {
  if (recompute == plain.choices.recompute) return 1;
  Candidate split = layer_split_of(plain);
  split.micro_batch = 1;
  const auto [entry, is_new] = recompute_shares_.try_emplace({std::move(split), recompute});
  if (!is_new) return entry->second;
  Candidate changed = plain;
  changed.choices.recompute = recompute;
  return entry->second = layers_share(plain, changed).value_or(1);
}

std::optional<double> Refinements::share_without_recomputing(const Candidate& plain) {
  if (!searches_recomputation_) return std::nullopt;
  return hoped(share_under(Recompute::none, plain));
}

bool Refinements::has_room_under(Recompute recompute, const Candidate& plain) {
  const auto fits = [&](const Candidate& lean) {
    Candidate leaner = lean;
    if (recompute == Recompute::none && !modules_.empty()) leaner.choices.recompute_modules = modules_.back();
    if (recompute == Recompute::selective && has_latent_attention_)
      leaner.choices.recompute_modules = {RecomputedModule::mla_up_proj};
    return candidates_.fits(leaner == lean || candidates_.runs(leaner, context_) ? leaner : lean, context_);
  };
  // The highest ZeRO stage is the likeliest to fit.
  const std::vector<Candidate> leanest = candidates_.leanest_of(plain, context_, recompute);
  return std::any_of(leanest.rbegin(), leanest.rend(), fits);
}

std::vector<std::vector<Hope>> Refinements::recomputing_steps(const Candidate& refined, const Candidate& plain) {
  return {tries_modules(plain) ? module_steps(refined) : std::vector<Hope>{}, layer_steps(refined, plain)};
}

/// Where only whole layers made room, so did no modules that selective recomputation has too.
bool Refinements::tries_modules(const Candidate& plain) const {
  return plain.choices.recompute <= Recompute::selective || has_latent_attention_;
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
