#include "sim/engine/exact.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "sim/engine/event_simulation.hpp"
#include "sim/engine/folded_programs.hpp"
#include "sim/engine/pipeline.hpp"

namespace ringsim {
namespace {

void add_runs(std::vector<Order>& orders, std::span<const BlockRun> blocks) {
  for (const BlockRun& block : blocks) orders.push_back({.blocks = block});
}

void add_turn(std::vector<Order>& orders, const Step& step, const Turn& turn) {
  const PipelineSchedule& schedule = step.schedule;
  for (const Task& task : turn) {
    const std::optional<int> source = schedule.source_of(task);
    if (const std::optional<Pass> direction = source ? schedule.direction(*source, task.chunk) : std::nullopt)
      orders.push_back({.kind = Order::Kind::receive, .direction = *direction, .pass = pass_of(task.kind)});
  }
  const TurnWork& work = step.work(turn);
  const std::span<const BlockRun> blocks = work.blocks;
  add_runs(orders, blocks.first(blocks.size() - work.runs_after_sends));
  for (const Task& task : turn) {
    const std::optional<Pass> direction = schedule.direction_of(task);
    if (!direction) continue;
    if (task.kind != TaskKind::forward || !work.sends_forward_early) {
      orders.push_back({.kind = Order::Kind::send, .direction = *direction, .pass = pass_of(task.kind)});
      continue;
    }
    BlockRun& last_run = orders.back().blocks;
    --last_run.repeats;
    const Order last_block{.blocks = {last_run.block}};
    orders.push_back({.kind = Order::Kind::early_send, .direction = *direction});
    orders.push_back(last_block);
  }
  add_runs(orders, blocks.last(work.runs_after_sends));
}

/// `groups` run the step's turns one after another.
std::vector<Order> orders_of(const Step& step, int stage, int groups) {
  std::vector<Order> orders;
  add_runs(orders, step.stages[stage].opening);
  const std::vector<Turn> turns = step.schedule.turns(stage);
  for (int group = 0; group < groups; ++group) {
    for (const Turn& turn : turns) add_turn(orders, step, turn);
  }
  add_runs(orders, step.stages[stage].closing);
  orders.push_back({Order::Kind::barrier});  // the gradients' norm is summed over all ranks
  add_runs(orders, step.stages[stage].update);
  return orders;
}

}  // namespace

double operation_count(const Step& step) {
  double operations = 0;
  for (int stage = 0; stage < step.placement.stages(); ++stage) {
    for (const auto& [block, uses] : block_uses(step, stage)) {
      operations += 1.0 * uses * step.blocks[block].operations.size() * step.placement.stage_ranks();
    }
  }
  return step.groups_in_flight > 1 ? operations * (1 + step.groups_in_flight) : operations;
}

double exact_step_seconds(const Step& step, const Machine& machine, double expected_s, const Runtime& runtime,
                          SimulatedRanks ranks) {
  if (const double operations = operation_count(step); operations > max_exact_operations) {
    throw InputError(
        fmt::format("--exact would simulate {:.2g} operations, over its limit of {:.2g}; leave it out, or "
                    "try fewer layers with --set model.layers=N",
                    operations, max_exact_operations));
  }
  const int stages = step.placement.stages();
  std::vector<StageGraph> graphs = stage_graphs(step, machine);
  std::vector<StageProgram> programs;
  programs.reserve(stages);
  for (int stage = 0; stage < stages; ++stage) programs.push_back({&graphs[stage], orders_of(step, stage, 1)});
  for (int rank = 0; rank < step.placement.stage_ranks() && stages > 1; ++rank) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      std::vector<LinkLoads> sends;
      machine.route_pipeline(step.placement, step.schedule, rank, pass, step.blocking_sends, sends);
      for (int stage = 0; stage < stages; ++stage)
        programs[stage].sends[static_cast<int>(pass)].push_back(std::move(sends[stage]));
    }
  }
  if (ranks == SimulatedRanks::one_of_each_kind) graphs = fold_programs(programs, step, machine);
  const std::vector<RankEnds> alone = simulate_events(step, machine, programs, expected_s, runtime);
  double seconds = 0;
  for (const RankEnds& ends_s : alone) seconds = std::max(seconds, std::ranges::max(ends_s));
  const int groups = step.groups_in_flight;
  if (groups == 1) return seconds;

  // A group's next token waits for its own way through the stages, and for the turns of all groups at the slowest.
  for (int stage = 0; stage < stages; ++stage) programs[stage].orders = orders_of(step, stage, groups);
  const RankEnds last_ends_s = simulate_events(step, machine, programs, expected_s, runtime.for_part()).back();
  for (std::size_t rank = 0; rank < last_ends_s.size(); ++rank)
    seconds = std::max(seconds, groups * (last_ends_s[rank] - alone.back()[rank]) / (groups - 1));
  return seconds;
}

}  // namespace ringsim
