#include "sim/workload/step/step.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/sharding.hpp"
#include "sim/workload/step/layer_lowering.hpp"
#include "sim/workload/step/muon_lowering.hpp"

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
        layers_(job, partition, step) {
    for (int variant = first_variant_with_units(); variant < partition.variants; ++variant) {
      for (LayerProgram& unit : layer_programs(job, variant_partition(job, partition, variant)).units)
        programs_.units.push_back(std::move(unit));
    }
    for (const LayerProgram& unit : programs_.units)
      weight_shards_.push_back(weight_shards(job, partition, step.placement, unit.weights));
  }

  void add_chunk(int chunk) {
    const bool has_backward = step_.schedule.has_backward();
    ChunkWork& work = step_.chunks.emplace_back();
    for (int variant = 0; variant < partition_.variants; ++variant) {
      work.forward.push_back(plain_pass(chunk, Pass::forward, variant));
      if (has_backward) work.backward.push_back(plain_pass(chunk, Pass::backward, variant));
    }
    StageWork& stage = step_.stages[step_.schedule.stage_of(chunk)];
    work.first_forward = carrying_pass(chunk, Pass::forward, 0, stage.opening);
    if (!has_backward) return;
    work.last_backward =
        carrying_pass(chunk, Pass::backward, (step_.schedule.micro_batches() - 1) % partition_.variants, stage.closing);
  }

  void add_carried_bytes() {
    if (programs_.carried.empty()) return;
    const PipelineSchedule& schedule = step_.schedule;
    const double mean_share = mean_pass_tokens(partition_) / partition_.tokens;
    auto& [forward, backward] = step_.carried_bytes;
    forward.resize(schedule.stages());
    backward.resize(schedule.stages());
    for (int chunk = 0; chunk + 1 < schedule.chunks(); ++chunk) {
      const int sender = schedule.stage_of(chunk);
      // The model's last chunk sends nothing on, and its first nothing back.
      const double sends = schedule.virtual_stages() - (sender == schedule.stages() - 1 ? 1 : 0);
      forward[sender] += mean_share * programs_.carried[chunk].sent_bytes / sends;
      backward[schedule.stage_of(chunk + 1)] += mean_share * programs_.carried[chunk].returned_bytes / sends;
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

  BlockList plain_pass(int chunk, Pass pass, int variant) {
    const int first_unit = first_unit_of(variant);
    BlockList blocks;
    for (const LayerRun& run : programs_.chunks[chunk])
      blocks.push_back({plain(first_unit + run.kind, pass, variant).block, run.count});
    if (pass == Pass::backward) std::ranges::reverse(blocks);
    return blocks;
  }

  BlockList carrying_pass(int chunk, Pass pass, int variant, BlockList& exposed) {
    BlockList blocks;
    const auto add = [&](int unit, int count, bool can_hide) {
      if (count == 0) return;
      const Carrier& both =
          carrier(first_unit_of(variant) + unit, pass, variant, can_hide && job_.software.overlap_data);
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
    if (pass == Pass::backward) std::ranges::reverse(blocks);
    return blocks;
  }

  const Built& plain(int unit, Pass pass, int variant) {
    const auto sees_variant = [](const LayerOp& op) { return std::holds_alternative<const Attention*>(op.work); };
    if (std::ranges::none_of(programs_.units[unit].ops, sees_variant)) variant = 0;
    const auto [entry, is_new] = plain_.try_emplace({unit, pass, variant});
    if (is_new) entry->second = unit_block(unit, pass, variant, 0);
    return entry->second;
  }

  const Carrier& carrier(int unit, Pass pass, int variant, bool can_hide) {
    const auto [entry, is_new] = carriers_.try_emplace({unit, pass, can_hide});
    if (!is_new) return entry->second;
    const Built& alone = plain(unit, pass, variant);
    const WeightTraffic traffic = traffic_of(unit, pass);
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
    if (hidden_share > 0) entry->second.block = unit_block(unit, pass, variant, hidden_share).block;
    if (hidden_share < 1) {
      send(rest, traffic.once_a_step, 1 - hidden_share);
      entry->second.rest = rest.finish(traffic.once_a_step.front().name);
    }
    return entry->second;
  }

  bool runs(int unit, Pass pass) const { return pass == Pass::forward || programs_.units[unit].has_backward; }

  WeightTraffic traffic_of(int unit, Pass pass) const {
    if (step_.is_sketch || !runs(unit, pass)) return {};
    return weight_traffic(job_, weight_shards_[unit], pass, programs_.units[unit].kind);
  }

  static int send(BlockBuilder& builder, const std::vector<WeightTransfer>& transfers, double share) {
    int last = -1;
    for (const WeightTransfer& transfer : transfers) {
      last = builder.weight_transfer(transfer.name, transfer.pattern, share * transfer.bytes, share * transfer.share);
    }
    return last;
  }

  /// The unit's own traffic stands for its neighbours': the next unit's prefetch, and the last one's gradients.
  Built unit_block(int unit, Pass pass, int variant, double once_a_step_share) {
    const LayerProgram& program = programs_.units[unit];
    const WeightTraffic traffic = traffic_of(unit, pass);
    BlockBuilder builder(job_.software, machine_, step_);
    if (!runs(unit, pass)) return {builder.finish(program.name + " backward")};
    if (pass == Pass::forward) builder.start_ahead(host_lead_seconds(unit, variant));
    const int copied = builder.copy("offload", step_.is_sketch ? 0 : offloaded_bytes(unit, pass));
    if (!job_.software.overlap_offload) builder.wait(copied);
    const int sent = send(builder, traffic.every_pass, 1);
    if (!job_.software.overlap_data) builder.wait(sent);
    if (job_.software.zero == 3 && sent >= 0) builder.add_host_seconds(job_.software.gather_host_time_s);
    send(builder, traffic.once_a_step, once_a_step_share);
    pass == Pass::forward ? layers_.forward(builder, program, variant) : layers_.backward(builder, program, variant);
    // Nothing lies between the two passes of a lone attention layer, so a rank need not wait for the others.
    const bool has_both = job_.workload.kind == WorkloadKind::attention && job_.workload.backward;
    if (has_both) layers_.backward(builder, program, variant);
    const double busy_s = builder.busy_seconds();
    const double lead_s = builder.lead_seconds();
    if (has_both) return {builder.finish(program.name), busy_s};
    return {builder.finish(program.name + (pass == Pass::forward ? " forward" : " backward")), busy_s, lead_s};
  }

  /// What the host gains in one micro-batch's backward pass serves the next one's forward pass, unless a blocking send
  /// drains its queue between them.
  double host_lead_seconds(int unit, int variant) {
    const int micro_batches = step_.schedule.micro_batches();
    if (!step_.schedule.has_backward() || (step_.blocking_sends && step_.schedule.stages() > 1)) return 0;
    return plain(unit, Pass::backward, variant).lead_s * (micro_batches - 1) / micro_batches;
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
  std::vector<std::array<WeightShard, 2>> weight_shards_;  // of each unit
  std::map<std::tuple<int, Pass, int>, Built> plain_;
  std::map<std::tuple<int, Pass, bool>, Carrier> carriers_;
  std::map<std::pair<double, double>, int> updates_;
};

}  // namespace

const BlockList& Step::work(const Task& task) const {
  const ChunkWork& chunk = chunks[task.chunk];
  if (task.kind == TaskKind::forward) {
    return task.micro_batch == 0 ? chunk.first_forward : chunk.forward[task.micro_batch % chunk.forward.size()];
  }
  return task.micro_batch == schedule.micro_batches() - 1 ? chunk.last_backward
                                                          : chunk.backward[task.micro_batch % chunk.backward.size()];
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
  for (int stage = 0; stage < schedule.stages() && schedule.has_backward() && !step.is_sketch; ++stage)
    builder.add_update(stage);
  return step;
}

}  // namespace ringsim
