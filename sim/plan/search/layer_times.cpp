#include "sim/plan/search/layer_times.hpp"

#include <algorithm>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/documents/documents.hpp"

namespace ringsim {
namespace {

/// A sketch has no traffic of weights, but sharded gradients may be accumulated by a kernel of their own.
constexpr int quickest_zero = 1;

Layout sequence_split_of(const Layout& layout) {
  return {.tensor = layout.tensor,
          .ulysses = layout.ulysses,
          .ring = layout.ring,
          .inner_ring = layout.inner_ring,
          .tokens = layout.tokens,
          .exchange = layout.exchange};
}

}  // namespace

LayerTimes::LayerTimes(const Job& job, const Pinned& pinned, Machine& machine)
    : job_(job),
      machine_(machine),
      asked_(job.workload),
      // Documents are drawn for a step's micro-batches, and recompute_layers counts within a chunk.
      needs_own_pipeline_(pinned.layout || !job.workload.document_samples.empty() || job.software.recompute_layers > 0),
      // A slow GPU may get a light stage.
      has_floors_(job.workload.kind == WorkloadKind::train && !needs_own_pipeline_ &&
                  job.cluster.fabric.faults.empty()),
      has_bubble_(!offers(job.software, Feature::zero_bubble) && !offers(job.software, Feature::dualpipe_v)),
      quickest_{
          .zero = quickest_zero,
          .recompute = pinned.recompute ? job.software.recompute : Recompute::none,
          .recompute_modules = pinned.recomputed_parts ? job.software.recompute_modules : Choices{}.recompute_modules} {
  if (InferenceFloors::suits(job, pinned)) inference_floors_.emplace(job, pinned, machine);
}

void LayerTimes::share(std::shared_ptr<Sketches> sketches) {
  if (inference_floors_) inference_floors_->share({sketches, &sketches->inference});
  // A lone GPU's modules are not wrapped for sharding, and run other kernels.
  if (has_floors_ && has_fixed_links(job_) && job_.gpus > 1) shared_ = std::move(sketches);
}

const ModelSeconds* LayerTimes::of(const Candidate& candidate, std::int64_t context) {
  keep_times_of(context);
  const Layout& layout = candidate.layout;
  Candidate alone{sequence_split_of(layout), candidate.choices, 0, candidate.micro_batch};
  alone.layout.expert = layout.expert;
  alone.layout.expert_tensor = layout.expert_tensor;
  // Only then is each pass of each unit a block of its own.
  alone.choices.overlap_dispatch = alone.choices.context_by_sample = false;
  job_.layout.virtual_stages = layout.virtual_stages;
  const bool leads = micro_batches_of(candidate, context) > 1 && (layout.pipeline == 1 || !has_blocking_sends(job_));
  alone.choices.zero = quickest_zero;
  Candidate key = alone;
  key.choices.chunked_loss = false;
  if (!needs_own_pipeline_) {
    constexpr std::int64_t many = 64;
    const std::int64_t batch = (leads ? many : 1) * alone.micro_batch * replicas_of(job_.gpus, alone.layout);
    return sketch(alone, batch, std::move(key), leads);
  }
  alone.layout = layout;
  alone.layout.schedule = ScheduleKind::one_forward_one_backward;
  key.layout.pipeline = std::min(layout.pipeline, 2);
  return sketch(alone, asked_.batch, std::move(key), leads);
}

std::optional<ModelSeconds> LayerTimes::least_in_chunks(Candidate candidate, std::span<const int> stage_layers,
                                                        std::int64_t context) {
  const int recomputed = std::exchange(candidate.choices.recompute_layers, 0);
  candidate.choices.recompute_modules = quickest_.recompute_modules;
  const ModelSeconds* all = of(candidate, context);
  if (all == nullptr) return std::nullopt;
  if (recomputed == 0) return *all;
  candidate.choices.recompute = Recompute::none;
  const ModelSeconds* none = of(candidate, context);
  if (none == nullptr) return std::nullopt;
  ModelSeconds mixed = *none;
  int first = 0;
  for (const int layers : stage_layers) {
    std::copy_n(all->layers.begin() + first, std::min(layers, recomputed), mixed.layers.begin() + first);
    first += layers;
  }
  return mixed;
}

const ModelSeconds* LayerTimes::sketch(const Candidate& candidate, std::optional<std::int64_t> batch, Candidate key,
                                       bool leads) {
  std::pair whole_key(std::move(key), leads);
  Sketches& sketches = shared_ && asked_.context == shared_context_ ? *shared_ : own_;
  {
    const std::scoped_lock lock(sketches.mutex);
    if (const auto known = sketches.layers.find(whole_key); known != sketches.layers.end()) return &known->second;
  }
  candidate.apply(job_);
  job_.workload.batch = batch;
  if (!needs_own_pipeline_) job_.workload.batch_tokens.reset();
  try {
    ModelSeconds seconds = model_seconds(job_, partition_of(job_, layers_), machine_);
    const std::scoped_lock lock(sketches.mutex);
    return &sketches.layers.emplace(std::move(whole_key), std::move(seconds)).first->second;
  } catch (const KeyError&) {
    return nullptr;
  }
}

double LayerTimes::unsplit_floor_seconds(const Candidate& plain, std::int64_t context) {
  return floor_under({}, context) * bubble_factor(plain, context);
}

double LayerTimes::floor_seconds(const Candidate& plain, std::int64_t context) {
  if (inference_floors_) return inference_floors_->seconds(plain, context);
  return floor_under(plain, context) * bubble_factor(plain, context);
}

double LayerTimes::floor_under(const Candidate& plain, std::int64_t context) {
  if (!has_floors_) return 0;
  keep_times_of(context);
  const auto [floor, is_new] = floors_s_.try_emplace(split_of(plain));
  if (!is_new) return floor->second;
  const std::optional<ModelSeconds> model = in_full_gpus(best_case_of(plain), context);
  return floor->second = model ? model->total() : 0;
}

LayerTimes::Split LayerTimes::split_of(const Candidate& plain) {
  const Layout& layout = plain.layout;
  return {layout.tensor,
          layout.ulysses,
          layout.ring,
          layout.inner_ring,
          static_cast<int>(layout.tokens),
          layout.exchange ? static_cast<int>(*layout.exchange) : -1,
          static_cast<int>(plain.choices.overlap_tensor)};
}

Candidate LayerTimes::best_case_of(const Candidate& plain) const {
  // Short documents may skip the ring.
  Candidate best{packs_documents(job_.workload) ? Layout{} : sequence_split_of(plain.layout), quickest_};
  best.choices.overlap_tensor = best.layout.tensor > 1 && plain.choices.overlap_tensor;
  return best;
}

std::optional<ModelSeconds> LayerTimes::in_full_gpus(Candidate split, std::int64_t context) {
  constexpr std::int64_t filling_tokens = 1 << 18;  // on a GPU, and enough for each of hundreds of experts
  constexpr std::int64_t most_sequences = 1 << 16;
  constexpr double margin = 0.98;  // a kernel's rate does not rise quite evenly with its size
  keep_times_of(context);
  const int ranks = split.layout.tensor * split.layout.ulysses * split.layout.ring;
  split.micro_batch = std::min(ceil_div(filling_tokens * ranks, context), most_sequences);
  const ModelSeconds* sketched = sketch(split, std::nullopt, split, false);
  if (sketched == nullptr) return std::nullopt;
  const double share = margin * ranks / split.micro_batch / job_.gpus;
  ModelSeconds model{share * sketched->before, sketched->layers, share * sketched->after};
  for (double& layer_s : model.layers) layer_s *= share;
  return model;
}

double LayerTimes::bubble_factor(const Candidate& plain, std::int64_t context) {
  constexpr double uneven_chunks = 0.8;  // short ones at the start fill a pipeline sooner
  const Layout& layout = plain.layout;
  const double bubble = (layout.pipeline - 1) / (layout.virtual_stages * micro_batches_of(plain, context));
  return 1 + (has_bubble_ ? uneven_chunks * bubble : 0);
}

double LayerTimes::micro_batches_of(const Candidate& candidate, std::int64_t context) {
  keep_times_of(context);
  const Layout& layout = candidate.layout;
  const std::int64_t round = std::int64_t{replicas_of(job_.gpus, layout)} * candidate.micro_batch;
  const std::optional<std::int64_t> batch = batch_for(
      asked_, round * PipelineSchedule::micro_batch_multiple(layout.pipeline, layout.virtual_stages, layout.schedule));
  return batch ? 1.0 * *batch / round : layout.pipeline;
}

void LayerTimes::keep_times_of(std::int64_t context) {
  if (std::exchange(job_.workload.context, context) == context) return;
  asked_.context = context;
  own_.layers.clear();
  floors_s_.clear();
}

double least_sequence_seconds(const Job& job, const Pinned& pinned, std::int64_t context) {
  if (job.workload.kind != WorkloadKind::train) return 0;
  Machine machine(job);
  return LayerTimes(job, pinned, machine).unsplit_floor_seconds({}, context);
}

}  // namespace ringsim
