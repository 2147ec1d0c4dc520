#include <fmt/core.h>

#include <algorithm>

#include "sim/predict/context_grid.hpp"
#include "sim/predict/step_timeline.hpp"
#include "sim/report/trace/trace.hpp"

namespace ringsim {
namespace {

constexpr int most_memory_samples = 10'000;
constexpr const char* left_out = "not shown, to keep the trace small";

/// Lays a stage's blocks end to end for one rank. Each distinct block is opened into its operations for as many of its
/// first runs as the budget allows, and its later runs are one slice.
class RankTracer {
 public:
  RankTracer(const Timeline::Stage& stage, int rank, int budget) : stage_(stage), rank_(rank), budget_(budget) {}

  RankTracks trace(double step_s) {
    const std::int64_t opened_runs = most_opened_runs();
    std::map<int, std::int64_t> runs;
    for (const Timeline::Stretch& stretch : stage_.stretches) {
      if (outline_slices_ >= budget_ / 4) {
        tracks_.passes.push_back({left_out, stretch.start_s, step_s});
        break;
      }
      double now_s = stretch.start_s;
      for (const BlockRun& run : stretch.blocks) {
        const Timeline::BlockSpans& block = stage_.blocks.at(run.block);
        int left = run.repeats;
        for (; left > 0 && runs[run.block] < opened_runs; --left, ++runs[run.block], now_s += block.seconds)
          open(block, now_s);
        if (left == 0) continue;
        const double end_s = now_s + left * block.seconds;
        tracks_.layers.push_back({fmt::format("{} x {}, as before", block.name, left), now_s, end_s});
        now_s = end_s;
        ++outline_slices_;
      }
      tracks_.passes.push_back({pass_name(stretch), stretch.start_s, now_s});
      ++outline_slices_;
    }
    return std::move(tracks_);
  }

 private:
  std::string pass_name(const Timeline::Stretch& stretch) const {
    if (!stretch.turn) return stage_.blocks.at(stretch.blocks.front().block).name;
    std::string name;
    for (const Task& task : *stretch.turn) {
      name += fmt::format("{}{} of micro-batch {}, chunk {}", name.empty() ? "" : " with ", name_of(task.kind),
                          task.micro_batch, task.chunk);
    }
    return name;
  }

  /// At least 1; open() cuts a block short if even that is too many.
  std::int64_t most_opened_runs() {
    std::map<int, std::int64_t> uses;
    for (const Timeline::Stretch& stretch : stage_.stretches) {
      for (const BlockRun& run : stretch.blocks) uses[run.block] += run.repeats;
    }
    const auto is_affordable = [&](int runs) {
      std::int64_t slices = 0;
      for (const auto& [block, count] : uses)
        slices += std::min<std::int64_t>(count, runs) * (1 + std::ssize(stage_.blocks.at(block).by_rank[rank_]));
      return slices <= budget_ * 3 / 4;
    };
    const int runs = last_passing(1, budget_, is_affordable);
    most_spans_ = runs > 0 ? budget_ : std::max<int>(budget_ * 3 / 4 / uses.size() - 2, 0);
    return std::max(runs, 1);
  }

  void open(const Timeline::BlockSpans& block, double start_s) {
    tracks_.layers.push_back({block.name, start_s, start_s + block.seconds});
    int count = 0;
    for (const Timeline::Span& span : block.by_rank[rank_]) {
      if (count++ == most_spans_) {
        tracks_.streams[Stream::compute].push_back({left_out, start_s + span.start_s, start_s + block.seconds});
        return;
      }
      tracks_.streams[span.stream].push_back({span.name, start_s + span.start_s, start_s + span.end_s});
    }
  }

  const Timeline::Stage& stage_;
  int rank_;
  int budget_;
  int most_spans_ = 0;
  int outline_slices_ = 0;
  RankTracks tracks_;
};

/// All but the kept activations is held at its size in the peak. Where there are too many samples, each of a group
/// gives way to the group's highest.
}  // namespace

std::vector<RankTracks> predicted_tracks(const Prediction& prediction, const Timeline& timeline) {
  int rank_count = 0;
  for (const Timeline::Stage& stage : timeline.stages) rank_count += stage.ranks.size();
  std::vector<RankTracks> ranks;
  for (int index = 0; index < std::ssize(timeline.stages); ++index) {
    const Timeline::Stage& stage = timeline.stages[index];
    for (int track = 0; track < std::ssize(stage.ranks); ++track) {
      const Timeline::Rank& rank = stage.ranks[track];
      RankTracer tracer(stage, track, (max_trace_events - most_memory_samples) / rank_count);
      RankTracks& tracks = ranks.emplace_back(tracer.trace(prediction.step_s));
      tracks.name = fmt::format("predicted: GPU {} (stage {}, ring position {}, 1 of {} alike)", rank.gpu, index,
                                rank.ring, rank.alike);
      if (index == prediction.memory.stage && track == 0)
        tracks.memory = memory_course(prediction, timeline, most_memory_samples);
    }
  }
  return ranks;
}

std::vector<RankTracks> measured_tracks(const Measurement& measurement) {
  std::vector<int> recorded;
  for (int rank = 0; rank < std::ssize(measurement.ranks); ++rank) {
    if (!measurement.ranks[rank].spans.empty()) recorded.push_back(rank);
  }
  const int count = std::min<int>(recorded.size(), most_traced_ranks);
  std::vector<RankTracks> ranks;
  for (int track = 0; track < count; ++track) {
    const int index = recorded[track * (recorded.size() - 1) / std::max(count - 1, 1)];
    const MeasuredRank& rank = measurement.ranks[index];
    RankTracks& tracks = ranks.emplace_back();
    tracks.name = fmt::format("measured: GPU {} ({:.100} on {:.100})", index, rank.device, rank.host);
    std::vector<MeasuredSpan> spans = rank.spans;
    std::ranges::stable_sort(spans, {}, &MeasuredSpan::start_s);
    int budget = max_trace_events / count;
    for (const MeasuredSpan& span : spans) {
      if (--budget == 0) {
        tracks.passes.push_back({left_out, span.start_s, rank.seconds});
        break;
      }
      constexpr std::array streams{Stream::compute, Stream::transfer, Stream::outer_transfer};
      tracks.streams[streams.at(static_cast<int>(span.stream))].push_back({span.name, span.start_s, span.end_s});
    }
  }
  return ranks;
}

}  // namespace ringsim
