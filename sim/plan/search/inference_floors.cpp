#include "sim/plan/search/inference_floors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "sim/engine/block_times.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

using LayerTime = InferenceFloors::LayerTime;

Layer without_experts(Layer layer) {
  const Moe* moe = find_part<Moe>(layer);
  if (moe == nullptr) return layer;
  if (moe->shared_width > 0) {
    layer.feed_forward = DenseFfn{moe->shared_width, moe->gated, moe->bias};
    return layer;
  }
  layer.feed_forward = {};
  layer.norms = std::max(layer.norms - 1, 0);
  return layer;
}

Job without_experts(Job job) {
  for (std::vector<Layer>* layers : {&job.model.layers, &job.model.mtp_stack}) {
    for (Layer& layer : *layers) layer = without_experts(layer);
  }
  return job;
}

/// The distinct feed-forward parts with experts, and then each without its routed ones. Appends each layer's to
/// `kinds`.
Job experts_alone(Job job, std::vector<int>& kinds) {
  Model& model = job.model;
  std::vector<Layer> distinct;
  for (const Layer& layer : model.layers) {
    if (find_part<Moe>(layer) == nullptr) {
      kinds.push_back(-1);
      continue;
    }
    const Layer alone{.feed_forward = layer.feed_forward, .norms = std::min(layer.norms, 1), .formats = layer.formats};
    kinds.push_back(std::ranges::find(distinct, alone) - distinct.begin());
    if (kinds.back() == std::ssize(distinct)) distinct.push_back(alone);
  }
  model.layers = distinct;
  for (const Layer& layer : distinct) model.layers.push_back(without_experts(layer));
  model.mtp_stack.clear();
  model.mtp_layers = model.residual_block = 0;  // attention residuals grow with a layer's place
  return job;
}

/// A dense model's floors are so close that they would hide the layouts that win only in another placement order.
double margin_of(const Model& model) {
  constexpr double between_stages = 0.98;  // a layer's time depends a little on its stage
  constexpr double other_orders = 1 / 1.5;
  return between_stages * (has_experts(model) ? 1 : other_orders);
}

/// Whether NVSwitch joins each group of so many neighbouring ranks.
bool stays_on_switch(const Job& job, int group) {
  const Fabric& fabric = job.cluster.fabric;
  return fabric.node == NodeKind::nvswitch && gpus_sharing_a_domain(fabric, job.gpus, group) == group;
}

/// Whether such groups have no better links in any stage than in the first, which is the one that is sketched.
bool has_like_stages(const Job& job, int stages, int group) {
  const Fabric& fabric = job.cluster.fabric;
  const int node = fabric.gpus_per_node;
  if (stages == 1 || node % group == 0 || stays_on_switch(job, group)) return true;
  if (fabric.node == NodeKind::nvswitch && group < node) return true;
  return has_fixed_links(job) && job.gpus / stages % node == 0;
}

/// Stalls are left out for a part of a layer, since the rest of it may let the host get ahead.
LayerTime block_time(const BlockTime& time, bool with_transfers, bool with_dispatch, bool with_stalls) {
  BlockTransfers::FlowSeconds flows_s = time.flow_seconds;
  const std::vector<Operation>& operations = time.block->operations;
  for (int index = 0; index < std::ssize(operations); ++index) {
    const Operation& operation = operations[index];
    if (operation.pattern >= 0 && (!with_transfers || (!with_dispatch && operation.cause == Cause::expert)))
      std::ranges::fill(flows_s[time.transfers.kind_of(index)], 0);
  }
  const bool has_launches = !operations.empty() && operations.back().stream == Stream::host;
  LayerTime found{.whole_s = std::ranges::max(time.ends_s), .host_s = has_launches ? operations.back().seconds : 0};
  if (with_stalls && found.whole_s > found.host_s && flows_s == time.flow_seconds)
    return {found.whole_s, found.whole_s, found.host_s};
  const auto note = [&](const Operation& operation, std::span<const double> /*starts*/, std::span<const double> ends) {
    if (operation.stream != Stream::host) found.gpu_s = std::max(found.gpu_s, std::ranges::max(ends));
  };
  time.ends_under(flows_s, {.last_cause = with_stalls ? Cause::host : Cause::offload, .observer = note});
  found.whole_s = std::max(found.gpu_s, found.host_s);
  return found;
}

LayerTime sum_of(const LayerTime& first, const LayerTime& second) {
  return {first.whole_s + second.whole_s, first.gpu_s + second.gpu_s, first.host_s + second.host_s};
}

/// From those of each unit, in the model's order. The units around the layers join the nearest, if they count.
std::vector<LayerTime> layer_times_of(const Model& model, const std::vector<LayerTime>& units, bool with_others) {
  const auto end = units.end() - 1 - model.mtp_layers - std::ssize(model.mtp_stack);
  const auto begin = end - std::ssize(model.layers);
  std::vector<LayerTime> layers(begin, end);
  if (!with_others) return layers;
  layers.front() = std::accumulate(units.begin(), begin, layers.front(), sum_of);
  layers.back() = std::accumulate(end, units.end(), layers.back(), sum_of);
  return layers;
}

double seconds_in(std::span<const LayerTime> layers) {
  return std::transform_reduce(layers.begin(), layers.end(), 0.0, std::plus(), std::mem_fn(&LayerTime::whole_s));
}

}  // namespace

bool InferenceFloors::suits(const Job& job, const Pinned& pinned) {
  return is_inference(job.workload.kind) && !pinned.layout && job.workload.document_samples.empty() &&
         job.cluster.fabric.faults.empty();
}

InferenceFloors::InferenceFloors(const Job& job, const Pinned& pinned, Machine& machine)
    : dense_{without_experts(job)},
      routed_{experts_alone(job, routed_kinds_)},
      gpus_(job.gpus),
      asked_(job.workload),
      margin_(margin_of(job.model)),
      pinned_(pinned),
      machine_(machine) {}

double InferenceFloors::seconds(const Candidate& plain, std::int64_t context) {
  if (std::exchange(asked_.context, context) != context) floors_s_.clear();
  const std::vector<Candidate> choices = bare_choices(plain);
  const auto [floor, is_new] = floors_s_.try_emplace(choices.front());
  if (!is_new) return floor->second;

  dense_.job.gpus = gpus_;
  dense_.job.workload = asked_;
  // Sketching each size would cost more than it saves.
  if (!searched_micro_batches(dense_.job, pinned_, plain.layout).empty()) return 0;
  double least_s = HUGE_VAL;
  try {
    for (const Candidate& bare : choices) {
      for (const Chunked& each : promising_chunks(bare)) least_s = std::min(least_s, each.seconds);
    }
  } catch (const KeyError&) {
    return 0;
  }
  return floor->second = margin_ * least_s;
}

double InferenceFloors::seconds_with_experts(const Candidate& plain, std::int64_t context, const Runs& runs,
                                             double enough_s) {
  const double without_s = seconds(plain, context);
  if (without_s == 0 || asked_.kind != WorkloadKind::prefill || routed_.job.model.layers.empty()) return without_s;
  double least_s = enough_s / margin_;
  try {
    for (const Candidate& bare : bare_choices(plain)) {
      std::vector<Candidate> dispatches;
      for (const Dispatcher dispatcher : enum_values<Dispatcher>) {
        Candidate dispatch = plain;
        dispatch.choices.overlap_tensor = bare.choices.overlap_tensor;
        dispatch.choices.dispatcher = dispatcher;
        dispatch.choices.overlap_dispatch = true;
        if (!runs(dispatch)) dispatch.choices.overlap_dispatch = false;
        if (runs(dispatch)) dispatches.push_back(std::move(dispatch));
      }
      if (dispatches.empty()) return without_s;
      least_s = least_with_experts(bare, dispatches, least_s);
    }
  } catch (const KeyError&) {
    return without_s;
  }
  return std::max(without_s, margin_ * least_s);
}

/// Without experts, and with and without the overlap of tensor transfers.
std::vector<Candidate> InferenceFloors::bare_choices(const Candidate& plain) const {
  Candidate bare{plain.layout, plain.choices, 0, asked_.micro_batch, asked_.chunk};
  bare.layout.expert = bare.layout.expert_tensor = 1;
  bare.choices.dispatcher = Dispatcher::all_to_all;
  bare.choices.overlap_dispatch = false;
  bare.choices.cuda_graphs |= !pinned_.cuda_graphs && offers(dense_.job.software, Feature::cuda_graphs);
  std::vector choices{bare};
  if (std::exchange(bare.choices.overlap_tensor, false) && bare.layout.tensor > 1) choices.push_back(bare);
  return choices;
}

/// Smaller chunks fill a pipeline sooner and add fixed costs, so the time falls and then rises. But the first cuts may
/// add time where the next save it, since a ring's ranks have other work beside a cache.
std::vector<InferenceFloors::Chunked> InferenceFloors::promising_chunks(Candidate candidate) {
  std::vector found{chunked(candidate)};
  if (!searches_chunks(dense_.job, pinned_)) return found;
  constexpr std::size_t first_cuts = 2;
  constexpr double clear_rise = 1.05;
  for (const std::int64_t chunk : searched_chunks(dense_.job)) {
    const double before_s = found.back().seconds;
    candidate.chunk = chunk;
    found.push_back(chunked(candidate));
    if (found.size() > 1 + first_cuts && found.back().seconds > clear_rise * before_s) break;
  }
  return found;
}

InferenceFloors::Chunked InferenceFloors::chunked(Candidate candidate) {
  const Partition partition = select(candidate);
  const Sketch& sketch = sketch_of(dense_, candidate, partition.micro_batch, sequence_ranks_of(candidate.layout));
  select(candidate);
  return {std::move(candidate), pipeline_seconds(partition, sketch), &sketch};
}

/// The experts only add time, so they are sketched only for chunks that could still be the quickest.
double InferenceFloors::least_with_experts(const Candidate& bare, const std::vector<Candidate>& dispatches,
                                           double least_s) {
  const auto with_experts = [&](const Candidate& candidate, const Sketch& dense) {
    double quickest_s = HUGE_VAL;
    for (const Candidate& dispatch : dispatches)
      quickest_s = std::min(quickest_s, add_experts(candidate, dense, dispatch));
    return quickest_s;
  };
  const auto try_chunk = [&](const Chunked& dense) {
    if (dense.seconds < least_s) least_s = std::min(least_s, with_experts(dense.candidate, *dense.sketch));
  };
  std::vector<Chunked> promising = promising_chunks(bare);
  Chunked smallest = promising.back();
  std::ranges::sort(promising, {}, &Chunked::seconds);
  std::ranges::for_each(promising, try_chunk);
  if (!searches_chunks(dense_.job, pinned_)) return least_s;
  // Smaller ones shorten the experts' share of the bubble too, but by now no stage's own work.
  for (const std::int64_t chunk : searched_chunks(dense_.job)) {
    if (chunk >= smallest.candidate.chunk) continue;
    smallest.candidate.chunk = chunk;
    const std::vector<LayerTime> none(routed_kinds_.size());
    if (smallest.seconds >= least_s ||
        with_experts(smallest.candidate, {none, none, smallest.sketch->all_pieces}) >= least_s)
      break;
    smallest = chunked(smallest.candidate);
    try_chunk(smallest);
  }
  return least_s;
}

/// The time of `bare`, with that sketch and the experts of `dispatch`.
double InferenceFloors::add_experts(const Candidate& bare, Sketch sketch, const Candidate& dispatch) {
  const Layout& layout = dispatch.layout;
  Candidate alone = bare;
  // No layout of tokens pads less.
  alone.layout = {.tensor = layout.tensor,
                  .ulysses = layout.ulysses,
                  .ring = layout.ring,
                  .pipeline = layout.pipeline,
                  .expert = layout.expert,
                  .expert_tensor = layout.expert_tensor,
                  .tokens = TokenLayout::contiguous};
  alone.choices.dispatcher = dispatch.choices.dispatcher;
  alone.choices.overlap_dispatch = dispatch.choices.overlap_dispatch;
  const int linked_ranks = std::lcm(layout.tensor, layout.expert * layout.expert_tensor);
  const Sketch& experts = sketch_of(routed_, std::move(alone), asked_.micro_batch, linked_ranks);
  for (const auto piece : {&Sketch::first_piece, &Sketch::last_piece, &Sketch::all_pieces}) {
    const std::vector<LayerTime>& parts = experts.*piece;
    for (std::size_t layer = 0; layer < routed_kinds_.size(); ++layer) {
      if (routed_kinds_[layer] < 0) continue;
      const LayerTime& with = parts[routed_kinds_[layer]];
      const LayerTime& without = parts[routed_kinds_[layer] + parts.size() / 2];
      LayerTime& time = (sketch.*piece)[layer];
      time.whole_s =
          std::max({time.whole_s, time.gpu_s + with.gpu_s - without.gpu_s, time.host_s + with.host_s - without.host_s});
    }
  }
  return pipeline_seconds(select(bare), sketch);
}

Partition InferenceFloors::select(const Candidate& candidate) {
  dense_.job.gpus = gpus_;
  dense_.job.workload = asked_;
  candidate.apply(dense_.job);
  return partition_of(dense_.job, dense_.layers);
}

/// Of the selected candidate. No stage starts before the first piece reaches it, and the last piece must still pass the
/// others. In decode, a token waits for its own way through the stages, and for the turns of all groups at each.
double InferenceFloors::pipeline_seconds(const Partition& partition, const Sketch& sketch) const {
  const double turns = 1.0 * partition.micro_batches / partition.pieces;
  double step_s = seconds_in(sketch.first_piece);
  double around_s = seconds_in(sketch.last_piece);
  int first = 0;
  for (const int layers : stage_layers_of(dense_.job)) {
    const auto own_s = [&](std::span<const LayerTime> piece) { return seconds_in(piece.subspan(first, layers)); };
    around_s -= own_s(sketch.last_piece);
    step_s = std::max(step_s, turns * own_s(sketch.all_pieces) + (asked_.kind == WorkloadKind::decode ? 0 : around_s));
    around_s += own_s(sketch.first_piece);
    first += layers;
  }
  return step_s / partition.batch;
}

/// Its transfers are among groups of `linked_ranks` neighbours. A dispatch that is overlapped counts as hidden.
const InferenceFloors::Sketch& InferenceFloors::sketch_of(Part& part, Candidate candidate, std::int64_t sequences,
                                                          int linked_ranks) {
  Job& job = part.job;
  const bool is_routed = &part == &routed_;
  job.gpus = gpus_;
  const int stages = candidate.layout.pipeline;
  const bool with_transfers = has_like_stages(job, stages, linked_ranks);
  // Without a pipeline, a ring's kernel would last as long as its hops.
  candidate.layout.pipeline = with_transfers ? 1 : 2;
  const bool has_links = with_transfers || candidate.choices.overlap_tensor;
  const bool is_general = !has_links || has_fixed_links(job) || stays_on_switch(job, linked_ranks);
  std::tuple key(is_routed, asked_.context, sequences, with_transfers, is_general ? 0 : job.gpus, std::move(candidate));
  {
    const std::scoped_lock lock(sketches_->mutex);
    if (const auto known = sketches_->known.find(key); known != sketches_->known.end()) return known->second;
  }
  if (!with_transfers) job.gpus = 2 * gpus_ / stages;
  job.workload = asked_;
  std::get<Candidate>(key).apply(job);
  const int groups = asked_.kind == WorkloadKind::decode ? job.layout.pipeline : 1;
  job.workload.batch = sequences * groups * replicas_of(job.gpus, job.layout);
  job.workload.batch_tokens.reset();
  const bool with_dispatch = !std::exchange(job.software.overlap_dispatch, false);
  const Partition partition = partition_of(job, part.layers);
  const Step step = build_step(job, partition, machine_, Detail::sketch);
  const FoldedJob outline = outline_job(step, machine_);
  const BlockTimes times(step, outline, machine_);

  std::vector<LayerTime> blocks(step.blocks.size());
  for (const BlockTime& time : times.all())
    blocks[time.block - step.blocks.data()] = block_time(time, with_transfers, with_dispatch, !is_routed);
  Sketch sketch;
  std::vector<LayerTime> units;
  for (int piece = 0; piece < step.variants(); ++piece) {
    units.clear();
    for (const ChunkWork& chunk : step.chunks) {
      for (const BlockRun& run : chunk.tasks[static_cast<int>(TaskKind::forward)][piece].blocks)
        units.insert(units.end(), run.repeats, blocks[run.block]);
    }
    sketch.last_piece = layer_times_of(job.model, units, !is_routed);
    if (sketch.first_piece.empty()) {
      sketch.all_pieces = sketch.first_piece = sketch.last_piece;
    } else {
      std::ranges::transform(sketch.all_pieces, sketch.last_piece, sketch.all_pieces.begin(), sum_of);
    }
  }
  const std::scoped_lock lock(sketches_->mutex);
  return sketches_->known.emplace(std::move(key), std::move(sketch)).first->second;
}

}  // namespace ringsim
