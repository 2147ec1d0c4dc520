#include "sim/explain/trace_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

std::string host_advice(const TraceSummary& trace, double kernel_s) {
  if (trace.runs_graphs)
    return "Most kernels already run in graphs, so look at what the host does between those, such as scheduling.";
  if (constexpr double short_kernel_s = 100e-6; kernel_s < short_kernel_s) {  // a few eager operators' host time
    return fmt::format(
        "A kernel lasts {} on average, so CUDA graphs, torch.compile or a larger micro-batch would help.",
        format_seconds(kernel_s));
  }
  return "Its kernels are long enough to hide their launches, so look for loading data, logging or values that are "
         "read back.";
}

}  // namespace

const TraceSummary& leading_trace(const TracedJob& traces) {
  const auto awaited = std::ranges::find(traces.ranks, traces.straggler.rank, &TraceSummary::rank);
  return traces.straggler.rank && awaited != traces.ranks.end() ? *awaited : traces.ranks.front();
}

IdleGap longest_gap(const TraceSummary& trace) {
  std::vector<TracedSpan> spans = trace.timeline;
  std::ranges::sort(spans, {}, &TracedSpan::start_s);
  const TimeSplit& window = trace.typical();
  IdleGap longest;
  double reached_s = window.start_s;
  const auto reach = [&](double start_s, double end_s) {
    if (start_s - reached_s > longest.seconds) longest = {reached_s - window.start_s, start_s - reached_s};
    reached_s = std::max(reached_s, end_s);
  };
  for (const TracedSpan& span : spans) reach(span.start_s, span.end_s);
  reach(window.start_s + window.span_s, 0);
  return longest;
}

std::string idle_advice(const TraceSummary& trace) {
  const TimeSplit& time = trace.typical();
  const IdleCauses& idle = time.idle;
  const double most_s = std::max({idle.host_s, idle.copies_s, idle.waiting_s, idle.unknown_s});
  if (most_s == idle.copies_s) return "Much of it is copies. Pin the host's memory, and copy beside compute.";
  if (const IdleGap gap = longest_gap(trace); gap.seconds > time.idle_s / 2) {
    return fmt::format("Most of it is one gap of {}, which starts at {}. {}", format_seconds(gap.seconds),
                       format_seconds(gap.start_s),
                       trace.typical_step ? "See what the host does then: loading data, logging or collecting garbage."
                                          : "That may lie between two steps, or be the profiler's own start.");
  }
  if (most_s == idle.unknown_s) return "The trace does not say why; record the CPU's activity too.";
  const double kernels = std::max<std::int64_t>(time.kernel_count, 1);
  if (most_s == idle.waiting_s) {
    constexpr double longest_start_s = 10e-6;  // a queued kernel starts within a few microseconds of the last
    return idle.waiting_s / kernels < longest_start_s
               ? "Much of it lies between kernels that were already launched. Fewer and larger kernels would cut it."
               : "For much of it, kernels that are launched wait for something that the trace lacks, such as another "
                 "process.";
  }
  return fmt::format(
      "It mostly waits for the host. {} The profiler slows the host too, so compare the step time without it.",
      host_advice(trace, time.busy_s() / kernels));
}

std::vector<std::string> trace_findings(const TraceSummary& trace) {
  const TimeSplit& time = trace.typical();
  std::vector<std::pair<double, std::string>> notable;
  const auto add = [&](double seconds, double least_share, const char* what, const std::string& advice) {
    if (seconds > least_share * time.span_s)
      notable.emplace_back(seconds,
                           fmt::format("{} {:.0f}% of the time. {}", what, 100 * seconds / time.span_s, advice));
  };
  add(time.idle_s, 0.05, "The GPU is idle for", idle_advice(trace));
  add(time.exposed_communication_s, 0.05, "Only communication runs for",
      fmt::format("That includes waiting for slower ranks and for pipeline stages; the rest needs more overlap, faster "
                  "links or a layout that sends less. Another {} is hidden beside other kernels.",
                  format_seconds(time.hidden_communication_s)));
  add(time.other_kernels_s, 0.2, "Kernels other than attention and products take",
      "Most such kernels only move memory, so fusing the longest would help.");
  add(time.attention_s, 0.4, "Attention takes", "Its back end, and masking at the ends of documents, matter most.");
  add(time.products_s, 0.5, "Products take",
      "That leaves a narrower type, a faster GPU or, in training, less recomputation.");
  std::ranges::sort(notable, std::greater());
  std::vector<std::string> findings;
  findings.reserve(notable.size());
  for (auto& [seconds, finding] : notable) findings.push_back(std::move(finding));
  return findings;
}

}  // namespace ringsim
