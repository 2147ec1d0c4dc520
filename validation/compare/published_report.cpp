#include "validation/compare/published_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/report/html/page.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/report/wording.hpp"

namespace ringsim {
namespace {

constexpr std::array quantity_titles{"Time, with each source left out of the fit",
                                     "Speed-up of one layout over another", "Peak memory", "Longest context"};

std::string error_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string bias_text(double share) { return fmt::format("{:+.1f}%", 100 * share); }

std::string score_text(const Score& score) {
  if (score.all == 0) return "";
  return fmt::format("{} of {} ({:.1f}%)", score.right, score.all, 100.0 * score.right / score.all);
}

std::string range_text(const ErrorRange& range) { return fmt::format("{:.2f} to {:.2f}", range.low, range.high); }

TableRow summary_cells(const std::string& name, const ErrorSummary& summary) {
  return {name, std::to_string(summary.cases), error_text(summary.median), error_text(summary.percentile_90),
          bias_text(summary.bias)};
}

std::vector<TableRow> quantity_rows(const PublishedResults& results, Quantity quantity) {
  std::vector<TableRow> rows{{"source", "cases", "median error", "90th percentile", "bias"}};
  for (const SourceResult& source : results.sources) {
    if (source.errors.contains(quantity)) rows.push_back(summary_cells(source.source.name, source.errors.at(quantity)));
  }
  rows.push_back(summary_cells("all cases", results.pooled.at(quantity)));
  rows.push_back({"mean over sources", "", error_text(results.means.of.at(quantity)), "", ""});
  return rows;
}

std::vector<TableRow> time_rows(const PublishedResults& results) {
  std::vector<TableRow> rows{
      {"source", "cases", "median error", "90th percentile", "bias", "in the fit", "when added", "45% rule"}};
  for (const SourceResult& result : results.sources) {
    if (!result.left_out_time || !result.rule_median) continue;
    const std::optional<double> first = result.source.first_error;
    TableRow& row = rows.emplace_back(summary_cells(result.source.name, *result.left_out_time));
    row.insert(row.end(), {error_text(result.errors.at(Quantity::time).median), first ? error_text(*first) : "",
                           error_text(*result.rule_median)});
  }
  const MeanMedians& means = results.means;
  rows.push_back({"mean over sources", "", error_text(means.of_left_out_time), "", bias_text(means.left_out_bias),
                  error_text(means.of.at(Quantity::time)), "", error_text(means.of_rule)});
  return rows;
}

std::vector<TableRow> range_rows(const PublishedResults& results) {
  std::vector<TableRow> rows{
      {"kind of job", "sources", "median error", "stated range", "runs in it", "in the other sources' range"}};
  for (const auto& [kind, result] : results.classes) {
    rows.push_back({name_of(kind), std::to_string(result.sources), error_text(result.mean_median),
                    range_text(error_range(kind)), score_text(result.in_stated_range),
                    score_text(result.in_others_range)});
  }
  rows.push_back({"all cases", "", "", "", score_text(results.in_stated_range), score_text(results.in_others_range)});
  return rows;
}

std::vector<TableRow> peak_rows(const PublishedResults& results) {
  std::vector<TableRow> rows{{"kind", "figures", "median error", "90th percentile", "bias"}};
  for (const auto& [reading, summary] : results.peaks) rows.push_back(summary_cells(name_of(reading), summary));
  if (results.megatron_allocated) rows.push_back(summary_cells("allocated, by Megatron", *results.megatron_allocated));
  return rows;
}

std::vector<TableRow> verdict_rows(const PublishedResults& results) {
  constexpr std::array fates{"ran", "ran, for a speed-up or a longest context", "ran out of memory"};
  std::vector<TableRow> rows{{"jobs that"}};
  for (const Verdict verdict : enum_values<Verdict>) rows.front().push_back(label_of(verdict));
  for (const auto& [fate, counts] : results.verdicts) {
    TableRow& row = rows.emplace_back(TableRow{fates[static_cast<int>(fate)]});
    for (const int count : counts) row.push_back(std::to_string(count));
  }
  return rows;
}

std::vector<TableRow> wrong_verdict_rows(const PublishedResults& results) {
  std::vector<TableRow> rows{{"case", "the job", "verdict", "needed", "available"}};
  for (const SourceResult& source : results.sources) {
    for (const CaseResult& result : source.cases) {
      if (!result.has_wrong_verdict()) continue;
      const Prediction& prediction = result.prediction;
      rows.push_back({std::filesystem::path(result.published.origin).filename().string(),
                      result.published.ran ? "ran" : "failed", label_of(prediction.verdict()),
                      format_bytes(prediction.memory.needed_bytes()), format_bytes(prediction.memory.limit_bytes)});
    }
  }
  return rows;
}

/// Each with its title.
std::vector<std::pair<const char*, std::vector<TableRow>>> published_tables(const PublishedResults& results) {
  std::vector<std::pair<const char*, std::vector<TableRow>>> tables;
  const auto add = [&](const char* title, std::vector<TableRow> rows) {
    if (rows.size() > 1) tables.emplace_back(title, std::move(rows));
  };
  for (const auto& [quantity, summary] : results.pooled) {
    add(quantity_titles[static_cast<int>(quantity)],
        quantity == Quantity::time ? time_rows(results) : quantity_rows(results, quantity));
    if (quantity == Quantity::memory) add("Peak memory by kind", peak_rows(results));
  }
  if (!results.classes.empty()) add("Measured over predicted time", range_rows(results));
  add("Verdicts", verdict_rows(results));
  add("Wrong verdicts", wrong_verdict_rows(results));
  return tables;
}

std::string published_answer(const PublishedResults& results) {
  const MeanMedians& means = results.means;
  if (means.timed_sources == 0) return "These sources measure no times.";
  return fmt::format(
      "The median time error averages {} over {} source{}, each left out of the fit. Taking 45% of the peak errs by "
      "{}.",
      error_text(means.of_left_out_time), means.timed_sources, means.timed_sources > 1 ? "s" : "",
      error_text(means.of_rule));
}

std::string verdict_lines(const PublishedResults& results) {
  std::string text;
  const auto add = [&](const char* what, const Score& score) {
    if (score.all > 0) text += fmt::format("{}: {}.\n", what, score_text(score));
  };
  add("Jobs whose first-ranked layout was measured within 3% of the best", results.rankings);
  add("Jobs that ran and are not called 'does not fit'", results.fitted);
  add("Jobs that ran out of memory and are not called 'fits'", results.out_of_memory);
  for (const std::string& regression : results.regressions) text += "Worse: " + regression + ".\n";
  return text;
}

PointChart time_scatter(const PublishedResults& results) {
  PointChart chart{{"measured", Measure::seconds, true}, {"predicted", Measure::seconds, true}};
  std::map<JobClass, std::vector<PointChart::Point>> points;
  std::vector<double> measured_s;
  for (const SourceResult& source : results.sources) {
    for (const CaseResult& result : source.cases) {
      if (!result.figures.contains(Reading::time)) continue;
      const Figure& time = result.figures.at(Reading::time);
      const Job& job = result.prediction.job;
      measured_s.push_back(time.measured);
      points[class_of(job)].push_back(
          {time.measured,
           time.predicted,
           {source.source.name + ", " + result.published.table, describe_layout(job),
            fmt::format("{} tokens: {:+.1f}%", format_count(job.workload.context), 100 * time.error())}});
    }
  }
  for (const auto& [kind, own] : points) chart.series.push_back({name_of(kind), static_cast<int>(kind), own, false});
  const auto [least_s, most_s] = std::ranges::minmax(measured_s);
  chart.series.push_back({"no error", enum_names<JobClass>.size(), {{least_s, least_s}, {most_s, most_s}}});
  return chart;
}

Json score_json(const Score& score) { return {{"right", score.right}, {"all", score.all}}; }

Json summary_json(const ErrorSummary& summary) {
  return {{"cases", summary.cases},
          {"median_error", summary.median},
          {"percentile_90_error", summary.percentile_90},
          {"bias", summary.bias}};
}

Json summaries_json(const std::map<Quantity, ErrorSummary>& summaries) {
  Json json = Json::object();
  for (const auto& [quantity, summary] : summaries) json[name_of(quantity)] = summary_json(summary);
  return json;
}

Json case_json(const Presets& presets, const CaseResult& result) {
  constexpr std::array units{"_s", "", "_bytes", "_tokens"};
  const PublishedCase& published = result.published;
  Json json{{"table", published.table},
            {"origin", published.origin},
            {"job", value_if(!published.job.empty(), published.job)},
            {"class", name_of(class_of(result.prediction.job))},
            {"ran", published.ran},
            {"wrong_verdict", result.has_wrong_verdict()}};
  for (const auto& [reading, figure] : result.figures) {
    const Quantity quantity = quantity_of(reading);
    const std::string unit = units[static_cast<int>(quantity)];
    const Json both{
        {"predicted" + unit, figure.predicted}, {"measured" + unit, figure.measured}, {"error", figure.error()}};
    json[name_of(reading)] = both;
    json.emplace(name_of(quantity), Json(both));  // `memory` repeats the first kind of peak
  }
  if (result.left_out_time) json["time"]["left_out_error"] = result.left_out_time->error();
  json["run"] = run_json(presets, result.prediction);
  return json;
}

Json source_json(const Presets& presets, const SourceResult& result) {
  const PublishedSource& source = result.source;
  Json json{{"name", source.name},
            {"citation", source.citation},
            {"assumed", source.assumed},
            {"left_out", source.left_out},
            {"publisher", source.publisher},
            {"first_error", or_null(source.first_error)},
            {"errors", summaries_json(result.errors)},
            {"rule_median_error", or_null(result.rule_median)},
            {"recorded", source.recorded}};
  if (result.left_out_time) json["left_out_time"] = summary_json(*result.left_out_time);
  for (const CaseResult& one : result.cases) json["cases"].push_back(case_json(presets, one));
  return json;
}

}  // namespace

std::string published_text(const PublishedResults& results) {
  std::string text = published_answer(results) + "\n\n";
  for (const auto& [title, rows] : published_tables(results))
    text += fmt::format("{}\n{}\n", title, format_table(rows, "lrrrrrrr", 2));
  return text + verdict_lines(results);
}

std::string published_html(const PublishedResults& results) {
  Page page("validate", published_answer(results), !results.regressions.empty());
  page.add_lines(verdict_lines(results));
  if (results.pooled.contains(Quantity::time))
    page.add_chart("Predicted against measured time", "Each dot is a published run.", time_scatter(results));
  for (const auto& [title, rows] : published_tables(results)) {
    page.start_section(title);
    page.add_table(rows, "lrrrrrrr");
  }
  for (const SourceResult& result : results.sources) {
    std::vector<TableRow> facts{{"source", result.source.citation}};
    for (const std::string& note : result.source.assumed) facts.push_back({"assumed", note});
    for (const std::string& note : result.source.left_out) facts.push_back({"left out", note});
    page.start_section(result.source.name);
    page.add_facts(facts);
  }
  return page.html();
}

std::string published_json(const Presets& presets, const PublishedResults& results) {
  Json json{{"format_version", result_format_version}};
  const MeanMedians& means = results.means;
  for (const auto& [quantity, mean] : means.of) json["mean_median_error"][name_of(quantity)] = mean;
  json["mean_rule_median_error"] = means.of_rule;
  json["left_out"] = {{"mean_median_error", means.of_left_out_time}, {"bias", means.left_out_bias}};
  json["all_cases"] = summaries_json(results.pooled);
  for (const auto& [kind, result] : results.classes) {
    json["ranges"][name_of(kind)] = {{"sources", result.sources},
                                     {"mean_median_error", result.mean_median},
                                     {"observed", {result.drawn.low, result.drawn.high}},
                                     {"stated", {error_range(kind).low, error_range(kind).high}},
                                     {"in_stated_range", score_json(result.in_stated_range)},
                                     {"in_other_sources_range", score_json(result.in_others_range)}};
  }
  json["in_stated_range"] = score_json(results.in_stated_range);
  json["in_other_sources_range"] = score_json(results.in_others_range);
  json["rankings"] = score_json(results.rankings);
  json["fitted"] = score_json(results.fitted);
  json["out_of_memory"] = score_json(results.out_of_memory);
  for (const auto& [reading, summary] : results.peaks) json["peaks"][name_of(reading)] = summary_json(summary);
  if (results.megatron_allocated) json["peaks"]["megatron_allocated"] = summary_json(*results.megatron_allocated);
  for (const auto& [fate, counts] : results.verdicts) {
    for (const Verdict verdict : enum_values<Verdict>)
      json["verdicts"][name_of(fate)][name_of(verdict)] = counts[static_cast<int>(verdict)];
  }
  json["regressions"] = results.regressions;
  for (const SourceResult& source : results.sources) json["sources"].push_back(source_json(presets, source));
  return json_document(json);
}

}  // namespace ringsim
