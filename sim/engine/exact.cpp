#include "sim/engine/exact.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/engine/event_simulation.hpp"
#include "sim/engine/pipeline.hpp"

namespace ringsim {
namespace {

/// `groups` run the step's tasks one after another.
std::vector<Order> orders_of(const Step& step, int stage, int groups) {
  std::vector<Order> orders;
  const auto run = [&](const BlockList& blocks) {
    for (const BlockRun& block : blocks) orders.push_back({.blocks = block});
  };
  const PipelineSchedule& schedule = step.schedule;
  run(step.stages[stage].opening);
  for (int index = 0; index < groups * schedule.task_count(); ++index) {
    const Task task = schedule.task(stage, index % schedule.task_count());
    if (schedule.input_of(task)) orders.push_back({.kind = Order::Kind::receive, .pass = pass_of(task.kind)});
    run(step.work(task));
    if (schedule.consumer_of(task)) orders.push_back({.kind = Order::Kind::send, .pass = pass_of(task.kind)});
  }
  run(step.stages[stage].closing);
  orders.push_back({Order::Kind::barrier});  // the gradients' norm is summed over all ranks
  run(step.stages[stage].update);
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

double exact_step_seconds(const Step& step, const Machine& machine, double expected_s, const Runtime& runtime) {
  if (const double operations = operation_count(step); operations > max_exact_operations) {
    throw InputError(
        fmt::format("--exact would simulate {:.2g} operations, over its limit of {:.2g}; leave it out, or "
                    "try fewer layers with --set model.layers=N",
                    operations, max_exact_operations));
  }
  const int stages = step.placement.stages();
  const std::vector<StageGraph> graphs = stage_graphs(step, machine);
  std::vector<StageProgram> programs;
  programs.reserve(stages);
  for (int stage = 0; stage < stages; ++stage) programs.push_back({&graphs[stage], orders_of(step, stage, 1)});
  for (int rank = 0; rank < step.placement.stage_ranks() && stages > 1; ++rank) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      std::vector<LinkLoads> sends =
          machine.pipeline_flows(step.placement, step.schedule, rank, pass, step.blocking_sends);
      for (int stage = 0; stage < stages; ++stage)
        programs[stage].sends[static_cast<int>(pass)].push_back(std::move(sends[stage]));
    }
  }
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
