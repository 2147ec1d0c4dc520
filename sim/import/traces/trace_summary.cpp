#include "sim/import/traces/trace_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "sim/core/units.hpp"
#include "sim/import/traces/straggler.hpp"
#include "sim/import/traces/time_split.hpp"
#include "sim/import/traces/traced_names.hpp"

namespace ringsim {
namespace {

template <typename Key, typename Total>
std::vector<Total> longest_totals(const std::map<Key, Total>& totals) {
  constexpr std::size_t most_listed = 20;
  std::vector<std::pair<double, const Total*>> order;
  order.reserve(totals.size());
  for (const auto& [key, total] : totals) order.emplace_back(-total.total_s, &total);
  std::ranges::stable_sort(order, {}, &std::pair<double, const Total*>::first);
  std::vector<Total> longest;
  for (std::size_t i = 0; i < std::min(order.size(), most_listed); ++i) longest.push_back(*order[i].second);
  return longest;
}

void add_kernel_totals(TraceSummary& summary, const Trace& trace) {
  std::vector<CollectiveTotal> of_identity(trace.identities.size());
  for (const TracedKernel& kernel : trace.kernels) {
    CollectiveTotal& total = of_identity[kernel.identity];
    const double seconds = kernel.length_ns() / 1e9;
    total.shortest_s = total.count++ == 0 ? seconds : std::min(total.shortest_s, seconds);
    total.total_s += seconds;
  }
  std::map<std::pair<std::string_view, KernelClass>, KernelTotal> kernels;
  std::map<std::tuple<std::string_view, std::string_view, int, double>, CollectiveTotal> collectives;
  for (std::size_t i = 0; i < of_identity.size(); ++i) {
    const CollectiveTotal& own = of_identity[i];
    const auto& [name, kind, collective] = trace.identities[i];
    if (own.count == 0) continue;
    KernelTotal& kernel = kernels[{name, kind}];
    kernel = {name, kind, kernel.count + own.count, kernel.total_s + own.total_s};
    if (!is_communication(kind)) continue;
    CollectiveTotal& all = collectives[{collective.name, collective.group, collective.ranks, collective.bytes}];
    all = {collective.name,
           collective.group,
           collective.ranks,
           collective.bytes,
           all.count + own.count,
           all.total_s + own.total_s,
           all.count == 0 ? own.shortest_s : std::min(all.shortest_s, own.shortest_s)};
  }
  summary.top_kernels = longest_totals(kernels);
  summary.collectives = longest_totals(collectives);
}

void add_trace_notes(TraceSummary& summary, const Trace& trace) {
  if (!summary.typical_step) {
    summary.notes.emplace_back(
        "No step with kernels is marked, so the figures are of the whole file. Give the profiler a schedule, and call "
        "its step() after each.");
  } else if (*summary.typical_step == 0) {
    summary.notes.emplace_back("The only whole step is the profiler's first, which may be slower than the rest.");
  }
  const TimeSplit& time = summary.typical();
  if (time.idle.waiting_s > 0.25 * time.span_s) {
    summary.notes.emplace_back(
        "Launched kernels waited long on a GPU that seems idle. It may have run what the trace lacks: work launched "
        "before the recording, or another process.");
  }
  if (trace.has_stacks && time.idle.host_s > 0.1 * time.span_s) {
    summary.notes.emplace_back(
        "The trace has Python stacks, whose recording slows the host. Without with_stack the GPU may idle less.");
  }
}

}  // namespace

TracedJob summarise_traces(const std::vector<std::filesystem::path>& paths, const Runtime& runtime) {
  const std::vector<TraceFile> files = find_trace_files(paths);
  if (files.empty()) throw InputError("give one or more traces");
  std::vector<std::optional<TraceSummary>> summaries(files.size());
  std::vector<RankCollectives> collectives(files.size());
  read_traces(files, nullptr, runtime, [&](std::size_t index, const Trace& trace) {
    StepsOnGpu steps = split_steps(trace);
    if (files.size() > 1) {
      collectives[index] = collectives_to_match(trace, steps);
    } else {
      collectives[index] = {trace.rank, trace.world_size};
    }
    TraceSummary summary{
        .file = files[index].path,
        .rank = trace.rank,
        .world_size = trace.world_size,
        .gpu = trace.gpu,
        .runs_graphs = 2 * trace.graph_kernels > std::ssize(trace.kernels),
        .whole = split_whole_trace(trace),
        .steps = std::move(steps.steps),
        .typical_step = steps.typical,
        .timeline = merged_timeline(trace, steps.typical ? steps.windows[*steps.typical] : span_of(trace)),
        .notes = trace.notes};
    add_kernel_totals(summary, trace);
    add_trace_notes(summary, trace);
    summaries[index] = std::move(summary);
  });

  std::vector<std::pair<int, std::size_t>> order;
  std::vector<std::string> passed_over;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (summaries[index]) {
      order.emplace_back(summaries[index]->rank.value_or(-1), index);
    } else {
      passed_over.push_back(shown_trace_text(files[index].path.filename().string()));
    }
  }
  std::ranges::sort(order);
  TracedJob job;
  std::vector<RankCollectives> ranks;
  for (const auto& [rank, index] : order) {
    job.ranks.push_back(std::move(*summaries[index]));
    ranks.push_back(std::move(collectives[index]));
  }
  if (!passed_over.empty()) {
    job.ranks.front().notes.push_back(
        fmt::format("Files without GPU kernels were passed over: {}{}.", passed_over.front(),
                    passed_over.size() > 1 ? fmt::format(" and {} more", passed_over.size() - 1) : ""));
  }
  job.straggler = find_straggler(ranks);
  return job;
}

}  // namespace ringsim
