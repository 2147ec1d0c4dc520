#include "validation/compare/published_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sim/core/parallel.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/run_calibration.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_calibration_report.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/sections/calibration_section.hpp"
#include "validation/compare/figures.hpp"

namespace ringsim {
namespace {

struct TimedCase {
  std::vector<Prediction> runs;  // whose mean time was measured
  Figure time;
};

std::vector<TimedCase> timed_cases(const Presets& presets, const PublishedSource& source,
                                   const std::vector<Setting>& changes, const Runtime& runtime) {
  std::vector<TimedCase> cases;
  for (const PublishedCase& published : source.cases) {
    if (!published.measured.contains(Reading::time)) continue;
    TimedCase& timed = cases.emplace_back(TimedCase{.time = {0, published.measured.at(Reading::time)}});
    for (const std::vector<Setting>& run : published.runs) {
      const auto scenario_with = [&](const std::vector<Setting>& refit) {
        std::vector<Setting> settings = run;
        settings.insert(settings.end(), refit.begin(), refit.end());
        settings.insert(settings.end(), changes.begin(), changes.end());
        return read_scenario(presets, {.overrides = settings});
      };
      const Scenario scenario = scenario_with(refit_for(source, scenario_with({}).job));
      if (scenario.job.calibration || scenario.job.software.ideal)
        throw InputError("--calibrated fits its own calibrations to real software; leave out that setting");
      timed.runs.push_back(scenario.locating_errors([&] { return predict(scenario.job, {}, runtime); }));
      timed.time.predicted += timed.runs.back().step_s / published.runs.size();
    }
  }
  return cases;
}

/// The same with every standard library, which std::shuffle is not.
std::vector<int> drawn_order(int count, int draw) {
  std::mt19937 random(draw + 1);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int place = 0; place < calibrating_runs; ++place)
    std::swap(order[place], order[place + random() % (count - place)]);
  return order;
}

struct HeldOutRun {
  Figure uncalibrated;
  Figure calibrated;
  ErrorRange uncalibrated_range;
  ErrorRange calibrated_range;
  double mean_factor = 1;
  double median_factor = 1;
  bool is_near = false;
};

std::vector<HeldOutRun> held_out_runs(const std::vector<TimedCase>& cases, int draw, const Runtime& runtime) {
  const std::vector<int> order = drawn_order(cases.size(), draw);
  std::vector<MeasuredJob> given;
  std::vector<double> factors;
  double mean_factor = 1;
  for (int place = 0; place < calibrating_runs; ++place) {
    const TimedCase& timed = cases[order[place]];
    factors.push_back(timed.time.measured / timed.time.predicted);
    mean_factor *= std::pow(factors.back(), 1.0 / calibrating_runs);
    given.push_back({"", timed.runs.front(), {factors.back() * timed.runs.front().step_s}});
  }
  std::ranges::sort(factors);
  const RunCalibration fit = calibrate_on_runs(std::move(given), runtime.for_part());
  // By way of its file, as a user's would go.
  const auto calibration = read_calibration(parse_document(calibration_yaml(fit.calibration)));

  std::vector<HeldOutRun> held_out;
  for (std::size_t place = calibrating_runs; place < order.size(); ++place) {
    const TimedCase& timed = cases[order[place]];
    HeldOutRun& run = held_out.emplace_back(HeldOutRun{.uncalibrated = timed.time,
                                                       .calibrated = {0, timed.time.measured},
                                                       .mean_factor = mean_factor,
                                                       .median_factor = factors[calibrating_runs / 2]});
    Job job;
    for (const Prediction& uncalibrated : timed.runs) {
      job = uncalibrated.job;
      job.calibration = calibration;
      run.calibrated.predicted += predict(job, {}, runtime.for_part()).step_s / timed.runs.size();
    }
    run.uncalibrated_range = error_range(class_of(job));
    run.calibrated_range = calibrated_range(job, run.uncalibrated_range);
    run.is_near = is_near_a_run(job);
  }
  return held_out;
}

template <typename Value>
double median_over(const std::vector<HeldOutRun>& runs, Value value_of) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), value_of);
  return summary_of(values).median;
}

HeldOutScores scores_of(const std::vector<HeldOutRun>& runs) {
  const auto score = [&](Figure HeldOutRun::* time, ErrorRange HeldOutRun::* range) {
    const auto is_held = [&](const HeldOutRun& run) {
      return (run.*range).holds((run.*time).measured / (run.*time).predicted);
    };
    return HeldOutScore{median_over(runs, [&](const HeldOutRun& run) { return (run.*time).error(); }),
                        1.0 * std::ranges::count_if(runs, is_held) / runs.size(),
                        median_over(runs, [&](const HeldOutRun& run) { return (run.*range).high / (run.*range).low; })};
  };
  const auto scaled_error = [&](double HeldOutRun::* factor) {
    return median_over(runs, [&](const HeldOutRun& run) { return run.*factor * (1 + run.uncalibrated.error()) - 1; });
  };
  return {score(&HeldOutRun::uncalibrated, &HeldOutRun::uncalibrated_range),
          score(&HeldOutRun::calibrated, &HeldOutRun::calibrated_range), scaled_error(&HeldOutRun::mean_factor),
          scaled_error(&HeldOutRun::median_factor)};
}

void add_share(HeldOutScores& sum, const HeldOutScores& scores, double share) {
  for (const auto way : {&HeldOutScores::uncalibrated, &HeldOutScores::calibrated}) {
    for (const auto figure : {&HeldOutScore::median_error, &HeldOutScore::in_range, &HeldOutScore::range_width})
      sum.*way.*figure += share * (scores.*way.*figure);
  }
  sum.mean_factor_error += share * scores.mean_factor_error;
  sum.median_factor_error += share * scores.median_factor_error;
}

double hindsight_error(const std::vector<TimedCase>& cases) {
  double least = HUGE_VAL;
  std::vector<double> errors(cases.size());
  constexpr int steps = 500;  // each way, from a half to twice
  for (int step = -steps; step <= steps; ++step) {
    const double factor = std::exp2(1.0 * step / steps);
    std::ranges::transform(cases, errors.begin(),
                           [&](const TimedCase& timed) { return factor * (1 + timed.time.error()) - 1; });
    least = std::min(least, summary_of(errors).median);
  }
  return least;
}

CalibratedSource calibrated_source(const std::string& name, const std::vector<TimedCase>& cases, int draws,
                                   const Runtime& runtime) {
  std::vector<std::vector<HeldOutRun>> by_draw(draws);
  run_in_parallel(runtime, draws,
                  [&](int draw, const Runtime& own) { by_draw[draw] = held_out_runs(cases, draw, own); });
  CalibratedSource result{
      .name = name, .runs = static_cast<int>(cases.size()), .hindsight_error = hindsight_error(cases)};
  std::vector<HeldOutRun> near;
  for (const std::vector<HeldOutRun>& runs : by_draw) {
    add_share(result.all, scores_of(runs), 1.0 / draws);
    std::ranges::copy_if(runs, std::back_inserter(near), &HeldOutRun::is_near);
  }
  result.near_share = 1.0 * near.size() / draws / (result.runs - calibrating_runs);
  if (!near.empty()) result.near = scores_of(near);
  return result;
}

TableRow held_out_row(const std::string& name, const std::string& runs, const HeldOutScores& scores) {
  const auto error = [](double value) { return fmt::format("{:.1f}%", 100 * value); };
  const auto range = [](const HeldOutScore& score) {
    return fmt::format("{:.0f}% in {:.2f}", 100 * score.in_range, score.range_width);
  };
  return {name,
          runs,
          error(scores.uncalibrated.median_error),
          error(scores.mean_factor_error),
          error(scores.median_factor_error),
          error(scores.calibrated.median_error),
          range(scores.uncalibrated),
          range(scores.calibrated)};
}

Json held_out_json(const HeldOutScores& scores) {
  const auto score_json = [](const HeldOutScore& score) {
    return Json{{"median_error", score.median_error}, {"in_range", score.in_range}, {"range_width", score.range_width}};
  };
  return {{"uncalibrated", score_json(scores.uncalibrated)},
          {"mean_factor", {{"median_error", scores.mean_factor_error}}},
          {"median_factor", {{"median_error", scores.median_factor_error}}},
          {"calibrated", score_json(scores.calibrated)}};
}

Json calibrated_source_json(const CalibratedSource& source) {
  return {{"name", source.name},
          {"runs", source.runs},
          {"all", held_out_json(source.all)},
          {"near_share", source.near_share},
          {"near", value_if(source.near_share > 0, held_out_json(source.near))},
          {"hindsight_median_error", source.hindsight_error}};
}

}  // namespace

bool CalibratedSources::beats_the_others() const {
  const HeldOutScores& all = mean.all;
  return all.calibrated.median_error <
         std::min({all.uncalibrated.median_error, all.mean_factor_error, all.median_factor_error});
}

CalibratedSources calibrate_on_published(const Presets& presets, const std::vector<PublishedSource>& sources,
                                         const std::vector<Setting>& changes, int draws, const Runtime& runtime) {
  CalibratedSources results{.mean = {"mean"}, .draws = draws};
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Runtime span = runtime.for_span(1.0 * index / sources.size(), (index + 1.0) / sources.size());
    const std::vector<TimedCase> cases = timed_cases(presets, sources[index], changes, runtime.for_part());
    if (cases.size() / 2 >= calibrating_runs)
      results.sources.push_back(calibrated_source(sources[index].name, cases, draws, span));
  }
  if (results.sources.empty())
    throw InputError(fmt::format("--calibrated needs a source with at least {} timed runs", 2 * calibrating_runs));
  const double count = results.sources.size();
  const double with_near =
      std::ranges::count_if(results.sources, [](const CalibratedSource& source) { return source.near_share > 0; });
  for (const CalibratedSource& source : results.sources) {
    results.mean.runs += source.runs;
    add_share(results.mean.all, source.all, 1 / count);
    if (source.near_share > 0) add_share(results.mean.near, source.near, 1 / with_near);
    results.mean.near_share += source.near_share / count;
    results.mean.hindsight_error += source.hindsight_error / count;
  }
  return results;
}

std::string calibrated_sources_text(const CalibratedSources& results) {
  std::vector<TableRow> rows{
      {"source", "runs", "none", "mean factor", "median factor", "calibrated", "range before", "range after"}};
  for (const CalibratedSource& source : results.sources)
    rows.push_back(held_out_row(source.name, std::to_string(source.runs), source.all));
  const CalibratedSource& mean = results.mean;
  rows.push_back(held_out_row(mean.name, std::to_string(mean.runs), mean.all));
  if (mean.near_share > 0)
    rows.push_back(held_out_row("near one of the three", fmt::format("{:.0f}%", 100 * mean.near_share), mean.near));
  return fmt::format(
      "Median time errors with {} runs of a source in and the rest predicted, averaged over {} seeded draws\n\n{}\n"
      "A range shows the share of the runs in it, and its slow end over its fast end.\n"
      "One factor for each source, chosen with all its runs in view, would err by {:.1f}%.\n{}",
      calibrating_runs, results.draws, format_table(rows, "lrrrrrrr"), 100 * mean.hindsight_error,
      results.beats_the_others() ? "" : "The calibration does not beat all the others here.\n");
}

std::string calibrated_sources_json(const CalibratedSources& results) {
  Json sources = Json::array();
  for (const CalibratedSource& source : results.sources) sources.push_back(calibrated_source_json(source));
  return json_document({{"format_version", result_format_version},
                        {"runs_in", calibrating_runs},
                        {"draws", results.draws},
                        {"sources", sources},
                        {"mean", calibrated_source_json(results.mean)}});
}

}  // namespace ringsim
