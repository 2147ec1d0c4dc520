#include "sim/plan/search/inference_floors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sim/engine/block_times.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

Job without_experts(Job job) {
  for (std::vector<Layer>* layers : {&job.model.layers, &job.model.mtp_stack}) {
    for (Layer& layer : *layers) {
      const Moe* moe = find_part<Moe>(layer);
      if (moe == nullptr) continue;
      if (moe->shared_width > 0) {
        layer.feed_forward = DenseFfn{moe->shared_width, moe->gated, moe->bias};
        continue;
      }
      layer.feed_forward = {};
      layer.norms = std::max(layer.norms - 1, 0);
    }
  }
  return job;
}

/// A dense model's floors are so close that they would hide the layouts that win only in another placement order.
double margin_of(const Model& model) {
  constexpr double between_stages = 0.98;  // a layer's time depends a little on its stage
  constexpr double other_orders = 1 / 1.5;
  return between_stages * (has_experts(model) ? 1 : other_orders);
}

/// Whether the links between a job's first GPUs are the same whatever its size.
bool has_fixed_links(const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  return fabric.network == NetworkKind::fat_tree && fabric.sites.count <= 1 && fabric.placement.empty() &&
         (fabric.nodes_per_nvlink_domain == 1 || !spans_domains(fabric, job.gpus));
}

int sequence_ranks_of(const Layout& layout) { return layout.tensor * layout.ulysses * layout.ring; }

/// Whether NVSwitch joins all the ranks of each sequence.
bool stays_on_switch(const Job& job, const Layout& layout) {
  const int group = sequence_ranks_of(layout);
  const Fabric& fabric = job.cluster.fabric;
  return fabric.node == NodeKind::nvswitch && gpus_sharing_a_domain(fabric, job.gpus, group) == group;
}

double seconds_without_transfers(const BlockTime& time) {
  BlockTransfers::FlowSeconds free_s = time.flow_seconds;
  for (std::vector<double>& of_kind : free_s) std::ranges::fill(of_kind, 0);
  return std::ranges::max(time.ends_under(free_s));
}

/// From the time of each unit, in the model's order.
std::vector<double> layer_ends(const Model& model, const std::vector<double>& units_s) {
  std::vector<double> ends_s(units_s.size());
  std::partial_sum(units_s.begin(), units_s.end(), ends_s.begin());
  const auto end = ends_s.end() - 1 - model.mtp_layers - std::ssize(model.mtp_stack);
  std::vector<double> boundaries_s(end - std::ssize(model.layers) - 1, end);
  boundaries_s.front() = 0;
  boundaries_s.back() = ends_s.back();
  return boundaries_s;
}

}  // namespace

bool InferenceFloors::suits(const Job& job, const Pinned& pinned) {
  return is_inference(job.workload.kind) && !pinned.layout && job.workload.document_samples.empty() &&
         job.cluster.fabric.faults.empty();
}

InferenceFloors::InferenceFloors(const Job& job, const Pinned& pinned, Machine& machine)
    : job_(without_experts(job)),
      asked_(job.workload),
      margin_(margin_of(job.model)),
      pinned_(pinned),
      machine_(machine) {}

double InferenceFloors::seconds(const Candidate& plain, std::int64_t context) {
  if (std::exchange(asked_.context, context) != context) floors_s_.clear();
  Candidate bare{plain.layout, plain.choices, 0, asked_.micro_batch, asked_.chunk};
  bare.layout.expert = bare.layout.expert_tensor = 1;
  bare.choices.dispatcher = Dispatcher::all_to_all;
  bare.choices.overlap_dispatch = false;
  bare.choices.cuda_graphs |= !pinned_.cuda_graphs && offers(job_.software, Feature::cuda_graphs);
  const auto [floor, is_new] = floors_s_.try_emplace(bare);
  if (!is_new) return floor->second;

  job_.workload = asked_;
  // Sketching each size would cost more than it saves.
  if (!searched_micro_batches(job_, pinned_, bare.layout).empty()) return 0;
  double least_s = HUGE_VAL;
  try {
    for (const bool overlaps : {plain.choices.overlap_tensor, false}) {
      bare.choices.overlap_tensor = overlaps;
      least_s = std::min(least_s, least_over_chunks(bare));
      if (!overlaps || bare.layout.tensor == 1) break;
    }
  } catch (const KeyError&) {
    return 0;
  }
  return floor->second = margin_ * least_s;
}

/// Smaller chunks fill a pipeline sooner and add fixed costs, so the time falls and then rises. But the first cuts may
/// add time where the next save it, since a ring's ranks have other work beside a cache.
double InferenceFloors::least_over_chunks(Candidate candidate) {
  double least_s = pipeline_seconds(candidate);
  if (!searches_chunks(job_, pinned_)) return least_s;
  constexpr int first_cuts = 2;
  constexpr double clear_rise = 1.05;
  int cuts = 0;
  double before_s = least_s;
  for (const std::int64_t chunk : searched_chunks(job_)) {
    candidate.chunk = chunk;
    const double chunked_s = pipeline_seconds(candidate);
    least_s = std::min(least_s, chunked_s);
    if (++cuts > first_cuts && chunked_s > clear_rise * before_s) break;
    before_s = chunked_s;
  }
  return least_s;
}

/// No stage starts before the first piece reaches it, and the last piece must still pass the others. In decode, a token
/// waits for its own way through the stages, and for the turns of all groups at each.
double InferenceFloors::pipeline_seconds(Candidate candidate) {
  candidate.apply(job_);
  job_.workload.batch = asked_.batch;
  job_.workload.batch_tokens = asked_.batch_tokens;
  const Partition partition = partition_of(job_, layers_);
  const std::vector<int> stage_layers = stage_layers_of(job_);
  const bool with_transfers = has_like_stages(candidate.layout);
  const Ends& ends = ends_of(std::move(candidate), partition.micro_batch, with_transfers);
  const double turns = 1.0 * partition.micro_batches / partition.pieces;
  double step_s = ends.first_piece_s.back();
  int first = 0;
  for (const int layers : stage_layers) {
    const int end = first + layers;
    const double around_s = ends.first_piece_s[first] + ends.last_piece_s.back() - ends.last_piece_s[end];
    step_s = std::max(step_s, turns * (ends.all_pieces_s[end] - ends.all_pieces_s[first]) +
                                  (asked_.kind == WorkloadKind::decode ? 0 : around_s));
    first = end;
  }
  return step_s / partition.batch;
}

/// Whether no stage has better links than the first, which is the one that is sketched.
bool InferenceFloors::has_like_stages(const Layout& layout) const {
  const Fabric& fabric = job_.cluster.fabric;
  const int node = fabric.gpus_per_node;
  const int group = sequence_ranks_of(layout);
  if (layout.pipeline == 1 || node % group == 0 || stays_on_switch(job_, layout)) return true;
  if (fabric.node == NodeKind::nvswitch && group < node) return true;
  return has_fixed_links(job_) && job_.gpus / layout.pipeline % node == 0;
}

const InferenceFloors::Ends& InferenceFloors::ends_of(Candidate candidate, std::int64_t sequences,
                                                      bool with_transfers) {
  candidate.layout.pipeline = 1;
  const bool is_general = !with_transfers || has_fixed_links(job_) || stays_on_switch(job_, candidate.layout);
  std::tuple key(asked_.context, sequences, with_transfers, is_general ? 0 : job_.gpus, std::move(candidate));
  {
    const std::scoped_lock lock(sketches_->mutex);
    if (const auto known = sketches_->ends.find(key); known != sketches_->ends.end()) return known->second;
  }
  std::get<Candidate>(key).apply(job_);
  job_.workload.batch = sequences * replicas_of(job_.gpus, job_.layout);
  job_.workload.batch_tokens.reset();
  const Partition partition = partition_of(job_, layers_);
  const Step step = build_step(job_, partition, machine_, Detail::sketch);
  const FoldedJob outline = outline_job(step, machine_);
  const BlockTimes times(step, outline, machine_);

  std::vector<double> blocks_s(step.blocks.size());
  for (const BlockTime& time : times.all()) {
    blocks_s[time.block - step.blocks.data()] =
        with_transfers ? std::ranges::max(time.ends_s) : seconds_without_transfers(time);
  }
  Ends ends;
  for (const TurnWork& piece : step.chunks.front().tasks[static_cast<int>(TaskKind::forward)]) {
    std::vector<double> units_s;
    for (const BlockRun& run : piece.blocks) units_s.insert(units_s.end(), run.repeats, blocks_s[run.block]);
    ends.last_piece_s = layer_ends(job_.model, units_s);
    if (ends.first_piece_s.empty()) {
      ends.all_pieces_s = ends.first_piece_s = ends.last_piece_s;
    } else {
      std::ranges::transform(ends.all_pieces_s, ends.last_piece_s, ends.all_pieces_s.begin(), std::plus());
    }
  }
  const std::scoped_lock lock(sketches_->mutex);
  return sketches_->ends.emplace(std::move(key), std::move(ends)).first->second;
}

}  // namespace ringsim
