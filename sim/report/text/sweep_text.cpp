#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "sim/core/units.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/plan/ties.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/records/delimited_text.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/json/sweep_file.hpp"
#include "sim/report/sweep_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

std::optional<double> point_days(const SweepRow& row) {
  if (!row.budget || !row.budget->totals) return std::nullopt;
  return row.budget->totals->seconds / seconds_a_day;
}

std::optional<double> point_cost(const SweepRow& row) {
  return point_days(row) ? row.budget->totals->cost : std::nullopt;
}

std::optional<double> point_goodput(const SweepRow& row) { return row.budget ? row.budget->goodput : std::nullopt; }

std::string layout_cell(const SweepRow& row) {
  if (!row.is_predicted()) return name_of(row.status) + ": " + row.reason;
  if (row.status != PointStatus::fits) return "does not fit: " + row.reason;
  return fmt::format("{}{}{}{}{}",
                     row.refusals.empty() ? "" : "refused: ", row.verdict == Verdict::tight ? "tight: " : "",
                     row.layout, row.choices.empty() ? "" : "; ", row.choices);
}

/// As (header, cell). A cell is empty where the point has no such figure.
std::vector<std::pair<std::string, std::string>> result_cells(const SweepRow& row) {
  const bool fits = row.status == PointStatus::fits;
  const auto days = point_days(row);
  const auto cost = point_cost(row);
  return {{"batch", row.is_predicted() ? format_count(row.batch) : ""},
          {"step time", fits ? format_seconds(row.step_s) : ""},
          {"tokens/s", fits ? format_token_rate(row.tokens_per_s) : ""},
          {"a GPU", fits ? format_token_rate(row.tokens_per_s / std::max(row.gpus, 1)) : ""},
          {"TFLOP/s a GPU", row.tflops_per_gpu ? format_tflops(1e12 * *row.tflops_per_gpu) : ""},
          {"MFU", fits ? format_percent(row.mfu) : ""},
          {"memory needed", row.is_predicted() ? format_bytes(row.needed_memory_bytes) : ""},
          {"goodput", point_goodput(row) ? format_percent(*point_goodput(row)) : ""},
          {"days", days ? format_estimate(*days, row.budget->days_range) : ""},
          {"cost", cost ? format_estimate(*cost, row.budget->cost_range) : ""},
          {"in short", fits ? row.layout_shorthand : ""},
          {"layout", layout_cell(row)}};
}

struct BestPoint {
  const SweepRow* row = nullptr;
  std::string phrase;  // the point, and what qualifies it
};

/// The one that takes the least of an amount, among those that have it and that their framework runs.
template <typename Amount>
BestPoint least_point(const Sweep& sweep, Amount amount_of) {
  std::vector<const SweepRow*> rows;
  for (const SweepRow& row : sweep.rows) {
    if (row.status == PointStatus::fits && row.refusals.empty() && amount_of(row)) rows.push_back(&row);
  }
  if (rows.empty()) return {};
  std::ranges::stable_sort(rows, {}, [&](const SweepRow* row) { return *amount_of(*row); });
  const SweepRow& best = *rows.front();
  std::string phrase =
      describe_point(sweep.axes, best.point) + (best.verdict == Verdict::tight ? ", which is tight" : "");
  const std::optional<std::size_t> clusters = priced_axis(sweep.axes);
  std::erase_if(rows, [&](const SweepRow* row) {
    const bool is_elsewhere =
        clusters && value_index(sweep.axes, *clusters, row->point) != value_index(sweep.axes, *clusters, best.point);
    return row == &best ||
           *amount_of(*row) > *amount_of(best) * (1 + (is_elsewhere ? tie_between_clusters : tie_on_one_cluster));
  });
  if (rows.size() == 1) phrase += ", in a tie with " + describe_point(sweep.axes, rows.front()->point);
  if (rows.size() > 1) phrase += fmt::format(", in a tie with {} other points", format_count(rows.size()));
  return {&best, phrase};
}

std::string sweep_budget_answer(const Sweep& sweep, const SweepRow& most_tokens) {
  const BestPoint quickest = least_point(sweep, point_days);
  if (quickest.row == nullptr) return "";
  const auto takes = [](const SweepRow& row) {
    const auto cost = point_cost(row);
    return format_days(*point_days(row), row.budget->days_range) +
           (cost ? " and costs " + format_estimate(*cost, row.budget->cost_range) : "");
  };
  std::string text = fmt::format(
      " For {} tokens, {} takes {}.", format_token_budget(quickest.row->budget->tokens.value_or(0)),
      quickest.row == &most_tokens ? "it" : "the quickest is " + quickest.phrase + ": it", takes(*quickest.row));
  const BestPoint cheapest = least_point(sweep, point_cost);
  if (cheapest.row == nullptr) return text;
  return fmt::format("{} The cheapest is {}{}.", text, cheapest.phrase,
                     cheapest.row == quickest.row ? "" : ": it takes " + takes(*cheapest.row));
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
  const auto add_known = [&](const std::string& header, std::optional<double> value) {
    add(header, value.has_value(), fmt::format("{:.10g}", value.value_or(0)));
  };
  const auto add_range = [&](const std::string& name, const LikelyRange& range) {
    add_known(name + "_low", range ? std::optional(range->front()) : std::nullopt);
    add_known(name + "_high", range ? std::optional(range->back()) : std::nullopt);
  };
  add_known("tflops_per_gpu", row.tflops_per_gpu);
  add("layout_shorthand", true, row.layout_shorthand);
  add("refusals", true, fmt::to_string(fmt::join(row.refusals, " ")));
  const SweepBudget budget = row.budget.value_or(SweepBudget{});
  add_known("goodput", budget.goodput);
  add_known("days", point_days(row));
  add_range("days", budget.days_range);
  add_known("gpu_hours", budget.totals ? std::optional(budget.totals->gpu_hours) : std::nullopt);
  add_known("energy_kwh", budget.totals ? budget.totals->energy_kwh : std::nullopt);
  add_known("cost", point_cost(row));
  add_range("cost", budget.cost_range);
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
          .outside_validation = prediction.outside_validation,
          .refusals = prediction.refusals,
          .layout_shorthand = layout_shorthand(job.layout),
          .tflops_per_gpu = prediction.fits ? std::optional(flops_per_s_per_gpu(prediction) / 1e12) : std::nullopt,
          .step_range_s = prediction.fits ? likely_seconds(job, prediction.step_s) : std::nullopt,
          .budget = prediction.budget ? std::optional(sweep_budget_of(budget_json(prediction))) : std::nullopt};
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
  const auto refused = std::ranges::count_if(
      sweep.rows, [](const SweepRow& row) { return row.status == PointStatus::fits && !row.refusals.empty(); });
  if (refused == count(PointStatus::fits)) return text + ". The framework refuses every one that fits.";
  if (refused > 0) text += fmt::format(". The framework refuses {} of those that fit", format_count(refused));
  const BestPoint fastest = least_point(sweep, [](const SweepRow& row) { return std::optional(1 / row.tokens_per_s); });
  return fmt::format("{}. The most tokens a second{}: {}, at {}.{}", text, refused > 0 ? " of the others" : "",
                     format_token_rate(fastest.row->tokens_per_s), fastest.phrase,
                     sweep_budget_answer(sweep, *fastest.row));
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
  const auto rows = std::span(sweep.rows).first(std::min(most_rows, sweep.rows.size()));
  std::vector<TableRow> table(1);
  for (const SweepAxis& axis : sweep.axes) table.front().push_back(axis.key);
  for (const SweepRow& row : rows) table.push_back(values_at(sweep.axes, row.point));
  std::vector<std::vector<std::pair<std::string, std::string>>> cells;
  cells.reserve(rows.size());
  for (const SweepRow& row : rows) cells.push_back(result_cells(row));
  const auto headers = result_cells({});
  for (std::size_t column = 0; column < headers.size(); ++column) {
    if (std::ranges::all_of(cells, [&](const auto& row) { return row[column].second.empty(); })) continue;
    table.front().push_back(headers[column].first);
    for (std::size_t row = 0; row < cells.size(); ++row) {
      const std::string& cell = cells[row][column].second;
      table[row + 1].push_back(cell.empty() ? "-" : cell);
    }
  }
  return table;
}

std::string sweep_alignment(const Sweep& sweep, const TableRow& header) {
  std::string alignment(sweep.axes.size(), 'l');
  for (const std::string& name : std::span(header).subspan(sweep.axes.size()))
    alignment += name == "in short" || name == "layout" ? 'l' : 'r';
  return alignment;
}

std::string sweep_text(const Sweep& sweep, std::size_t most_rows) {
  const std::vector<TableRow> table = sweep_table(sweep, most_rows);
  const std::size_t shown = table.size() - 1;
  const std::string rest =
      shown == sweep.rows.size() ? "" : fmt::format("... and {} more\n", format_count(sweep.rows.size() - shown));
  return fmt::format("{}\n\n{}{}{}", sweep_answer(sweep), format_table(table, sweep_alignment(sweep, table.front())),
                     rest, sweep_notes(sweep));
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
