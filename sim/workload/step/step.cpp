#include "sim/workload/step/step.hpp"

#include <algorithm>
#include <ranges>

#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/pipeline/paired_units.hpp"
#include "sim/workload/step/block_uses.hpp"
#include "sim/workload/step/unit_blocks.hpp"

namespace ringsim {
namespace {

/// Lists the blocks of every chunk and stage.
class StepBuilder {
 public:
  StepBuilder(const Job& job, const Partition& partition, Machine& machine, Step& step)
      : job_(job),
        partition_(partition),
        step_(step),
        blocks_(job, partition, machine, step),
        programs_(blocks_.programs()) {}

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
                                               schedule.micro_batches() - 1, stage.closing);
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

  void add_update(int stage) { step_.stages[stage].update = {{blocks_.update(stage)}}; }

 private:
  BlockList plain_pass(int chunk, TaskKind task, int micro_batch) {
    const std::optional<TaskKind> kind = PipelineSchedule::work_of(chunk, task);
    if (!kind) return {};
    BlockList blocks;
    blocks.reserve(programs_.chunks[chunk].size());
    for (const LayerRun& run : programs_.chunks[chunk])
      blocks.push_back({blocks_.plain(blocks_.pass_for(run.kind, micro_batch), *kind), run.count});
    if (kind != TaskKind::forward) std::ranges::reverse(blocks);
    return blocks;
  }

  BlockList carrying_pass(int chunk, TaskKind kind, int micro_batch, BlockList& exposed) {
    BlockList blocks;
    const auto add = [&](int unit, int count, bool can_hide) {
      if (count == 0) return;
      const UnitBlocks::Carrier& both =
          blocks_.carrier(blocks_.pass_for(unit, micro_batch), kind, can_hide && job_.software.overlap_data);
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
    for (const Task& task : pair)
      std::ranges::copy(plain_pass(task.chunk, task.kind, task.micro_batch), std::back_inserter(work.blocks));
    return work;
  }

  TurnWork overlapped_pair(const Turn& pair) {
    const bool delays = blocks_.delays_weight_gradients();
    TurnWork work;
    std::optional<int> first_paired;
    const auto add = [&](const PairedRun& run) {
      if (run.forward < 0 || run.backward < 0) {
        const Task& task = run.backward < 0 ? pair.front() : pair.back();
        const UnitPass lone = blocks_.pass_for(std::max(run.forward, run.backward), task.micro_batch);
        work.blocks.push_back({blocks_.plain(lone, task.kind), run.count});
        return;
      }
      const UnitPass forward = blocks_.pass_for(run.forward, pair.front().micro_batch);
      const UnitPass backward = blocks_.pass_for(run.backward, pair.back().micro_batch);
      const int opening = delays && !first_paired ? 1 : 0;
      if (opening > 0) {
        first_paired = backward.unit;
        work.blocks.push_back({blocks_.pair(forward, backward, false)});
      }
      if (run.count > opening) work.blocks.push_back({blocks_.pair(forward, backward, true), run.count - opening});
    };
    const PairedUnits units = paired_units(programs_, pair.front().chunk, pair.back().chunk);
    std::ranges::for_each(units.runs, add);
    const int before_sends = work.blocks.size();
    if (first_paired) work.blocks.push_back({blocks_.last_weight_gradients(*first_paired)});
    std::ranges::for_each(units.after_sends, add);
    // Megatron starts each send as soon as it can, so that the rest of the pair hides it.
    if (!delays || step_.blocking_sends) return work;
    work.runs_after_sends = std::ssize(work.blocks) - before_sends;
    work.sends_forward_early = before_sends > 0 && step_.blocks[work.blocks[before_sends - 1].block].has_early_result;
    return work;
  }

  const Job& job_;
  const Partition& partition_;
  Step& step_;
  UnitBlocks blocks_;
  const LayerPrograms& programs_;
};

/// So that steps which only meet their collectives in another order, as under two ZeRO stages, can share one fold.
/// Sends keep their order.
void sort_patterns(Step& step) {
  const std::vector<Pattern> as_met = step.patterns;
  std::ranges::stable_sort(step.patterns, {}, [](const Pattern& pattern) {
    return pattern.collective == Collective::sendrecv ? Pattern{} : pattern;
  });
  std::vector<int> places;
  places.reserve(as_met.size());
  for (const Pattern& pattern : as_met)
    places.push_back(std::ranges::find(step.patterns, pattern) - step.patterns.begin());
  for (Block& block : step.blocks) {
    for (Operation& operation : block.operations) {
      if (operation.pattern >= 0) operation.pattern = places[operation.pattern];
    }
  }
}

}  // namespace

const TurnWork& Step::work(const Turn& turn) const {
  const Task& task = turn.front();
  const ChunkWork& chunk = chunks[task.chunk];
  if (turn.is_pair()) return chunk.pairs.at(pair_key(turn));
  if (task.kind == TaskKind::forward && task.micro_batch == 0) return chunk.first_forward;
  if (task.is_of_last_micro_batch && task.kind == schedule.closing_kind(task.chunk)) return chunk.last_gradients;
  const std::vector<TurnWork>& of_kind = chunk.tasks[static_cast<int>(task.kind)];
  return of_kind[of_kind.size() == 1 ? 0 : task.micro_batch % of_kind.size()];  // spares most turns a division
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
  step.chunks.reserve(schedule.chunks());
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
  if (!step.is_sketch) sort_patterns(step);
  return step;
}

}  // namespace ringsim
