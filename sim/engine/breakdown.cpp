#include "sim/engine/breakdown.hpp"

#include <algorithm>
#include <utility>

#include "sim/engine/block_times.hpp"
#include "sim/engine/recurrence.hpp"

namespace ringsim {
namespace {

/// The causes that are not kernels, in the order in which they start to take time.
constexpr std::array parts_of_causes{
    std::pair(Cause::ring, TimePart::ring),     std::pair(Cause::ulysses, TimePart::ulysses),
    std::pair(Cause::tensor, TimePart::tensor), std::pair(Cause::expert, TimePart::expert),
    std::pair(Cause::data, TimePart::data),     std::pair(Cause::offload, TimePart::offload),
    std::pair(Cause::host, TimePart::host)};

/// Each block's ends as one cause after another starts to take time.
class CauseLadder {
 public:
  explicit CauseLadder(const BlockTimes& times) : times_(times), ends_(times.all().size()) {}

  void climb(Cause cause) {
    for (std::size_t index = 0; index < ends_.size(); ++index) {
      const BlockTime& time = times_.all()[index];
      const std::vector<Operation>& operations = time.block->operations;
      if (!ends_[index].empty() && std::ranges::count(operations, cause, &Operation::cause) == 0) continue;
      const double latest_s = time.ends_s.empty() ? 0 : std::ranges::max(time.ends_s);
      const auto comes_later = [&](const Operation& operation) {
        const bool is_hidden_host = operation.stream == Stream::host && operation.seconds < latest_s;
        return operation.cause > cause && !is_hidden_host;
      };
      if (std::ranges::none_of(operations, comes_later)) {
        ends_[index] = time.ends_s;
        continue;
      }
      // SimGrid may have found the whole block quicker than the recurrence finds a part of it.
      ends_[index] = time.ends_under(time.flow_seconds, {cause});
      for (std::size_t rank = 0; rank < time.ends_s.size(); ++rank)
        ends_[index][rank] = std::min(ends_[index][rank], time.ends_s[rank]);
    }
  }

  BlockTimes::Ends ends() const {
    return [this](const BlockTime& time) -> const std::vector<double>& { return ends_[&time - times_.all().data()]; };
  }

 private:
  const BlockTimes& times_;
  std::vector<std::vector<double>> ends_;
};

/// Splits the time of a step with free transfers by what its busiest stage does.
void split_kernel_time(const BlockTimes& times, const BlockTimes::Ends& ends, TimeParts& parts) {
  const Step& step = times.step();
  int lane = 0;
  const double step_s = times.compose(ends, false, &lane);
  const BlockSeconds block_seconds = times.block_seconds(ends, lane);
  int busiest = 0;
  double most_busy_s = 0;
  for (int stage = 0; stage < std::ssize(step.stages); ++stage) {
    double busy_s = 0;
    for (const auto& [block, uses] : block_uses(step, stage))
      busy_s += step.groups_in_flight * uses * block_seconds(stage, block);
    if (busy_s > most_busy_s) busiest = stage;
    most_busy_s = std::max(most_busy_s, busy_s);
  }
  double attention_s = 0;
  double compute_s = 0;
  for (const auto& [block, uses] : block_uses(step, busiest)) {
    const BlockTime& time = times.at(busiest, block);
    attention_s += step.groups_in_flight * uses * mean_kernel_seconds(*time.block, *time.graph, Cause::attention);
    compute_s += step.groups_in_flight * uses * mean_kernel_seconds(*time.block, *time.graph, Cause::compute);
  }
  const double scale = attention_s + compute_s > most_busy_s ? most_busy_s / (attention_s + compute_s) : 1;
  parts[TimePart::attention] = scale * attention_s;
  parts[TimePart::compute] = scale * compute_s;
  parts[TimePart::imbalance] = most_busy_s - scale * (attention_s + compute_s);
  parts[TimePart::bubble] = step_s - most_busy_s;
}

}  // namespace

TimeParts time_parts(const BlockTimes& times) {
  TimeParts parts;
  CauseLadder ladder(times);
  ladder.climb(Cause::imbalance);
  split_kernel_time(times, ladder.ends(), parts);
  double reached_s = times.compose(ladder.ends(), false);
  for (const auto& [cause, part] : parts_of_causes) {
    ladder.climb(cause);
    const double seconds = times.compose(ladder.ends(), false);
    parts[part] = seconds - std::exchange(reached_s, seconds);
  }
  const double step_s = times.step_seconds();
  parts[TimePart::pipeline] = step_s - reached_s;
  for (double& seconds : parts.seconds) {
    if (seconds < 1e-10 * step_s) seconds = 0;  // rounding
  }
  return parts;
}

std::optional<LinkUse> busiest_link(const BlockTimes& times) {
  const Step& step = times.step();
  std::optional<LinkUse> busiest;
  std::vector<bool> seen(times.job().graphs.size());
  for (int stage = 0; stage < std::ssize(step.stages); ++stage) {
    const int index = times.job().graph_of_stage[stage];
    if (seen[index]) continue;  // its links bear the names of the first such stage's
    seen[index] = true;
    const StageGraph& graph = times.job().graphs[index];
    std::vector<double> bytes(graph.links.size());
    for (const auto& [block, uses] : block_uses(step, stage)) {
      for (const BlockTransfers::Kind& kind : times.at(stage, block).transfers.kinds()) {
        const double repeats = 1.0 * step.groups_in_flight * uses * kind.operations;
        for (const StageGraph::Flow& flow : graph.traffic[kind.pattern].flows) {
          for (const LinkLoad& load : flow.loads)
            bytes[load.link] += repeats * load.weight * kind.costs[flow.shape].bytes;
        }
      }
    }
    for (std::size_t link = 0; link < bytes.size(); ++link) {
      const LinkUse use{graph.links[link].id, bytes[link] / graph.links[link].bytes_per_s};
      const bool ties = busiest && use.busy_s == busiest->busy_s && use.link < busiest->link;
      if (!busiest || use.busy_s > busiest->busy_s || ties) busiest = use;
    }
  }
  return busiest;
}

}  // namespace ringsim
