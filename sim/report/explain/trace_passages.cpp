#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "sim/core/units.hpp"
#include "sim/explain/trace_findings.hpp"
#include "sim/report/explain/passages.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_listed = 16;  // ranks or steps; the JSON has all

TableRow split_header(const char* first) {
  return {first, "time", "attention", "products", "other kernels", "exposed communication", "idle"};
}

TableRow split_row(std::string name, const PartSeconds& parts) {
  TableRow row{std::move(name), format_seconds(parts.total_s())};
  for (const double seconds : parts.seconds) row.push_back(format_seconds(seconds));
  return row;
}

Passage split_passage(const TraceSummary& trace) {
  const TimeSplit& time = trace.typical();
  Passage passage{"Where the time went"};
  passage.lead =
      fmt::format("Of {}{}: {}, with {} kernels.", trace_label(trace), trace.gpu.empty() ? "" : " on " + trace.gpu,
                  trace.typical_step ? fmt::format("step {}, a typical one", trace.steps[*trace.typical_step].number)
                                     : "the whole file",
                  format_count(time.kernel_count));
  passage.table = {{"", "time", "share"}};
  passage.alignment = "lrr";
  const auto add = [&](const std::string& name, double seconds) {
    passage.table.push_back(
        {name, format_seconds(seconds), format_percent(time.span_s > 0 ? seconds / time.span_s : 0)});
  };
  const PartSeconds parts = parts_of(time);
  for (const TracePart part : enum_values<TracePart>) add(label_of(part), parts[part]);
  add("in all", time.span_s);
  for (std::string& finding : trace_findings(trace)) passage.items.push_back({std::move(finding)});
  return passage;
}

Passage ranks_passage(const Explanation& explanation, const TraceSummary& shown) {
  const std::vector<TraceSummary>& ranks = explanation.traces->ranks;
  Passage passage{"By rank", explanation.traces->straggler.finding, {split_header("")}, "lrrrrrr"};
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (index >= most_listed && &ranks[index] != &shown) continue;
    const ComparedRank* compared = explanation.comparison ? &explanation.comparison->ranks[index] : nullptr;
    passage.table.push_back(
        split_row(trace_label(ranks[index]), compared ? compared->measured : parts_of(ranks[index].typical())));
    if (compared != nullptr) passage.table.push_back(split_row("  predicted", compared->predicted));
  }
  if (ranks.size() > most_listed) passage.lead += fmt::format(" The JSON has all {} ranks.", ranks.size());
  return passage;
}

Passage steps_passage(const TraceSummary& trace) {
  Passage passage{"By step, on " + trace_label(trace), "", {split_header("step")}, "lrrrrrr"};
  for (const TracedStep& step : std::span(trace.steps).first(std::min(trace.steps.size(), most_listed))) {
    passage.table.push_back(split_row(std::to_string(step.number), parts_of(step.time)));
    if (!step.is_steady) passage.table.back().emplace_back("not steady");
  }
  if (std::ranges::any_of(passage.table,
                          [&](const TableRow& row) { return row.size() > passage.table.front().size(); })) {
    const std::size_t columns = passage.table.front().size() + 1;
    for (TableRow& row : passage.table) row.resize(columns);
  }
  if (trace.steps.size() > most_listed)
    passage.lead = fmt::format("The first of {}; the JSON has all.", trace.steps.size());
  return passage;
}

std::string shortened(const std::string& name) {
  const std::string start = fmt::format("{:.80}", name);
  return start == name ? name : start + "...";
}

constexpr std::size_t most_kernels = 8;

Passage kernels_passage(const TraceSummary& trace) {
  constexpr std::array kinds{"attention", "product", "communication", "communication", "other"};
  static_assert(kinds.size() == enum_names<KernelClass>.size());
  Passage passage{"The longest kernels of " + trace_label(trace) + ", over the whole file",
                  "",
                  {{"time", "calls", "kind", "name"}},
                  "rr"};
  for (const KernelTotal& kernel :
       std::span(trace.top_kernels).first(std::min(trace.top_kernels.size(), most_kernels))) {
    passage.table.push_back({format_seconds(kernel.total_s), format_count(kernel.count),
                             kinds.at(static_cast<int>(kernel.kind)), shortened(kernel.name)});
  }
  return passage;
}

Passage collectives_passage(const TraceSummary& trace) {
  Passage passage{"Its communication", "", {{"time", "calls", "shortest", "size", "ranks", "name"}}, "rrrrr"};
  for (const CollectiveTotal& one :
       std::span(trace.collectives).first(std::min(trace.collectives.size(), most_kernels))) {
    passage.table.push_back({format_seconds(one.total_s), format_count(one.count), format_seconds(one.shortest_s),
                             one.bytes > 0 ? format_bytes(one.bytes) : "",
                             one.ranks > 0 ? std::to_string(one.ranks) : "",
                             shortened(one.group.empty() ? one.name : one.name + " in " + one.group)});
  }
  return passage;
}

const TraceSummary& shown_trace(const Explanation& explanation) {
  return explanation.comparison ? explanation.traces->ranks[explanation.comparison->subject]
                                : leading_trace(*explanation.traces);
}

}  // namespace

std::string trace_label(const TraceSummary& trace) {
  return trace.rank ? fmt::format("rank {}", *trace.rank) : trace.file.filename().string();
}

std::vector<Passage> trace_passages(const Explanation& explanation) {
  if (!explanation.traces) return {};
  const TraceSummary& trace = shown_trace(explanation);
  std::vector<Passage> passages;
  if (!explanation.comparison) passages.push_back(split_passage(trace));
  if (explanation.traces->ranks.size() > 1) passages.push_back(ranks_passage(explanation, trace));
  if (trace.steps.size() > 1) passages.push_back(steps_passage(trace));
  passages.push_back(kernels_passage(trace));
  if (!trace.collectives.empty()) passages.push_back(collectives_passage(trace));
  return passages;
}

std::vector<std::string> explain_notes(const Explanation& explanation) {
  std::vector<std::string> notes;
  if (explanation.traces) {
    notes = shown_trace(explanation).notes;
    const std::vector<TraceSummary>& ranks = explanation.traces->ranks;
    if (ranks.size() == 1 && ranks.front().world_size.value_or(1) > 1)
      notes.push_back(explanation.traces->straggler.finding);
  }
  notes.insert(notes.end(), explanation.notes.begin(), explanation.notes.end());
  return notes;
}

}  // namespace ringsim
