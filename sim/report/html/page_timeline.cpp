#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/core/units.hpp"
#include "sim/predict/memory_course.hpp"
#include "sim/report/html/page_sections.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_drawn_spans = 240;  // of a rank; more would be thinner than a pixel

/// In the order of Cause, and of Stream.
constexpr std::array<const char*, cause_count> cause_labels{"attention",       "other compute",
                                                            "imbalance",       "ring transfers",
                                                            "head exchanges",  "tensor collectives",
                                                            "expert dispatch", "weights and gradients",
                                                            "offloading",      "host"};
constexpr std::array lane_labels{"", "transfers", "outer ring or dispatch", "weights", "offload"};

/// The block of this pass that takes most of the stage's time, from those with attention if any has it.
const Timeline::BlockSpans* main_block(const Timeline::Stage& stage, Pass pass) {
  std::map<int, double> totals_s;
  for (const Timeline::Stretch& stretch : stage.stretches) {
    if (!stretch.turn || stretch.turn->is_pair() || pass_of(stretch.turn->front().kind) != pass) continue;
    for (const BlockRun& run : stretch.blocks) totals_s[run.block] += run.repeats * stage.blocks.at(run.block).seconds;
  }
  if (totals_s.empty()) return nullptr;
  const auto merit = [&](const auto& total) {
    const auto& spans = stage.blocks.at(total.first).by_rank.front();
    return std::pair(std::ranges::count(spans, Cause::attention, &Timeline::Span::cause) > 0, total.second);
  };
  return &stage.blocks.at(std::ranges::max_element(totals_s, {}, merit)->first);
}

LaneChart lanes_of(const Timeline::Stage& stage, const Timeline::BlockSpans& block) {
  LaneChart chart{block.seconds};
  for (const std::vector<Timeline::Span>& spans : block.by_rank) {
    if (spans.size() > most_drawn_spans) chart.end_s = std::min(chart.end_s, spans[most_drawn_spans].start_s);
  }
  for (int cause = 0; cause < cause_count; ++cause)
    chart.kinds.push_back({cause_labels[cause], static_cast<int>(parse_enum<TimePart>(enum_names<Cause>[cause]))});
  for (std::size_t rank = 0; rank < stage.ranks.size(); ++rank) {
    for (int stream = 0; stream < std::ssize(lane_labels); ++stream) {
      const int lane = chart.lanes.size();
      bool is_used = stream == 0;
      for (const Timeline::Span& span : block.by_rank[rank]) {
        if (static_cast<int>(span.stream) != stream || span.start_s >= chart.end_s) continue;
        chart.kinds[static_cast<int>(span.cause)].spans.push_back({lane, span.name, span.start_s, span.end_s});
        is_used = true;
      }
      if (is_used)
        chart.lanes.push_back(
            {stream == 0 ? fmt::format("GPU {}", stage.ranks[rank].gpu) : lane_labels[stream], stream > 0});
    }
  }
  return chart;
}

std::string busy_sentence(const Timeline::BlockSpans& block) {
  std::vector<double> shares;
  for (const std::vector<Timeline::Span>& spans : block.by_rank) {
    double& share = shares.emplace_back(0);
    for (const Timeline::Span& span : spans) {
      if (span.stream == Stream::compute) share += (span.end_s - span.start_s) / block.seconds;
    }
  }
  const std::string least = format_percent(std::ranges::min(shares));
  const std::string most = format_percent(std::ranges::max(shares));
  return fmt::format("It takes {}, and these GPUs compute for {} of that.", format_seconds(block.seconds),
                     least == most ? most : fmt::format("{} to {}", least, most));
}

}  // namespace

void add_memory_course(Page& page, const Prediction& prediction) {
  if (!prediction.timeline || prediction.job.workload.kind != WorkloadKind::train) return;
  constexpr int most_drawn_samples = 600;
  PointChart chart{{"time in the step", Measure::seconds}, {"allocated", Measure::bytes}};
  PointChart::Series& series = chart.series.emplace_back(PointChart::Series{.name = "allocated", .is_stepped = true});
  for (const MemorySample& sample : memory_course(prediction, *prediction.timeline, most_drawn_samples))
    series.points.push_back({sample.time_s, sample.bytes});
  chart.y_limit = prediction.memory.limit_bytes;
  page.add_chart(
      "Memory through the step",
      "The tensors of the fullest GPU, as each op makes and frees them. The dashed line is what the GPU has.", chart);
}

void add_layer_timelines(Page& page, const LabelledPrediction& subject, bool with_backward) {
  const Prediction& prediction = *subject.prediction;
  if (!prediction.timeline) {
    page.add_paragraph(fmt::format("The step of {} has too many micro-batches to draw.", subject.label));
    return;
  }
  const Timeline::Stage& stage = prediction.timeline->stages[prediction.memory.stage];
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    const Timeline::BlockSpans* block = main_block(stage, pass);
    if (block == nullptr || (pass == Pass::backward && !with_backward)) continue;
    const LaneChart chart = lanes_of(stage, *block);
    std::string caption = busy_sentence(*block);
    if (chart.end_s < block->seconds) caption += fmt::format(" The first {} are drawn.", format_seconds(chart.end_s));
    caption +=
        std::ssize(stage.ranks) < stage.distinct_ranks
            ? fmt::format(" {} of {} GPUs that behave differently are shown.", stage.ranks.size(), stage.distinct_ranks)
            : " The other GPUs of this pipeline stage do the same as one shown.";
    caption +=
        " A gap in a GPU's own row is time that it waits; the thin rows below it are its traffic, with any wait for "
        "its peers.";
    page.add_chart(fmt::format("{}, {}", block->name, subject.label), caption, chart);
  }
}

}  // namespace ringsim
