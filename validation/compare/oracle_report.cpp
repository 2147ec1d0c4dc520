#include "validation/compare/oracle_report.hpp"

#include <fmt/core.h>

#include "sim/core/units.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {
namespace {

std::string signed_percent(double share) { return fmt::format("{:+.1f}%", 100 * share); }

/// The kinds of collective that are over 1% of the case's traffic apart.
std::string differing_kinds(const OracleCaseResult& result) {
  if (!result.figures.contains(OracleQuantity::collectives)) return "";
  std::string text;
  for (std::size_t kind = 0; kind < result.sent_bytes.size(); ++kind) {
    const Figure sent{result.sent_bytes[kind], result.recorded.sent_bytes[kind]};
    if (std::abs(sent.predicted - sent.measured) <= 0.01 * result.figures.at(OracleQuantity::collectives).measured)
      continue;
    text += fmt::format("{}{} {} for {}", text.empty() ? "" : "; ", enum_names<Collective>[kind],
                        format_bytes(sent.predicted), format_bytes(sent.measured));
  }
  return text;
}

std::string case_table(const FrameworkResult& framework) {
  std::vector<TableRow> rows{{"case"}};
  for (const char* quantity : enum_names<OracleQuantity>) rows.front().insert(rows.front().end(), {quantity, "error"});
  rows.front().emplace_back();
  for (const OracleCaseResult& result : framework.cases) {
    TableRow& row = rows.emplace_back(TableRow{result.recorded.id});
    for (const auto& [quantity, figure] : result.figures)
      row.insert(row.end(), {format_bytes(figure.measured), signed_percent(result.error(quantity))});
    row.resize(rows.front().size());
    row.back() = differing_kinds(result);
  }
  std::string versions;
  for (const auto& [package, version] : framework.record.versions)
    versions += fmt::format("{}{} {}", versions.empty() ? "" : ", ", package, version);
  return fmt::format("{} ({})\n{}\n", framework.record.framework, versions, format_table(rows, "lrrrrrrrr", 2));
}

std::string summary_table(const OracleResults& results) {
  std::vector<TableRow> rows{{"", "framework", "cases", "median error", "bias", "worst", ""}};
  for (const auto& [quantity, pooled] : results.pooled) {
    std::string title = name_of(quantity);
    const auto add = [&](const std::string& framework, const OracleSummary& summary) {
      rows.push_back({std::exchange(title, ""), framework, std::to_string(summary.errors.cases),
                      fmt::format("{:.1f}%", 100 * summary.errors.median), signed_percent(summary.errors.bias),
                      signed_percent(summary.worst), summary.worst_case});
    };
    for (const FrameworkResult& framework : results.frameworks) {
      if (framework.summaries.contains(quantity)) add(framework.record.framework, framework.summaries.at(quantity));
    }
    add("all", pooled);
  }
  return format_table(rows, "llrrrr");
}

Json oracle_summaries_json(const OracleSummaries& summaries) {
  Json json = Json::object();
  for (const auto& [quantity, summary] : summaries) {
    json[name_of(quantity)] = {{"cases", summary.errors.cases},
                               {"median_error", summary.errors.median},
                               {"bias", summary.errors.bias},
                               {"worst_error", summary.worst},
                               {"worst_case", summary.worst_case}};
  }
  return json;
}

Json oracle_case_json(const OracleCaseResult& result) {
  Json json{{"id", result.recorded.id}, {"recorded_stage", result.recorded.stage}, {"stage", result.memory.stage}};
  for (const auto& [quantity, figure] : result.figures) {
    json[name_of(quantity)] = {
        {"predicted_bytes", figure.predicted}, {"measured_bytes", figure.measured}, {"error", result.error(quantity)}};
  }
  for (std::size_t kind = 0; kind < result.sent_bytes.size(); ++kind) {
    json["sent"][enum_names<Collective>[kind]] = {{"predicted_bytes", result.sent_bytes[kind]},
                                                  {"measured_bytes", result.recorded.sent_bytes[kind]}};
  }
  for (const MemoryItem item : enum_values<MemoryItem>) json["memory"][name_of(item) + "_bytes"] = result.memory[item];
  json["scenario"] = json_of(result.recorded.scenario);
  return json;
}

}  // namespace

std::string oracle_text(const OracleResults& results) {
  const OracleSummary& allocated = results.pooled.at(OracleQuantity::allocated);
  std::string text = fmt::format(
      "Allocated memory is within {:.1f}% of the frameworks' own at the median, and {:.1f}% at worst, in {} cases.\n"
      "Sizes are the frameworks', and errors are ringsim's. Collectives count the bytes that a rank sends.\n\n",
      100 * allocated.errors.median, 100 * std::abs(allocated.worst), allocated.errors.cases);
  for (const FrameworkResult& framework : results.frameworks) text += case_table(framework);
  text += summary_table(results) + (results.misses.empty() ? "" : "\n");
  for (const std::string& miss : results.misses) text += "Missed, " + miss + ".\n";
  return text;
}

std::string oracle_json(const OracleResults& results) {
  Json json{{"format_version", result_format_version},
            {"all_cases", oracle_summaries_json(results.pooled)},
            {"misses", results.misses}};
  for (const FrameworkResult& framework : results.frameworks) {
    Json entry{{"name", framework.record.framework},
               {"versions", framework.record.versions},
               {"errors", oracle_summaries_json(framework.summaries)}};
    for (const OracleCaseResult& result : framework.cases) entry["cases"].push_back(oracle_case_json(result));
    json["frameworks"].push_back(std::move(entry));
  }
  return json_document(json);
}

}  // namespace ringsim
