#include "sim/workload/step/unit_blocks.hpp"

#include <algorithm>

#include "sim/workload/pipeline/weight_gradients.hpp"
#include "sim/workload/step/muon_lowering.hpp"

namespace ringsim {
namespace {

int send_weights(BlockBuilder& builder, const std::vector<WeightTransfer>& transfers, double share) {
  int last = -1;
  for (const WeightTransfer& transfer : transfers) {
    last = builder.weight_transfer(transfer.name, transfer.pattern, share * transfer.bytes, share * transfer.share);
  }
  return last;
}

}  // namespace

UnitBlocks::UnitBlocks(const Job& job, const Partition& partition, Machine& machine, Step& step)
    : job_(job),
      partition_(partition),
      machine_(machine),
      step_(step),
      programs_(layer_programs(job, partition)),
      common_units_(programs_.units.size()),
      layers_(job, partition, step),
      // Megatron delays its weights' gradients within a layer. DualPipeV's pairs have whole backward passes.
      paired_(layers_, step.schedule.overlaps_dispatch() && !step.schedule.splits_backward()) {
  for (int variant = first_variant_with_units(); variant < partition.variants; ++variant) {
    for (LayerProgram& unit : layer_programs(job, variant_partition(job, partition, variant)).units)
      programs_.units.push_back(std::move(unit));
  }
  const auto attends = [](const LayerOp& op) { return std::holds_alternative<const Attention*>(op.work); };
  for (const LayerProgram& unit : programs_.units) {
    weight_shards_.push_back(weight_shards(job, partition, step.placement, unit.weights));
    sees_variants_.push_back(std::ranges::any_of(unit.ops, attends));
  }
  if (overlaps_half_batches(job, partition)) halves_.emplace(job, partition, step);
}

/// A variant of another length than the partition's gets units of its own, after the common ones. Those are all the
/// variants of a padded batch, and a prefill's last piece.
int UnitBlocks::first_variant_with_units() const {
  if (is_padded(job_.workload)) return 0;
  return partition_.pieces > 1 ? partition_.pieces - 1 : partition_.variants;
}

UnitPass UnitBlocks::pass_for(int kind, int micro_batch) const {
  const int variant = micro_batch % partition_.variants;
  const int unit = std::max(0, variant - first_variant_with_units() + 1) * common_units_ + kind;
  return {unit, sees_variants_[unit] ? variant : 0};
}

const UnitBlocks::Built& UnitBlocks::built(UnitPass pass, TaskKind kind) {
  if (kind == TaskKind::weight_gradients && deferred_recomputations(job_.software, programs_.units[pass.unit]) == 0)
    pass.variant = 0;  // it runs no attention
  const auto [entry, is_new] = plain_.try_emplace({pass, kind});
  if (is_new) entry->second = unit_block(pass, kind, 0);
  return entry->second;
}

const UnitBlocks::Carrier& UnitBlocks::carrier(UnitPass pass, TaskKind kind, bool can_hide) {
  const auto [entry, is_new] = carriers_.try_emplace({pass.unit, kind, can_hide});
  if (!is_new) return entry->second;
  const Built& alone = built(pass, kind);
  const WeightTraffic traffic = traffic_of(pass.unit, kind);
  entry->second.block = alone.block;
  if (traffic.once_a_step.empty()) return entry->second;

  BlockBuilder rest(job_.software, machine_, step_);
  const auto seconds_of = [&](const std::vector<WeightTransfer>& transfers) {
    double seconds = 0;
    for (const WeightTransfer& transfer : transfers)
      seconds += rest.transfer_seconds(transfer.pattern, transfer.bytes, transfer.share);
    return seconds;
  };
  const double free_s = can_hide ? alone.busy_s - seconds_of(traffic.every_pass) : 0;
  const double hidden_share = std::clamp(free_s / seconds_of(traffic.once_a_step), 0.0, 1.0);
  if (hidden_share > 0) entry->second.block = unit_block(pass, kind, hidden_share).block;
  if (hidden_share < 1) {
    send_weights(rest, traffic.once_a_step, 1 - hidden_share);
    entry->second.rest = rest.finish(traffic.once_a_step.front().name);
  }
  return entry->second;
}

int UnitBlocks::pair(UnitPass forward, UnitPass backward, bool follows_a_layer) {
  const auto [entry, is_new] = pairs_.try_emplace({forward, backward, follows_a_layer});
  if (!is_new) return entry->second;
  BlockBuilder builder(job_.software, machine_, step_);
  start_pass(builder, backward.unit, TaskKind::backward, 0);
  start_pass(builder, forward.unit, TaskKind::forward, 0);
  const LayerProgram& ahead = programs_.units[forward.unit];
  const LayerProgram& behind = programs_.units[backward.unit];
  const bool ends_with_a_transfer =
      paired_.lower(builder, {&ahead, forward.variant}, {&behind, backward.variant}, follows_a_layer);
  entry->second = builder.finish(ahead.name + " forward with " + behind.name + " backward");
  step_.blocks[entry->second].has_early_result = ends_with_a_transfer && step_.stages.size() > 1;
  return entry->second;
}

int UnitBlocks::last_weight_gradients(int unit) {
  const auto [entry, is_new] = last_weight_gradients_.try_emplace(unit);
  if (!is_new) return entry->second;
  BlockBuilder builder(job_.software, machine_, step_);
  paired_.lower_last_weight_gradients(builder, programs_.units[unit]);
  return entry->second = builder.finish("delayed weight gradients");
}

WeightTraffic UnitBlocks::traffic_of(int unit, TaskKind kind) const {
  if (step_.is_sketch || !runs(unit, kind)) return {};
  const LayerProgram& program = programs_.units[unit];
  WeightTraffic traffic = weight_traffic(job_, weight_shards_[unit], pass_of(kind), program.kind);
  if (kind == TaskKind::forward || kind == TaskKind::backward) return traffic;
  // Of a backward pass's two tasks, the first reads the weights, and the one that makes their gradients reduces them.
  const bool defers = deferred_tensors(job_.software, program).products > 0;
  std::erase_if(traffic.every_pass, [&](const WeightTransfer& transfer) {
    const bool is_deferred = defers && transfer.pattern.collective != Collective::all_gather;
    return is_deferred != (kind == TaskKind::weight_gradients);
  });
  return traffic;
}

/// The unit's own traffic stands for its neighbours': the next unit's prefetch, and the last one's gradients.
void UnitBlocks::start_pass(BlockBuilder& builder, int unit, TaskKind kind, double once_a_step_share) const {
  const WeightTraffic traffic = traffic_of(unit, kind);
  const bool copies = !step_.is_sketch && kind != TaskKind::weight_gradients;
  const int copied = builder.copy("offload", copies ? offloaded_bytes(unit, pass_of(kind)) : 0);
  if (!job_.software.overlap_offload) builder.wait(copied);
  const int sent = send_weights(builder, traffic.every_pass, 1);
  if (!job_.software.overlap_data) builder.wait(sent);
  if (job_.software.zero == 3 && sent >= 0) builder.add_host_seconds(job_.software.gather_host_time_s);
  send_weights(builder, traffic.once_a_step, once_a_step_share);
}

UnitBlocks::Built UnitBlocks::unit_block(UnitPass pass, TaskKind kind, double once_a_step_share) {
  const auto [unit, variant] = pass;
  const LayerProgram& program = programs_.units[unit];
  BlockBuilder builder(job_.software, machine_, step_);
  if (!runs(unit, kind)) return {builder.finish(program.name + " backward")};
  if (kind == TaskKind::forward) builder.start_ahead(host_lead_seconds(pass));
  start_pass(builder, unit, kind, once_a_step_share);
  if (kind == TaskKind::forward) {
    if (!halves_ || !halves_->lower(builder, unit % common_units_, variant, unit >= common_units_))
      layers_.forward(builder, program, variant);
  } else if (paired_.delays_weight_gradients() && program.kind == UnitKind::layer) {
    paired_.lower(builder, {}, {&program, variant}, true);  // with no partner, those gradients still hide something
  } else {
    layers_.backward(builder, program, variant, kind);
  }
  // Nothing lies between the two passes of a lone attention layer, so a rank need not wait for the others.
  const bool has_both = job_.workload.kind == WorkloadKind::attention && job_.workload.backward;
  if (has_both) layers_.backward(builder, program, variant);
  const double busy_s = builder.busy_seconds();
  const double lead_s = builder.lead_seconds();
  if (has_both) return {builder.finish(program.name), busy_s};
  return {builder.finish(program.name + " " + name_of(kind)), busy_s, lead_s};
}

/// What the host gains in one micro-batch's backward pass serves the next one's forward pass, unless a blocking send
/// drains its queue between them.
double UnitBlocks::host_lead_seconds(UnitPass pass) {
  const int micro_batches = step_.schedule.micro_batches();
  if (!step_.schedule.has_backward() || (step_.blocking_sends && step_.schedule.stages() > 1)) return 0;
  return built(pass, TaskKind::backward).lead_s * (micro_batches - 1) / micro_batches;
}

double UnitBlocks::offloaded_bytes(int unit, Pass pass) const {
  const Software& software = job_.software;
  double bytes = 0;
  if (offloads(software, Offload::checkpoints) && job_.workload.kind == WorkloadKind::train &&
      programs_.units[unit].kind == UnitKind::layer) {
    bytes += programs_.units[unit].kept_bytes();
  }
  for (const WeightShard& shard : weight_shards_[unit]) {
    if (offloads(software, Offload::parameters))
      bytes += shard.weight_bytes / (software.zero == 3 ? shard.shards.size : 1);
    if (offloads(software, Offload::optimizer) && software.zero >= 2 && pass == Pass::backward) {
      bytes += shard.gradient_bytes / shard.shards.size;
    }
  }
  return bytes;
}

int UnitBlocks::update(int stage) {
  double parameters = 0;
  double buffer_bytes = 0;
  for (int turn = 0; turn < step_.schedule.virtual_stages(); ++turn) {
    for (const LayerRun& run : programs_.chunks[step_.schedule.chunk_at(stage, turn)]) {
      for (const WeightShard& shard : weight_shards_[run.kind]) {
        parameters += run.count * shard.trained_parameters / shard.shards.size;
        buffer_bytes += run.count * shard.gradient_bytes / (job_.software.zero >= 2 ? shard.shards.size : 1);
      }
    }
  }
  const auto [entry, is_new] = updates_.try_emplace({parameters, buffer_bytes});
  if (is_new) entry->second = update_block(stage, parameters, buffer_bytes);
  return entry->second;
}

int UnitBlocks::update_block(int stage, double parameters, double buffer_bytes) {
  const Software& software = job_.software;
  const double bytes = parameters * update_bytes_per_parameter(software);
  BlockBuilder builder(job_.software, machine_, step_);
  builder.call({});  // no graph holds the update
  lower_muon(builder, job_, partition_, programs_, stage);
  if (offloads(software, Offload::optimizer)) {
    if (software.zero < 2) builder.copy("gradients", parameters * software.gradient_bits / 8);
    // The ranks of a node share its cores and its memory.
    const int sharers = std::min(job_.gpus, job_.cluster.fabric.gpus_per_node);
    if (!software.ideal) builder.host_work("optimizer", sharers * bytes / software.host_update_bytes_per_s);
    if (!offloads(software, Offload::parameters)) builder.copy("weights", parameters * element_bytes);
  } else {
    builder.kernel(OpRole::optimizer,
                   builder.timer().time(MemoryShape{bytes + buffer_bytes}));  // it also zeroes the gradients
  }
  builder.stall(step_stall_seconds(job_));
  return builder.finish("update");
}

}  // namespace ringsim
