#include "sim/workload/step/step.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/sharding.hpp"
#include "sim/workload/pipeline/paired_units.hpp"
#include "sim/workload/pipeline/weight_gradients.hpp"
#include "sim/workload/step/block_uses.hpp"
#include "sim/workload/step/muon_lowering.hpp"
#include "sim/workload/step/paired_lowering.hpp"

namespace ringsim {
namespace {

/// Builds each distinct block once, and lists them for every chunk and stage.
class StepBuilder {
 public:
  StepBuilder(const Job& job, const Partition& partition, Machine& machine, Step& step)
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
    for (const LayerProgram& unit : programs_.units)
      weight_shards_.push_back(weight_shards(job, partition, step.placement, unit.weights));
  }

  void add_chunk(int chunk) {
    const PipelineSchedule& schedule = step_.schedule;
    ChunkWork& work = step_.chunks.emplace_back();
    const auto add = [&](TaskKind kind) {
      for (int variant = 0; variant < partition_.variants; ++variant)
        work.tasks[static_cast<int>(kind)].push_back({plain_pass(chunk, kind, variant)});
    };
    StageWork& stage = step_.stages[schedule.stage_of(chunk)];
    add(TaskKind::forward);
    if (schedule.has_backward() && schedule.kind() != ScheduleKind::zero_bubble) add(TaskKind::backward);
    if (schedule.splits_backward()) {
      add(TaskKind::input_gradients);
      add(TaskKind::weight_gradients);
    }
    work.first_forward.blocks = carrying_pass(chunk, TaskKind::forward, 0, stage.opening);
    if (!schedule.has_backward()) return;
    work.last_gradients.blocks = carrying_pass(chunk, *PipelineSchedule::work_of(chunk, schedule.closing_kind(chunk)),
                                               (schedule.micro_batches() - 1) % partition_.variants, stage.closing);
  }

  void add_pairs(int stage) {
    for (const auto& [turn, times] : step_.schedule.counted_turns(stage, partition_.variants)) {
      if (!turn.is_pair()) continue;
      const auto [entry, is_new] = step_.chunks[turn.front().chunk].pairs.try_emplace(step_.pair_key(turn));
      if (is_new) entry->second = step_.schedule.overlaps_dispatch() ? overlapped_pair(turn) : pair_in_turn(turn);
    }
  }

  void add_carried_bytes() {
    if (programs_.carried.empty()) return;
    const PipelineSchedule& schedule = step_.schedule;
    const double mean_share = mean_pass_tokens(partition_) / partition_.tokens;
    std::vector<std::array<int, 2>> sends(schedule.stages());
    step_.carried_bytes.fill(std::vector<double>(schedule.stages()));
    const auto add = [&](int from_chunk, int to_chunk, double bytes) {
      const std::optional<Pass> direction = schedule.direction(from_chunk, to_chunk);
      if (!direction) return;
      const int sender = schedule.stage_of(from_chunk);
      double& mean_bytes = step_.carried_bytes[static_cast<int>(*direction)][sender];
      mean_bytes += (mean_share * bytes - mean_bytes) / ++sends[sender][static_cast<int>(*direction)];
    };
    for (int chunk = 0; chunk + 1 < schedule.chunks(); ++chunk) {
      add(chunk, chunk + 1, programs_.carried[chunk].sent_bytes);
      add(chunk + 1, chunk, programs_.carried[chunk].returned_bytes);
    }
  }

  void add_update(int stage) {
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
    step_.stages[stage].update = {{entry->second}};
  }

 private:
  struct Built {
    int block = -1;
    double busy_s = 0;
    double lead_s = 0;  // that the host gains on the GPU
  };
  struct UnitPass {
    int unit = 0;
    int variant = 0;

    auto operator<=>(const UnitPass&) const = default;
  };
  /// A pass with the once-a-step traffic that it can hide, and a block of the rest.
  struct Carrier {
    int block = -1;
    int rest = -1;
  };

  /// A variant of another length than the partition's gets units of its own, after the common ones. Those are all the
  /// variants of a padded batch, and a prefill's last piece.
  int first_variant_with_units() const {
    if (is_padded(job_.workload)) return 0;
    return partition_.pieces > 1 ? partition_.pieces - 1 : partition_.variants;
  }

  int first_unit_of(int variant) const { return std::max(0, variant - first_variant_with_units() + 1) * common_units_; }

  BlockList plain_pass(int chunk, TaskKind task, int variant) {
    const std::optional<TaskKind> kind = PipelineSchedule::work_of(chunk, task);
    if (!kind) return {};
    const int first_unit = first_unit_of(variant);
    BlockList blocks;
    for (const LayerRun& run : programs_.chunks[chunk])
      blocks.push_back({plain(first_unit + run.kind, *kind, variant).block, run.count});
    if (kind != TaskKind::forward) std::ranges::reverse(blocks);
    return blocks;
  }

  BlockList carrying_pass(int chunk, TaskKind kind, int variant, BlockList& exposed) {
    BlockList blocks;
    const auto add = [&](int unit, int count, bool can_hide) {
      if (count == 0) return;
      const Carrier& both =
          carrier(first_unit_of(variant) + unit, kind, variant, can_hide && job_.software.overlap_data);
      blocks.push_back({both.block, count});
      if (both.rest >= 0) exposed.push_back({both.rest, count});
    };
    // Nothing runs before a stage's first unit, or after its backward pass.
    int edge_units = chunk == step_.schedule.chunk_at(step_.schedule.stage_of(chunk), 0) ? 1 : 0;
    for (const LayerRun& run : programs_.chunks[chunk]) {
      add(run.kind, edge_units, false);
      add(run.kind, run.count - edge_units, true);
      edge_units = 0;
    }
    if (kind != TaskKind::forward) std::ranges::reverse(blocks);
    return blocks;
  }

  TurnWork pair_in_turn(const Turn& pair) {
    TurnWork work;
    for (const Task& task : pair) {
      std::ranges::copy(plain_pass(task.chunk, task.kind, task.micro_batch % partition_.variants),
                        std::back_inserter(work.blocks));
    }
    return work;
  }

  TurnWork overlapped_pair(const Turn& pair) {
    const auto pass_of_unit = [&](const Task& task, int unit) {
      const int variant = task.micro_batch % partition_.variants;
      return UnitPass{first_unit_of(variant) + unit, seen_variant(first_unit_of(variant) + unit, variant)};
    };
    TurnWork work;
    std::optional<int> first_paired;
    const auto add = [&](const PairedRun& run) {
      if (run.forward < 0 || run.backward < 0) {
        const Task& task = run.backward < 0 ? pair.front() : pair.back();
        const UnitPass lone = pass_of_unit(task, std::max(run.forward, run.backward));
        work.blocks.push_back({plain(lone.unit, task.kind, lone.variant).block, run.count});
        return;
      }
      const UnitPass forward = pass_of_unit(pair.front(), run.forward);
      const UnitPass backward = pass_of_unit(pair.back(), run.backward);
      const int opening = !first_paired && paired_.delays_weight_gradients() ? 1 : 0;
      if (opening > 0) {
        first_paired = backward.unit;
        work.blocks.push_back({pair_block(forward, backward, false)});
      }
      if (run.count > opening) work.blocks.push_back({pair_block(forward, backward, true), run.count - opening});
    };
    const PairedUnits units = paired_units(programs_, pair.front().chunk, pair.back().chunk);
    std::ranges::for_each(units.runs, add);
    const int before_sends = work.blocks.size();
    if (first_paired) work.blocks.push_back({last_weight_gradients_block(*first_paired)});
    std::ranges::for_each(units.after_sends, add);
    // Megatron starts its sends here, so that those gradients hide them.
    if (paired_.delays_weight_gradients() && !step_.blocking_sends)
      work.runs_after_sends = std::ssize(work.blocks) - before_sends;
    return work;
  }

  int pair_block(UnitPass forward, UnitPass backward, bool follows_a_layer) {
    const auto [entry, is_new] = pair_blocks_.try_emplace({forward, backward, follows_a_layer});
    if (!is_new) return entry->second;
    BlockBuilder builder(job_.software, machine_, step_);
    start_pass(builder, backward.unit, TaskKind::backward, 0);
    start_pass(builder, forward.unit, TaskKind::forward, 0);
    const LayerProgram& ahead = programs_.units[forward.unit];
    const LayerProgram& behind = programs_.units[backward.unit];
    paired_.lower(builder, {&ahead, forward.variant}, {&behind, backward.variant}, follows_a_layer);
    return entry->second = builder.finish(ahead.name + " forward with " + behind.name + " backward");
  }

  int last_weight_gradients_block(int unit) {
    const auto [entry, is_new] = last_weight_gradients_.try_emplace(unit);
    if (!is_new) return entry->second;
    BlockBuilder builder(job_.software, machine_, step_);
    paired_.lower_last_weight_gradients(builder, programs_.units[unit]);
    return entry->second = builder.finish("delayed weight gradients");
  }

  /// Only attention tells variants of one length apart.
  int seen_variant(int unit, int variant) const {
    const auto sees_variant = [](const LayerOp& op) { return std::holds_alternative<const Attention*>(op.work); };
    return variant > 0 && std::ranges::any_of(programs_.units[unit].ops, sees_variant) ? variant : 0;
  }

  const Built& plain(int unit, TaskKind kind, int variant) {
    variant = kind == TaskKind::weight_gradients ? 0 : seen_variant(unit, variant);
    const auto [entry, is_new] = plain_.try_emplace({unit, kind, variant});
    if (is_new) entry->second = unit_block(unit, kind, variant, 0);
    return entry->second;
  }

  const Carrier& carrier(int unit, TaskKind kind, int variant, bool can_hide) {
    const auto [entry, is_new] = carriers_.try_emplace({unit, kind, can_hide});
    if (!is_new) return entry->second;
    const Built& alone = plain(unit, kind, variant);
    const WeightTraffic traffic = traffic_of(unit, kind);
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
    if (hidden_share > 0) entry->second.block = unit_block(unit, kind, variant, hidden_share).block;
    if (hidden_share < 1) {
      send(rest, traffic.once_a_step, 1 - hidden_share);
      entry->second.rest = rest.finish(traffic.once_a_step.front().name);
    }
    return entry->second;
  }

  bool runs(int unit, TaskKind kind) const { return kind == TaskKind::forward || programs_.units[unit].has_backward; }

  WeightTraffic traffic_of(int unit, TaskKind kind) const {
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

  static int send(BlockBuilder& builder, const std::vector<WeightTransfer>& transfers, double share) {
    int last = -1;
    for (const WeightTransfer& transfer : transfers) {
      last = builder.weight_transfer(transfer.name, transfer.pattern, share * transfer.bytes, share * transfer.share);
    }
    return last;
  }

  /// The unit's own traffic stands for its neighbours': the next unit's prefetch, and the last one's gradients.
  void start_pass(BlockBuilder& builder, int unit, TaskKind kind, double once_a_step_share) {
    const WeightTraffic traffic = traffic_of(unit, kind);
    const bool copies = !step_.is_sketch && kind != TaskKind::weight_gradients;
    const int copied = builder.copy("offload", copies ? offloaded_bytes(unit, pass_of(kind)) : 0);
    if (!job_.software.overlap_offload) builder.wait(copied);
    const int sent = send(builder, traffic.every_pass, 1);
    if (!job_.software.overlap_data) builder.wait(sent);
    if (job_.software.zero == 3 && sent >= 0) builder.add_host_seconds(job_.software.gather_host_time_s);
    send(builder, traffic.once_a_step, once_a_step_share);
  }

  Built unit_block(int unit, TaskKind kind, int variant, double once_a_step_share) {
    const LayerProgram& program = programs_.units[unit];
    BlockBuilder builder(job_.software, machine_, step_);
    if (!runs(unit, kind)) return {builder.finish(program.name + " backward")};
    if (kind == TaskKind::forward) builder.start_ahead(host_lead_seconds(unit, variant));
    start_pass(builder, unit, kind, once_a_step_share);
    if (kind == TaskKind::forward) {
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
  double host_lead_seconds(int unit, int variant) {
    const int micro_batches = step_.schedule.micro_batches();
    if (!step_.schedule.has_backward() || (step_.blocking_sends && step_.schedule.stages() > 1)) return 0;
    return plain(unit, TaskKind::backward, variant).lead_s * (micro_batches - 1) / micro_batches;
  }

  double offloaded_bytes(int unit, Pass pass) const {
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

  int update_block(int stage, double parameters, double buffer_bytes) {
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

  const Job& job_;
  const Partition& partition_;
  Machine& machine_;
  Step& step_;
  LayerPrograms programs_;
  int common_units_;
  LayerLowering layers_;
  PairedLowering paired_;
  std::vector<std::array<WeightShard, 2>> weight_shards_;  // of each unit
  std::map<std::tuple<int, TaskKind, int>, Built> plain_;
  std::map<std::tuple<int, TaskKind, bool>, Carrier> carriers_;
  std::map<std::tuple<UnitPass, UnitPass, bool>, int> pair_blocks_;
  std::map<int, int> last_weight_gradients_;
  std::map<std::pair<double, double>, int> updates_;
};

}  // namespace

const TurnWork& Step::work(const Turn& turn) const {
  const Task& task = turn.front();
  const ChunkWork& chunk = chunks[task.chunk];
  if (turn.is_pair()) return chunk.pairs.at(pair_key(turn));
  if (task.kind == TaskKind::forward && task.micro_batch == 0) return chunk.first_forward;
  if (task.is_of_last_micro_batch && task.kind == schedule.closing_kind(task.chunk)) return chunk.last_gradients;
  const std::vector<TurnWork>& of_kind = chunk.tasks[static_cast<int>(task.kind)];
  return of_kind[task.micro_batch % of_kind.size()];
}

std::vector<Kernel> Step::kernels_of(const Operation& operation, RankPosition position) const {
  if (!kernels->lists_kernels()) return {};
  std::vector<Kernel> list = operation.kernels < 0 ? std::vector<Kernel>{} : kernel_lists[operation.kernels];
  if (operation.uneven != nullptr)
    std::ranges::move(operation.uneven->kernels(operation, position), std::back_inserter(list));
  return list;
}

Step build_step(const Job& job, const Partition& partition, Machine& machine, Detail detail) {
  const PipelineSchedule& schedule = partition.schedule;
  Step step{Placement(job.layout, partition.data), schedule};
  step.kernels = std::make_unique<KernelTimer>(machine.kernels(), detail == Detail::with_kernel_list);
  step.is_sketch = detail == Detail::sketch;
  step.stages.resize(schedule.stages());
  step.groups_in_flight = partition.micro_batches / schedule.micro_batches();
  // Without sequence parallelism too, each tensor rank sends only its share.
  step.boundary_bytes =
      element_bytes * mean_pass_tokens(partition) * job.model.hidden * job.model.residual_streams / job.layout.tensor;
  step.blocking_sends = has_blocking_sends(job);

  StepBuilder builder(job, partition, machine, step);
  for (int chunk = 0; chunk < schedule.chunks(); ++chunk) builder.add_chunk(chunk);
  builder.add_carried_bytes();
  for (int stage = 0; stage < schedule.stages(); ++stage) {
    if (schedule.has_pairs()) builder.add_pairs(stage);
    if (schedule.has_backward() && !step.is_sketch) builder.add_update(stage);
    step.stages[stage].block_uses = count_block_uses(step, stage);
  }
  return step;
}

}  // namespace ringsim
