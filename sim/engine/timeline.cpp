#include "sim/engine/timeline.hpp"

#include <algorithm>

#include "sim/engine/block_times.hpp"
#include "sim/engine/recurrence.hpp"

namespace ringsim {
namespace {

Timeline::BlockSpans spans_of(const Step& step, const BlockTime& time, const std::vector<int>& ranks, double seconds) {
  Timeline::BlockSpans spans{time.block->name, seconds, std::vector<std::vector<Timeline::Span>>(ranks.size())};
  const auto record = [&](const Operation& operation, std::span<const double> starts, std::span<const double> ends) {
    for (std::size_t track = 0; track < ranks.size(); ++track) {
      const int rank = ranks[track];
      if (ends[rank] <= starts[rank]) continue;
      spans.by_rank[track].push_back({operation.name, operation.stream, operation.cause, starts[rank], ends[rank],
                                      step.kernels_of(operation, time.graph->positions[rank])});
    }
  };
  const std::vector<double> ends_s = time.ends_under(time.flow_seconds, {.observer = record});
  // Where SimGrid gave the block's length, the recurrence's spans are stretched to it.
  for (std::size_t track = 0; track < ranks.size(); ++track) {
    for (Timeline::Span& span : spans.by_rank[track]) {
      const double scale = time.ends_s[ranks[track]] / ends_s[ranks[track]];
      span.start_s *= scale;
      span.end_s *= scale;
    }
  }
  return spans;
}

}  // namespace

Timeline timeline_of(const BlockTimes& times, int most_ranks) {
  const Step& step = times.step();
  int lane = 0;
  times.compose(&BlockTime::ends_s, true, &lane);
  const BlockSeconds block_seconds = times.block_seconds(&BlockTime::ends_s, lane);

  Timeline timeline;
  for (int index = 0; index < std::ssize(step.stages); ++index) {
    const StageGraph& graph = times.job().graphs[times.job().graph_of_stage[index]];
    std::vector<int> all = times.job().lanes[lane][index];
    std::ranges::sort(all, {}, [&](int rank) { return graph.first_ranks[rank]; });
    Timeline::Stage& stage =
        timeline.stages.emplace_back(Timeline::Stage{.distinct_ranks = static_cast<int>(all.size())});
    const std::int64_t count = std::min(stage.distinct_ranks, most_ranks);
    std::vector<int> ranks;
    for (std::int64_t track = 0; track < count; ++track) {
      const int rank =
          ranks.emplace_back(all[track * (stage.distinct_ranks - 1) / std::max<std::int64_t>(count - 1, 1)]);
      stage.ranks.push_back(
          {step.placement.gpu(index, graph.first_ranks[rank]), graph.positions[rank].ring, graph.counts[rank]});
    }
    for (const auto& [block, uses] : block_uses(step, index)) {
      stage.blocks.emplace(block, spans_of(step, times.at(index, block), ranks, block_seconds(index, block)));
    }
  }
  times.compose_lane(&BlockTime::ends_s, lane, times.send_seconds(),
                     [&](int stage, const BlockList& blocks, const Turn* turn, double start_s) {
                       if (blocks.empty()) return;
                       timeline.stages[stage].stretches.push_back(
                           {start_s, blocks, turn != nullptr ? std::optional(*turn) : std::nullopt});
                     });
  return timeline;
}

}  // namespace ringsim
