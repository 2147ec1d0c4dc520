#include "sim/predict/step_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/workload/layout/sample_passes.hpp"

namespace ringsim {
namespace {

/// Ranks x ring steps; each has a few spans in every distinct block.
constexpr int most_ring_spans = 32'768;

Timeline timeline_for(const Prediction& prediction, int most_ranks, const Runtime& runtime) {
  const int ranks = timeline_ranks(prediction.job.layout, most_ranks);
  return *predict(prediction.job, {.timeline_ranks = ranks}, runtime).timeline;
}

}  // namespace

bool has_timeline(const Prediction& prediction) {
  if (splits_by_sample(prediction.job)) return false;
  const Layout& layout = prediction.job.layout;
  const std::int64_t passes = layout.schedule == ScheduleKind::zero_bubble ? 3 : 2;
  return passes * prediction.micro_batches * layout.pipeline * layout.virtual_stages <= max_timeline_passes;
}

int timeline_ranks(const Layout& layout, int most) {
  return std::min(most, std::max(most_ring_spans / layout.ring / layout.pipeline, 2));
}

void add_page_timeline(Prediction& prediction, const Runtime& runtime) {
  constexpr int most_drawn_ranks = 8;
  if (has_timeline(prediction)) prediction.timeline = timeline_for(prediction, most_drawn_ranks, runtime);
}

Timeline trace_timeline(const Prediction& prediction, const Runtime& runtime) {
  if (splits_by_sample(prediction.job))
    throw KeyError("software.context_by_sample", "has no trace; set it to false, and trace one document's length");
  if (!has_timeline(prediction)) {
    throw InputError(fmt::format("a trace holds at most {} passes of micro-batches; lower workload.batch",
                                 format_count(max_timeline_passes)));
  }
  return timeline_for(prediction, std::max(most_traced_ranks / prediction.job.layout.pipeline, 1), runtime);
}

}  // namespace ringsim
