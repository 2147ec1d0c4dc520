#include "sim/plan/search/forced_costs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/plan/search/variants.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

ForcedCosts::ForcedCosts(const Job& job, const Pinned& pinned, Offer& offer, LayerTimes& times)
    : job_(job),
      offer_(offer),
      times_(times),
      dispatchers_{job.software.dispatcher},
      given_modules_(job.software.recompute_modules),
      most_modules_(given_modules_),
      may_slice_(offer.ladders().front().back().blockwise_ffn),
      may_spare_layers_(offers(job.software, Feature::recompute_layers)),
      room_bytes_(job.cluster.gpu.memory_bytes * job.software.memory_fraction.value_or(1) *
                  (1 - job.software.headroom)) {
  const Software& software = job.software;
  for (const Choices& choices : offer.ladders().front()) {
    if (recomputes_.empty() || recomputes_.back() != choices.recompute) recomputes_.push_back(choices.recompute);
  }
  if (!pinned.dispatcher && offers(software, Feature::deepep)) dispatchers_.push_back(Dispatcher::deepep);
  if (!pinned.dispatcher && offers(software, Feature::hybridep)) dispatchers_.push_back(Dispatcher::hybridep);
  if (job.gpus > 1 && software.memory_fraction.value_or(1) == 1) room_bytes_ -= software.runtime_reserve_bytes;
  const std::vector<std::vector<RecomputedModule>> modules = searched_modules(job, pinned);
  if (!modules.empty()) most_modules_ = modules.back();
  // A vision tower may leave the first stage few layers.
  if (!software.offload.empty() || packs_documents(job.workload) || has_vision_tower(job)) room_bytes_ = HUGE_VAL;
}

ForcedCosts::Least ForcedCosts::least(const Candidate& plain, std::int64_t context, Recompute first) {
  if (!times_.has_floors()) return {};
  if (std::exchange(job_.workload.context, context) != context) {
    costs_.clear();
    dispatches_s_.clear();
  }
  // The first stage holds a micro-batch for each stage.
  const int stages = plain.layout.pipeline;
  const int layers = job_.model.layers.size();
  const int first_layers = layers / stages;
  const double held_layers = first_layers * std::min<double>(stages, times_.micro_batches_of(plain, context));
  const std::vector<Costs>& all = costs_of(plain);
  const Costs& quickest = all.front();
  const double state_bytes =
      first_layers * std::max(quickest.optimizer_bytes * stages / layers, layer_state_bytes(plain));
  const double layer_room_bytes = std::isfinite(room_bytes_) ? (room_bytes_ - state_bytes) / held_layers : HUGE_VAL;

  Least least{HUGE_VAL, HUGE_VAL};
  const double bubble_factor = times_.bubble_factor(plain, context);
  for (std::size_t index = 0; index < recomputes_.size(); ++index) {
    const Recompute recompute = recomputes_[index];
    const Costs& costs = all[index + 1];
    if (recompute < first || costs.kept_bytes > layer_room_bytes) continue;
    const bool hides = may_hide_dispatch(plain, recompute);
    const auto add_way = [&](double sequence_s, Recompute of_dispatch) {
      const double dispatch_s = hides ? 0 : dispatch_seconds(plain.layout, of_dispatch);
      least = {std::min(least.floor_s, (sequence_s + dispatch_s) * bubble_factor),
               std::min(least.recomputing_s, sequence_s - quickest.sequence_s), least.may_hide_dispatch || hides,
               std::min(least.recompute, recompute)};
    };
    add_way(costs.sequence_s, recompute);
    if (recompute != Recompute::full || !may_spare_layers_) continue;
    // Only some layers need be recomputed.
    const double excess_bytes = quickest.kept_bytes - layer_room_bytes;
    const double share = excess_bytes > 0 ? excess_bytes / (quickest.kept_bytes - costs.kept_bytes) : 0;
    add_way(quickest.sequence_s + share * first_layers * stages * costs.added_layer_s, recomputes_.front());
  }
  return least;
}

const std::vector<ForcedCosts::Costs>& ForcedCosts::costs_of(const Candidate& plain) {
  const std::pair key(LayerTimes::split_of(plain), plain.micro_batch);
  if (const auto known = costs_.find(key); known != costs_.end()) return known->second;
  std::vector<Costs> all{costs_under(plain, recomputes_.front(), false)};
  for (const Recompute recompute : recomputes_)
    all.push_back(costs_under(plain, recompute, recompute <= Recompute::selective));
  return costs_[key] = std::move(all);
}

ForcedCosts::Costs ForcedCosts::costs_under(const Candidate& plain, Recompute recompute, bool recomputes_modules) {
  Costs costs;
  const std::int64_t context = job_.workload.context;
  Candidate split = times_.best_case_of(plain);
  const std::optional<ModelSeconds> quickest = times_.in_full_gpus(split, context);
  split.choices.recompute = recompute;
  const std::optional<ModelSeconds> own = times_.in_full_gpus(split, context);
  if (!quickest || !own) return costs;
  costs.sequence_s = own->total();
  costs.added_layer_s = HUGE_VAL;
  for (std::size_t layer = 0; layer < own->layers.size(); ++layer)
    costs.added_layer_s = std::min(costs.added_layer_s, own->layers[layer] - quickest->layers[layer]);

  split.micro_batch = plain.micro_batch;
  const Partition partition = select(split);
  job_.software.zero = 3;
  job_.software.blockwise_ffn = may_slice_;
  job_.software.recompute_modules = recomputes_modules ? most_modules_ : given_modules_;
  const StepTensors step(job_, partition);
  costs.kept_bytes = HUGE_VAL;
  for (const LayerRun& run : layers_.runs) {
    costs.kept_bytes = std::min(costs.kept_bytes, step.units[run.kind].kept_bytes);
    costs.optimizer_bytes += run.count * step.units[run.kind].state.optimizer;
  }
  return costs;
}

Partition ForcedCosts::select(const Candidate& split) {
  split.apply(job_);
  job_.workload.batch = std::int64_t{replicas_of(job_.gpus, split.layout)} * split.micro_batch;
  job_.workload.batch_tokens.reset();
  return partition_of(job_, layers_);
}

double ForcedCosts::layer_state_bytes(const Candidate& plain) {
  const Layout& layout = plain.layout;
  if (layout.pipeline == 1) return 0;
  const auto [entry, is_new] =
      layer_states_bytes_.try_emplace({layout.tensor, layout.expert, layout.expert_tensor}, HUGE_VAL);
  double& least_bytes = entry->second;
  if (!is_new) return least_bytes;
  for (const std::vector<Choices>& ladder : offer_.ladders()) {
    Candidate sharded = plain;
    sharded.choices.zero = ladder.front().zero;
    if (!offer_.may_shard(sharded, job_.workload.context)) continue;
    // Without the pipeline, more ranks share what ZeRO shards.
    sharded.layout = {.tensor = layout.tensor, .expert = layout.expert, .expert_tensor = layout.expert_tensor};
    sharded.shard_group = 0;
    try {
      const Partition partition = select(sharded);
      const StepTensors step(job_, partition);
      for (const LayerRun& run : layers_.runs) {
        const UnitState& state = step.units[run.kind].state;
        least_bytes = std::min(least_bytes, state.weights + state.gradients + state.optimizer);
      }
    } catch (const KeyError&) {
      return least_bytes = 0;
    }
  }
  return least_bytes;
}

bool ForcedCosts::may_hide_dispatch(const Candidate& plain, Recompute recompute) {
  const Layout& layout = plain.layout;
  if (layout.expert * layout.expert_tensor == 1) return false;
  const auto [entry, is_new] =
      may_overlap_.try_emplace({layout.pipeline > 1, layout.virtual_stages > 1, layout.expert > 1, recompute});
  if (is_new) {
    Candidate recomputing = plain;
    recomputing.choices.recompute = recompute;
    entry->second = offer_.may_overlap_dispatch(std::move(recomputing), job_.workload.context);
  }
  return entry->second;
}

double ForcedCosts::dispatch_seconds(const Layout& layout, Recompute recompute) {
  // Tensor ranks that all hold a token need not send it.
  if (layout.expert * layout.expert_tensor == 1 || (layout.tensor > 1 && !job_.software.sequence_parallel)) return 0;
  const auto [entry, is_new] = dispatches_s_.try_emplace({layout.expert, layout.expert_tensor, recompute});
  if (!is_new) return entry->second;
  const std::int64_t context = job_.workload.context;
  Candidate unsplit = times_.best_case_of({});
  unsplit.choices.recompute = recompute;
  const std::optional<ModelSeconds> without = times_.in_full_gpus(unsplit, context);
  unsplit.layout.expert = layout.expert;
  unsplit.layout.expert_tensor = layout.expert_tensor;
  std::optional<double> least_s;
  for (const Dispatcher dispatcher : dispatchers_) {
    unsplit.choices.dispatcher = dispatcher;
    if (const std::optional<ModelSeconds> with = times_.in_full_gpus(unsplit, context))
      least_s = std::min(with->total(), least_s.value_or(HUGE_VAL));
  }
  return entry->second = without && least_s ? std::max(*least_s - without->total(), 0.0) : 0;
}

}  // namespace ringsim
