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
  const int last_chunk = step.chunks.size() - 1;
  run(step.stages[stage].opening);
  for (int index = 0; index < groups * step.task_count(); ++index) {
    const Task task = step.task(stage, index % step.task_count());
    const bool is_forward = task.pass == Pass::forward;
    if (task.chunk != (is_forward ? 0 : last_chunk))
      orders.push_back({.kind = Order::Kind::receive, .pass = task.pass});
    run(step.work(task));
    if (task.chunk != (is_forward ? last_chunk : 0)) orders.push_back({.kind = Order::Kind::send, .pass = task.pass});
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
          machine.pipeline_flows(step.placement, rank, pass, std::ssize(step.chunks) > stages);
      for (int stage = 0; stage < stages; ++stage)
        programs[stage].sends[static_cast<int>(pass)].push_back(std::move(sends[stage]));
    }
  }
  const std::vector<StageOutcome> alone = simulate_events(step, machine, programs, expected_s, runtime);
  double seconds = 0;
  for (const StageOutcome& outcome : alone) seconds = std::max(seconds, std::ranges::max(outcome.ends_s));
  const int groups = step.groups_in_flight;
  if (groups == 1) return seconds;

  // A group's next token waits for its own way through the stages, and for the turns of all groups at the slowest.
  for (int stage = 0; stage < stages; ++stage) programs[stage].orders = orders_of(step, stage, groups);
  const std::vector<double> last_ends_s =
      simulate_events(step, machine, programs, expected_s, runtime.for_part()).back().ends_s;
  for (std::size_t rank = 0; rank < last_ends_s.size(); ++rank)
    seconds = std::max(seconds, groups * (last_ends_s[rank] - alone.back().ends_s[rank]) / (groups - 1));
  return seconds;
}

}  // namespace ringsim
