#include "sim/predict/step_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

/// Ranks x ring steps; each has a few spans in every distinct block.
constexpr int most_ring_spans = 32'768;

/// For each chunk, what each of its units keeps on the GPU, in forward order.
std::vector<std::vector<double>> kept_by_chunk(const Job& job) {
  const Partition partition = partition_of(job);
  const LayerPrograms programs = layer_programs(job, partition);
  std::vector<std::vector<double>> chunks;
  for (const std::vector<LayerRun>& runs : programs.chunks) {
    std::vector<double>& units = chunks.emplace_back();
    for (const LayerRun& run : runs) {
      const bool is_offloaded =
          programs.units[run.kind].kind == UnitKind::layer && offloads(job.software, Offload::checkpoints);
      units.insert(units.end(), run.count,
                   is_offloaded ? 0 : programs.units[run.kind].kept_bytes(job.software.recompute));
    }
  }
  return chunks;
}

bool has_timeline(const Prediction& prediction) {
  const Layout& layout = prediction.job.layout;
  return 2LL * prediction.micro_batches * layout.pipeline * layout.virtual_stages <= max_timeline_passes;
}

/// Of at most `most_ranks` distinct ranks in each stage, and fewer on a very long ring.
Timeline timeline_for(const Prediction& prediction, int most_ranks, const Runtime& runtime) {
  const Layout& layout = prediction.job.layout;
  const int ranks = std::min(most_ranks, std::max(most_ring_spans / layout.ring / layout.pipeline, 2));
  return *predict(prediction.job, {.timeline_ranks = ranks}, runtime).timeline;
}

}  // namespace

void add_page_timeline(Prediction& prediction, const Runtime& runtime) {
  constexpr int most_drawn_ranks = 8;
  if (has_timeline(prediction)) prediction.timeline = timeline_for(prediction, most_drawn_ranks, runtime);
}

Timeline trace_timeline(const Prediction& prediction, const Runtime& runtime) {
  if (!has_timeline(prediction)) {
    throw InputError(fmt::format("a trace holds at most {} passes of micro-batches; lower workload.batch",
                                 format_count(max_timeline_passes)));
  }
  return timeline_for(prediction, std::max(most_traced_ranks / prediction.job.layout.pipeline, 1), runtime);
}

std::vector<KeptActivations> kept_activations(const Prediction& prediction, const Timeline& timeline) {
  std::vector<KeptActivations> kept{{0, 0}};
  if (prediction.job.workload.kind != WorkloadKind::train) return kept;
  const std::vector<std::vector<double>> chunks = kept_by_chunk(prediction.job);
  const Timeline::Stage& stage = timeline.stages[prediction.memory.stage];
  for (const Timeline::Stretch& stretch : stage.stretches) {
    if (!stretch.task) continue;
    const std::vector<double>& units = chunks[stretch.task->chunk];
    const bool is_forward = stretch.task->kind == TaskKind::forward;
    double now_s = stretch.start_s;
    std::size_t done = 0;
    for (const BlockRun& run : stretch.blocks) {
      const double seconds = stage.blocks.at(run.block).seconds;
      for (int repeat = 0; repeat < run.repeats; ++repeat, ++done, now_s += seconds) {
        const double change = is_forward ? units.at(done) : -units.at(units.size() - 1 - done);
        kept.push_back({is_forward ? now_s : now_s + seconds, std::max(kept.back().bytes + change, 0.0)});
      }
    }
  }
  return kept;
}

}  // namespace ringsim
