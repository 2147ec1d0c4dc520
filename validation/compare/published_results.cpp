#include "validation/compare/published_results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/cost/kernels/kernel_models.hpp"
#include "sim/predict/advice/remedies.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

constexpr double rule_share_of_peak = 0.45;

Prediction predict_settings(const Presets& presets, std::vector<Setting> settings, const std::vector<Setting>& more,
                            const std::vector<Setting>& changes) {
  settings.insert(settings.end(), more.begin(), more.end());
  settings.insert(settings.end(), changes.begin(), changes.end());
  const Scenario scenario = read_scenario(presets, {.overrides = settings});
  return scenario.locating_errors([&] { return predict(scenario.job); });
}

double predicted_peak_bytes(const Prediction& prediction, Reading reading, bool is_first_step) {
  const Memory& memory = prediction.memory;
  double bytes = reading == Reading::allocated ? memory.tensor_bytes() : memory.reserved_bytes();
  if (is_first_step) {
    // The first update makes the moments, so the peak is then or in passes that ran without them.
    const double state_bytes = memory[MemoryItem::optimizer];
    const double master_bytes =
        state_bytes * bytes_of(DataType::fp32) / optimizer_bytes_per_parameter(prediction.job.software);
    bytes = std::max(bytes - state_bytes + master_bytes,
                     memory[MemoryItem::weights] + memory[MemoryItem::gradients] + state_bytes);
  }
  return bytes + (reading == Reading::used ? memory.outside_bytes() : 0);
}

CaseResult case_result(const Presets& presets, const PublishedCase& published, const std::vector<Setting>& changes) {
  CaseResult result{published};
  double seconds = 0;
  for (const std::vector<Setting>& run : published.runs) {
    Prediction prediction = predict_settings(presets, run, {}, changes);
    const Job& job = prediction.job;
    const double peak = job.gpus * peak_flops_per_s(job.cluster.gpu, job.workload.precision);
    seconds += prediction.step_s / published.runs.size();
    result.rule_s += prediction.useful_flops / (rule_share_of_peak * peak) / published.runs.size();
    if (&run == &published.runs.front()) result.prediction = std::move(prediction);
  }
  const Prediction& first = result.prediction;
  for (const auto& [reading, measured] : published.measured) {
    double predicted = seconds;
    if (quantity_of(reading) == Quantity::memory) {
      predicted = predicted_peak_bytes(first, reading, published.is_first_step);
    } else if (reading == Reading::speedup) {
      predicted = predict_settings(presets, published.runs.front(), published.baseline, changes).step_s / seconds;
    } else if (reading == Reading::longest_context) {
      Job brimful = first.job;
      brimful.software.headroom = 0;
      predicted = longest_context_in_layout(brimful).value_or(0);
    }
    result.figures[reading] = {predicted, measured};
  }
  return result;
}

Figure left_out_time(const Presets& presets, const PublishedSource& source, const CaseResult& result,
                     const std::vector<Setting>& changes) {
  const std::vector<Setting> refit = refit_for(source, result.prediction.job);
  Figure time = result.figures.at(Reading::time);
  if (refit.empty()) return time;
  time.predicted = 0;
  for (const std::vector<Setting>& run : result.published.runs)
    time.predicted += predict_settings(presets, run, refit, changes).step_s / result.published.runs.size();
  return time;
}

using ErrorLists = std::map<Quantity, std::vector<double>>;

void add_errors(ErrorLists& lists, const std::vector<CaseResult>& cases) {
  for (const CaseResult& result : cases) {
    for (const auto& [reading, figure] : result.figures) lists[quantity_of(reading)].push_back(figure.error());
  }
}

std::map<Quantity, ErrorSummary> summaries_of(const ErrorLists& lists) {
  std::map<Quantity, ErrorSummary> summaries;
  for (const auto& [quantity, errors] : lists) summaries[quantity] = summary_of(errors);
  return summaries;
}

SourceResult source_result(const Presets& presets, PublishedSource source, const std::vector<Setting>& changes,
                           const Runtime& runtime) {
  SourceResult result;
  std::vector<double> rule_errors;
  std::vector<double> left_out_errors;
  for (const PublishedCase& published : std::exchange(source.cases, {})) {
    runtime.throw_if_cancelled();
    CaseResult& one = result.cases.emplace_back(case_result(presets, published, changes));
    if (one.figures.contains(Reading::time)) {
      rule_errors.push_back(Figure{one.rule_s, one.figures.at(Reading::time).measured}.error());
      left_out_errors.push_back(one.left_out_time.emplace(left_out_time(presets, source, one, changes)).error());
    }
  }
  ErrorLists lists;
  add_errors(lists, result.cases);
  result.errors = summaries_of(lists);
  if (!rule_errors.empty()) {
    result.rule_median = summary_of(rule_errors).median;
    result.left_out_time = summary_of(left_out_errors);
  }
  result.source = std::move(source);
  return result;
}

void count_rankings(Score& rankings, const SourceResult& source) {
  std::map<std::string, std::vector<Figure>> jobs;
  for (const CaseResult& result : source.cases) {
    if (!result.published.job.empty() && result.left_out_time)
      jobs[result.published.job].push_back(*result.left_out_time);
  }
  for (const auto& [job, layouts] : jobs) {
    if (layouts.size() < 2) continue;
    const double best_s = std::ranges::min(layouts, {}, &Figure::measured).measured;
    rankings.count(std::ranges::min(layouts, {}, &Figure::predicted).measured <= best_s * (1 + ranking_tolerance));
  }
}

void add_ranges(PublishedResults& results) {
  std::vector<UnseenRun> runs;
  for (const SourceResult& source : results.sources) {
    for (const CaseResult& result : source.cases) {
      if (!result.left_out_time) continue;
      const Job& job = result.prediction.job;
      runs.push_back({source.source.name, source.source.publisher, class_of(job), *result.left_out_time,
                      beyond_validation(job).empty()});
    }
  }
  results.classes = class_results(runs);
  for (const auto& [kind, result] : results.classes) {
    results.in_stated_range.add(result.in_stated_range);
    results.in_others_range.add(result.in_others_range);
  }
}

void add_memory_scores(PublishedResults& results) {
  std::map<Reading, std::vector<double>> errors;
  std::vector<double> megatron_errors;
  for (const SourceResult& source : results.sources) {
    for (const CaseResult& result : source.cases) {
      for (const auto& [reading, figure] : result.figures) {
        if (quantity_of(reading) == Quantity::memory) errors[reading].push_back(figure.error());
        if (reading == Reading::allocated && result.prediction.job.software.name == "megatron")
          megatron_errors.push_back(figure.error());
      }
      const std::optional<Fate> fate = result.fate();
      if (fate) ++results.verdicts[*fate][static_cast<int>(result.prediction.verdict())];
      if (fate == Fate::ran) results.fitted.count(!result.has_wrong_verdict());
      if (fate == Fate::out_of_memory) results.out_of_memory.count(!result.has_wrong_verdict());
    }
  }
  for (const auto& [reading, of_kind] : errors) results.peaks[reading] = summary_of(of_kind);
  if (!megatron_errors.empty()) results.megatron_allocated = summary_of(megatron_errors);
}

void add_regressions(std::vector<std::string>& regressions, const SourceResult& result) {
  for (const auto& [quantity, summary] : result.errors) {
    const auto recorded = result.source.recorded.find(name_of(quantity));
    if (recorded == result.source.recorded.end() || summary.median <= recorded->second + recorded_slack) continue;
    regressions.push_back(fmt::format("{}: the median {} error is {:.1f}%, against a recorded {:.1f}%",
                                      result.source.name, name_of(quantity), 100 * summary.median,
                                      100 * recorded->second));
  }
  const auto recorded = result.source.recorded.find("wrong_verdicts");
  const double allowed = recorded == result.source.recorded.end() ? 0 : recorded->second;
  if (const auto wrong = std::ranges::count_if(result.cases, &CaseResult::has_wrong_verdict);
      wrong > std::lround(allowed))
    regressions.push_back(
        fmt::format("{}: {} verdicts are wrong, against a recorded {:g}", result.source.name, wrong, allowed));
}

double mean_of(const std::vector<double>& values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

MeanMedians mean_medians(const std::vector<SourceResult>& sources) {
  ErrorLists medians;
  MeanMedians means;
  means.timed_sources =
      std::ranges::count_if(sources, [](const SourceResult& one) { return one.rule_median.has_value(); });
  for (const SourceResult& result : sources) {
    for (const auto& [quantity, summary] : result.errors) medians[quantity].push_back(summary.median);
    if (!result.rule_median || !result.left_out_time) continue;
    means.of_left_out_time += result.left_out_time->median / means.timed_sources;
    means.left_out_bias += result.left_out_time->bias / means.timed_sources;
    means.of_rule += *result.rule_median / means.timed_sources;
  }
  for (const auto& [quantity, of_sources] : medians) means.of[quantity] = mean_of(of_sources);
  return means;
}

}  // namespace

Quantity quantity_of(Reading reading) {
  if (reading == Reading::time) return Quantity::time;
  if (reading == Reading::speedup) return Quantity::speedup;
  return reading == Reading::longest_context ? Quantity::longest_context : Quantity::memory;
}

std::optional<Fate> CaseResult::fate() const {
  if (prediction.job.workload.kind == WorkloadKind::attention) return std::nullopt;
  if (!published.ran) return Fate::out_of_memory;
  const bool is_apart = figures.contains(Reading::speedup) || figures.contains(Reading::longest_context);
  return is_apart ? Fate::ran_for_a_ratio_or_limit : Fate::ran;
}

bool CaseResult::has_wrong_verdict() const {
  return (fate() == Fate::ran || fate() == Fate::out_of_memory) &&
         prediction.verdict() == (published.ran ? Verdict::does_not_fit : Verdict::fits);
}

PublishedResults run_published(const Presets& presets, std::vector<PublishedSource> sources,
                               const std::vector<Setting>& changes, const Runtime& runtime) {
  PublishedResults results;
  ErrorLists pooled;
  for (PublishedSource& source : sources) {
    runtime.report(results.sources.size(), sources.size());
    const SourceResult& result =
        results.sources.emplace_back(source_result(presets, std::move(source), changes, runtime));
    add_errors(pooled, result.cases);
    count_rankings(results.rankings, result);
    add_regressions(results.regressions, result);
  }
  results.pooled = summaries_of(pooled);
  results.means = mean_medians(results.sources);
  add_ranges(results);
  add_memory_scores(results);
  return results;
}

}  // namespace ringsim
