#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "sim/core/units.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/records/delimited_text.hpp"
#include "sim/report/sweep_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

TableRow result_cells(const SweepRow& row) {
  if (!row.is_predicted()) return {"-", "-", "-", "-", "-", name_of(row.status) + ": " + row.reason};
  const std::string memory = format_bytes(row.needed_memory_bytes);
  if (row.status != PointStatus::fits) {
    return {format_count(row.batch), "-", "-", "-", memory, "does not fit: " + row.reason};
  }
  return {
      format_count(row.batch),
      format_seconds(row.step_s),
      format_token_rate(row.tokens_per_s),
      format_percent(row.mfu),
      memory,
      (row.verdict == Verdict::tight ? "tight: " : "") + row.layout + (row.choices.empty() ? "" : "; " + row.choices)};
}

/// The same columns for every row, as (header, cell).
std::vector<std::pair<std::string, std::string>> csv_cells(const SweepRow& row) {
  const bool fits = row.status == PointStatus::fits;
  const bool is_predicted = row.is_predicted();
  std::vector<std::pair<std::string, std::string>> cells;
  const auto add = [&](const std::string& header, bool is_known, const auto& value) {
    cells.emplace_back(header, is_known ? delimited_cell(fmt::format("{}", value)) : "");
  };
  const auto add_figure = [&](const std::string& header, double value) {
    add(header, fits, fmt::format("{:.7g}", value));
  };
  add("status", true, name_of(row.status));
  add_figure("step_time_s", row.step_s);
  add_figure("tokens_per_s", row.tokens_per_s);
  add_figure("mfu", row.mfu);
  add("peak_memory_bytes", is_predicted, std::llround(row.peak_memory_bytes));
  add("needed_memory_bytes", is_predicted, std::llround(row.needed_memory_bytes));
  add("bottleneck", is_predicted, row.bottleneck);
  add("gpu_count", is_predicted, row.gpus);
  add("context_tokens", is_predicted, row.context);
  add("batch_sequences", is_predicted, row.batch);
  add("layout_used", is_predicted, row.layout);
  add("software_choices", is_predicted, row.choices);
  for (std::size_t part = 0; part < row.time.seconds.size(); ++part) {
    add_figure(name_of(static_cast<TimePart>(part)) + "_s", row.time.seconds[part]);
  }
  add("method", is_predicted, name_of(row.method));
  add("reason", true, row.reason);
  std::string notes;
  for (const std::string& note : row.notes) notes += (notes.empty() ? "" : " ") + note;
  add("notes", true, notes);
  add("verdict", is_predicted, name_of(row.verdict));
  add_figure("tokens_per_s_per_gpu", row.tokens_per_s / std::max(row.gpus, 1));
  add("reserved_memory_bytes", row.reserved_memory_bytes.has_value(),
      std::llround(row.reserved_memory_bytes.value_or(0)));
  add("outside_validation", true, fmt::to_string(fmt::join(row.outside_validation, "; ")));
  return cells;
}

}  // namespace

SweepRow sweep_row_of(int point, const Prediction& prediction) {
  const Job& job = prediction.job;
  return {.point = point,
          .status = prediction.fits ? PointStatus::fits : PointStatus::does_not_fit,
          .reason = prediction.fits ? "" : describe_shortfall(prediction.memory),
          .gpus = job.gpus,
          .context = job.workload.context,
          .batch = *job.workload.batch,
          .step_s = prediction.step_s,
          .tokens_per_s = prediction.tokens_per_s(),
          .mfu = prediction.mfu(),
          .verdict = prediction.verdict(),
          .peak_memory_bytes = prediction.memory.tensor_bytes(),
          .reserved_memory_bytes = prediction.memory.reserved_bytes(),
          .needed_memory_bytes = prediction.memory.needed_bytes(),
          .time = prediction.time,
          .bottleneck = bottleneck_of(prediction),
          .layout = describe_layout(job),
          .degrees = {{"tensor", job.layout.tensor},
                      {"ulysses", job.layout.ulysses},
                      {"ring", job.layout.ring},
                      {"data", *job.layout.data},
                      {"pipeline", job.layout.pipeline},
                      {"virtual_stages", job.layout.virtual_stages},
                      {"expert", job.layout.expert},
                      {"expert_tensor", job.layout.expert_tensor}},
          .choices = describe_choices(job),
          .method = prediction.method,
          .notes = prediction.notes,
          .outside_validation = prediction.outside_validation};
}

std::string sweep_answer(const Sweep& sweep) {
  const auto count = [&](PointStatus status) { return std::ranges::count(sweep.rows, status, &SweepRow::status); };
  std::string text = sweep.shard.count > 1 ? fmt::format("Shard {}/{}. ", sweep.shard.number, sweep.shard.count) : "";
  text += fmt::format("{} of {} points fit", format_count(count(PointStatus::fits)), format_count(sweep.rows.size()));
  if (const auto tight = std::ranges::count(sweep.rows, Verdict::tight, &SweepRow::verdict); tight > 0)
    text += fmt::format(" ({} of them tight)", format_count(tight));
  for (const auto& [status, label] : {std::pair{PointStatus::does_not_fit, "short of memory"},
                                      {PointStatus::illegal, "illegal"},
                                      {PointStatus::failed, "failed"}}) {
    if (count(status) > 0) text += fmt::format(", {} {}", format_count(count(status)), label);
  }
  if (count(PointStatus::fits) == 0) return text + ".";
  const SweepRow& fastest = *std::ranges::max_element(
      sweep.rows, {}, [](const SweepRow& row) { return row.status == PointStatus::fits ? row.tokens_per_s : 0; });
  return fmt::format("{}. The most tokens a second: {}, at {}{}.", text, format_token_rate(fastest.tokens_per_s),
                     describe_point(sweep.axes, fastest.point),
                     fastest.verdict == Verdict::tight ? ", which is tight" : "");
}

bool batches_differ(const Sweep& sweep) {
  std::set<std::int64_t> batches;
  for (const SweepRow& row : sweep.rows) {
    if (row.status == PointStatus::fits) batches.insert(row.batch);
  }
  return batches.size() > 1;
}

std::string sweep_notes(const Sweep& sweep) {
  constexpr std::size_t most_notes = 8;
  std::map<std::string, int> counts;
  for (const SweepRow& row : sweep.rows) {
    if (row.status != PointStatus::fits) continue;
    for (const std::string& note : row.notes) ++counts[note];
  }
  std::vector<std::pair<std::string, int>> notes(counts.begin(), counts.end());
  std::ranges::stable_sort(notes, std::greater(), [](const auto& note) { return note.second; });
  std::string text = batches_differ(sweep) ? fmt::format("\n{}\n", batches_sentence) : "";
  if (text.empty() && !notes.empty()) text = "\n";
  for (const auto& [note, count] : std::span(notes).first(std::min(notes.size(), most_notes))) {
    text += fmt::format("Note ({} {}): {}\n", format_count(count), count == 1 ? "point" : "points", note);
  }
  if (notes.size() <= most_notes) return text;
  const auto outside = std::ranges::count_if(sweep.rows, [](const SweepRow& row) {
    return row.status == PointStatus::fits && !row.outside_validation.empty();
  });
  if (outside > 0) text += fmt::format("Points outside what was validated, in all: {}.\n", format_count(outside));
  return text + "The CSV and the JSON have further notes.\n";
}

std::vector<TableRow> sweep_table(const Sweep& sweep, std::size_t most_rows) {
  std::vector<TableRow> table(1);
  for (const SweepAxis& axis : sweep.axes) table.front().push_back(axis.key);
  table.front().insert(table.front().end(), {"batch", "step time", "tokens/s", "MFU", "memory needed", "layout"});
  const std::size_t shown = std::min(most_rows, sweep.rows.size());
  for (const SweepRow& row : std::span(sweep.rows).first(shown)) {
    TableRow& cells = table.emplace_back(values_at(sweep.axes, row.point));
    for (std::string& cell : result_cells(row)) cells.push_back(std::move(cell));
  }
  return table;
}

std::string sweep_text(const Sweep& sweep, std::size_t most_rows) {
  const std::vector<TableRow> table = sweep_table(sweep, most_rows);
  const std::size_t shown = table.size() - 1;
  const std::string rest =
      shown == sweep.rows.size() ? "" : fmt::format("... and {} more\n", format_count(sweep.rows.size() - shown));
  return fmt::format("{}\n\n{}{}{}", sweep_answer(sweep),
                     format_table(table, std::string(sweep.axes.size(), 'l') + "rrrrr"), rest, sweep_notes(sweep));
}

std::string sweep_csv(const Sweep& sweep) {
  std::string text;
  for (const SweepAxis& axis : sweep.axes) text += delimited_cell(axis.key) + ",";
  for (const auto& [header, cell] : csv_cells({})) text += header + ",";
  text.back() = '\n';
  for (const SweepRow& row : sweep.rows) {
    for (const std::string& value : values_at(sweep.axes, row.point)) text += delimited_cell(value) + ",";
    for (const auto& [header, cell] : csv_cells(row)) text += cell + ",";
    text.back() = '\n';
  }
  return text;
}

}  // namespace ringsim
