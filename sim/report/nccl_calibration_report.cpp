#include "sim/report/nccl_calibration_report.hpp"

#include <fmt/core.h>

#include <cmath>
#include <span>

#include "sim/core/quantile.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/sections/cluster_section.hpp"

namespace ringsim {
namespace {

/// Sizes are rounded down to 16 bytes a rank, so a nominal 1 MiB can be a little less.
bool is_large_row(const NcclRow& row) { return row.size_bytes >= 0.95 * large_message_bytes; }

/// Sorted, without their sign.
std::vector<double> large_row_errors(const NcclModel& nccl, std::span<const PlacedRun> runs,
                                     std::optional<Collective> only = std::nullopt) {
  std::vector<double> errors;
  for (const PlacedRun& placed : runs) {
    if (only && placed.run.collective != *only) continue;
    for (const NcclRow& row : placed.run.table.rows) {
      if (!is_large_row(row)) continue;
      errors.push_back(std::abs(predicted_seconds(nccl, placed, row.size_bytes) / row.seconds - 1));
    }
  }
  std::ranges::sort(errors);
  return errors;
}

/// The label, the number of rows, the median error before the fit, and the median and the worst after it.
TableRow error_cells(TableRow cells, const NcclCalibration& calibration, std::span<const PlacedRun> runs,
                     std::optional<Collective> only = std::nullopt) {
  const std::vector<double> after = large_row_errors(calibration.cluster.nccl, runs, only);
  cells.push_back(std::to_string(after.size()));
  if (after.empty()) return cells;
  const auto add = [&](double error) { cells.push_back(fmt::format("{:.1f}%", 100 * error)); };
  if (calibration.is_fitted) add(quantile(large_row_errors(calibration.before, runs, only), 0.5));
  add(quantile(after, 0.5));
  add(after.back());
  return cells;
}

TableRow error_headings(TableRow cells, const NcclCalibration& calibration) {
  cells.emplace_back("rows");
  if (calibration.is_fitted) cells.emplace_back("median before");
  cells.insert(cells.end(), {"median", "worst"});
  return cells;
}

std::string errors_by_collective(const NcclCalibration& calibration) {
  std::vector<TableRow> rows{error_headings({"collective"}, calibration)};
  for (std::size_t i = 0; i < enum_names<Collective>.size(); ++i) {
    const auto collective = static_cast<Collective>(i);
    rows.push_back(error_cells({name_of(collective)}, calibration, calibration.runs, collective));
  }
  rows.push_back(error_cells({"all"}, calibration, calibration.runs));
  return format_table(rows, "lrrrr", 2);
}

/// Each kind in one unit, so that they compare at a glance.
Node figures_of(const NcclModel& nccl) {
  Node figures = Node::mapping();
  for (const NcclFigure& figure : nccl_figures()) {
    const double value = nccl.*figure.member;
    Node text = Node::number(value);
    if (figure.unit == NcclFigure::Unit::seconds) text = Node::string(fmt::format("{:.6g}us", value * 1e6));
    if (figure.unit == NcclFigure::Unit::bytes_per_s) text = Node::string(fmt::format("{:.6g}GB/s", value / 1e9));
    figures.set(figure.key, std::move(text));
  }
  return figures;
}

Node run_node(const NcclModel& nccl, const PlacedRun& placed) {
  Node rows = Node::list();
  for (const NcclRow& row : placed.run.table.rows) {
    const double predicted_s = predicted_seconds(nccl, placed, row.size_bytes);
    rows.children.push_back(Node::mapping({{"size_bytes", Node::number(row.size_bytes)},
                                           {"measured_s", Node::number(row.seconds)},
                                           {"predicted_s", Node::number(predicted_s)},
                                           {"error", Node::number(predicted_s / row.seconds - 1)}}));
  }
  return Node::mapping({{"place", Node::string(placed.run.place)},
                        {"op", Node::string(name_of(placed.run.collective))},
                        {"gpus", Node::number(placed.run.ranks())},
                        {"nodes", Node::number(placed.run.nodes())},
                        {"rows", std::move(rows)}});
}

}  // namespace

std::string nccl_calibration_text(const NcclCalibration& calibration) {
  std::vector<TableRow> runs{error_headings({"run", "collective", "GPUs", "nodes"}, calibration)};
  for (const PlacedRun& placed : calibration.runs) {
    const NcclRun& run = placed.run;
    runs.push_back(
        error_cells({run.place, name_of(run.collective), std::to_string(run.ranks()), std::to_string(run.nodes())},
                    calibration, {&placed, 1}));
  }
  std::string text = "Error in time, at 1 MiB and above\n" + format_table(runs, "llrrrrrr", 2) + "\n" +
                     errors_by_collective(calibration);
  if (!calibration.is_fitted) return text;
  constexpr double poor_fit = 0.2;
  if (median_large_row_error(calibration) > poor_fit) {
    text += "The fit is poor: the runs disagree with each other, or --cluster does not describe their hardware.\n";
  }
  const Node before = figures_of(calibration.before);
  const Node after = figures_of(calibration.cluster.nccl);
  std::vector<TableRow> figures{{"figure", "before", "fitted", ""}};
  for (const NcclFigure& figure : nccl_figures()) {
    const std::string& old_text = before.at(figure.key).text;
    const std::string& new_text = after.at(figure.key).text;
    figures.push_back({figure.key, old_text, new_text == old_text ? "kept" : new_text, figure.meaning});
  }
  return text + "\n" + format_table(figures, "lrr", 2);
}

std::optional<double> median_large_row_error(const NcclCalibration& calibration) {
  const std::vector<double> errors = large_row_errors(calibration.cluster.nccl, calibration.runs);
  return errors.empty() ? std::nullopt : std::optional(quantile(errors, 0.5));
}

std::string nccl_calibration_json(const NcclCalibration& calibration) {
  const NcclModel& nccl = calibration.cluster.nccl;
  const std::optional<double> error = median_large_row_error(calibration);
  Node runs = Node::list();
  for (const PlacedRun& placed : calibration.runs) runs.children.push_back(run_node(nccl, placed));
  Node notes = Node::list();
  for (const std::string& note : calibration.notes) notes.children.push_back(Node::string(note));
  return json_text(Node::mapping({{"format_version", Node::number(1)},
                                  {"median_error", error ? Node::number(*error) : Node()},
                                  {"figures", figures_of(nccl)},
                                  {"notes", std::move(notes)},
                                  {"runs", std::move(runs)}}));
}

std::string fitted_cluster_yaml(const Presets& presets, const NcclCalibration& calibration) {
  Node file = Node::mapping({{"format_version", Node::number(1)}});
  Node keys = write_cluster(presets, calibration.cluster);
  if (keys.is_scalar()) keys = Node::mapping({{"base", keys}});
  keys.erase("name");  // it takes that of its file
  for (const Node& entry : keys.entries()) file.set(entry.name, entry);
  Node nccl = file.find("nccl") == nullptr ? Node::mapping() : file.at("nccl");
  const Node figures = figures_of(calibration.cluster.nccl);
  for (const Node& figure : figures.entries()) {
    if (nccl.find(figure.name) != nullptr) nccl.set(figure.name, figure);
  }
  file.set("nccl", nccl);
  std::string text = "# Written by ringsim calibrate nccl. Error in time on the fitted runs, at 1 MiB and above:\n";
  const std::string table = errors_by_collective(calibration);
  for (std::size_t start = 0; start < table.size(); start = table.find('\n', start) + 1) {
    text += "#" + table.substr(start, table.find('\n', start) + 1 - start);
  }
  return text + yaml_of(file);
}

}  // namespace ringsim
