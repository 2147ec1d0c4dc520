#include "validation/compare/ladder_report.hpp"

#include <fmt/core.h>

#include <set>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/nccl_calibration_report.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {

std::string ladder_machine(const Ladder& ladder) {
  if (ladder.rungs.empty() || ladder.rungs.front().measurement.ranks.empty()) return ladder.cluster.name;
  const std::vector<MeasuredRank>& ranks = ladder.rungs.front().measurement.ranks;
  std::set<std::string> hosts;
  for (const MeasuredRank& rank : ranks) hosts.insert(rank.host);
  return fmt::format("{} x {:.80} in {} node{}", ranks.size(), one_line(ranks.front().device), hosts.size(),
                     hosts.size() == 1 ? "" : "s");
}

std::string ladder_verdict(const Ladder& ladder, double tolerance) {
  const Rung* worst = ladder.worst_held_out();
  if (worst == nullptr) return "There is no verdict yet: no held-out run has been measured.";
  const ErrorSummary errors = *ladder.held_out_errors();
  const std::string misses =
      errors.cases == 1 ? fmt::format("the one held-out run is off by {:+.1f}%", 100 * worst->error())
                        : fmt::format("the {} held-out runs are off by a median of {} and at worst by {:+.1f}%",
                                      errors.cases, format_percent(errors.median), 100 * worst->error());
  return fmt::format("The predictions {} within {:g}% on {}: {}.", ladder.is_within(tolerance) ? "hold" : "do not hold",
                     100 * tolerance, ladder_machine(ladder), misses);
}

std::vector<TableRow> ladder_rows(const Ladder& ladder) {
  std::vector<TableRow> rows{{"run", "ring", "context", "batch", "bound by", "role", "predicted", "measured", "error"}};
  for (const Rung& rung : ladder.rungs) {
    const Job& job = rung.validation.job;
    const Figure& seconds = *rung.validation.seconds;
    rows.push_back({rung.name, std::to_string(job.layout.ring), format_tokens(job.workload.context),
                    std::to_string(rung.measurement.job.attention->scheme.heads.batch), name_of(rung.limit),
                    rung.is_held_out ? "held out" : "calibration", format_seconds(seconds.predicted),
                    format_seconds(seconds.measured), fmt::format("{:+.1f}%", 100 * rung.error())});
  }
  return rows;
}

std::string ladder_text(const Ladder& ladder, double tolerance) {
  std::string text;
  for (const std::string& note : ladder.notes) text += "Note: " + note + "\n";
  if (!text.empty()) text += "\n";
  if (!ladder.rungs.empty()) text += format_table(ladder_rows(ladder), ladder_alignment) + "\n";
  return text + ladder_verdict(ladder, tolerance) + "\n";
}

std::string ladder_json(const Ladder& ladder, double tolerance) {
  Json rungs = Json::array();
  for (const Rung& rung : ladder.rungs) {
    const Validation& validation = rung.validation;
    rungs.push_back({{"name", rung.name},
                     {"held_out", rung.is_held_out},
                     {"gpus", validation.job.gpus},
                     {"ring", validation.job.layout.ring},
                     {"context", validation.job.workload.context},
                     {"bound_by", name_of(rung.limit)},
                     {"kernel_basis", name_of(rung.kernel_basis)},
                     {"predicted_s", validation.seconds->predicted},
                     {"measured_s", validation.seconds->measured},
                     {"error", rung.error()},
                     {"notes", validation.notes}});
  }
  const std::optional<ErrorSummary> errors = ladder.held_out_errors();
  return json_document({{"format_version", result_format_version},
                        {"verdict", ladder_verdict(ladder, tolerance)},
                        {"tolerance", tolerance},
                        {"within_tolerance", ladder.is_within(tolerance)},
                        {"median_error", errors ? Json(errors->median) : Json()},
                        {"worst_error", errors ? Json(ladder.worst_held_out()->error()) : Json()},
                        {"median_link_error", ladder.links ? or_null(median_large_row_error(*ladder.links)) : Json()},
                        {"rungs", rungs},
                        {"notes", ladder.notes}});
}

}  // namespace ringsim
