#include <fmt/core.h>

#include "sim/commands/options/measured_options.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/explain/explanation.hpp"
#include "validation/compare/oracle_report.hpp"
#include "validation/compare/published_calibration.hpp"
#include "validation/compare/published_report.hpp"
#include "validation/compare/reports.hpp"

namespace ringsim {
namespace {

constexpr double default_tolerance = 0.15;

bool is_scenario_with_measured(const Arguments& arguments) {
  try {
    return document_of(source_named(arguments, *arguments.one("SCENARIO"), {})).find("measured") != nullptr;
  } catch (const InputError&) {
    return false;  // a measurement may be larger than a scenario; its own reader says what is wrong with it
  }
}

Validation against_own_job(const Presets& presets, const Arguments& arguments, double tolerance,
                           const Runtime& runtime) {
  constexpr const char* nothing_to_compare =
      "give a scenario and what to compare it with: a runner's measurement, --step-time, or its own `measured`";
  const ExplainRequest given = measured_options_of(arguments);
  if (!arguments.has("SCENARIO") && settings_of(arguments).empty()) throw InputError(nothing_to_compare);
  const Scenario scenario = scenario_of(presets, arguments);
  const Measured own = measured_of(scenario.measured, given);
  if (!own.step_s && !own.peak_bytes && !own.reserved_bytes) throw InputError(nothing_to_compare);
  Validation validation = compare_with_figures(scenario, own, runtime);
  if (own.step_s && !validation.is_within(tolerance) && !scenario.job.software.ideal) {
    validation.notes.emplace(
        validation.notes.begin(),
        "`ringsim explain`, with the same scenario and figures, lists what would account for the gap.");
  }
  return validation;
}

/// With the shortcuts in place of a scenario, the only file is the measurement.
Arguments with_measurement_found(Arguments arguments) {
  if (!arguments.has("MEASURED") && arguments.has("SCENARIO") && (arguments.has("--model") || arguments.has("--set")) &&
      lower_case(*arguments.one("SCENARIO")).ends_with(".json") && !is_scenario_with_measured(arguments)) {
    arguments.given["MEASURED"] = arguments.all("SCENARIO");
    arguments.given.erase("SCENARIO");
  }
  return arguments;
}

Validation against_measurement(const Presets& presets, const Arguments& arguments, const Runtime& runtime) {
  const std::string file = *arguments.one("MEASURED");
  const Measurement measurement = read_measurement(file);
  return compare_with_runner(measured_job(presets, scenario_of(presets, arguments), measurement, file, runtime),
                             measurement);
}

void refuse_a_scenario(const Arguments& arguments, const char* suite) {
  for (const char* option : {"SCENARIO", "--model", "--cluster", "--gpus", "--context", "--step-time", "--peak-memory",
                             "--reserved-memory", "--tolerance", "--calibration"}) {
    if (arguments.has(option)) throw InputError(fmt::format("{} runs its own cases; leave out {}", suite, option));
  }
}

Answer validate_oracle(const Arguments& arguments, const Caller& caller) {
  refuse_a_scenario(arguments, "--oracle");
  const auto presets = presets_of(caller);
  const OracleResults results = run_oracle(*presets, oracle_records(*presets, arguments.all("--source")),
                                           settings_of(arguments), runtime_of(caller));
  return caller.answer([&] { return oracle_text(results); }, [&] { return oracle_json(results); },
                       results.misses.empty());
}

Answer validate_calibration(const Arguments& arguments, const Caller& caller) {
  if (arguments.has("--html") || arguments.has("--plot")) throw InputError("--calibrated has no page and no plot");
  const auto presets = presets_of(caller);
  const CalibratedSources results =
      calibrate_on_published(*presets, published_sources(*presets, arguments.all("--source")), settings_of(arguments),
                             calibration_draws, runtime_of(caller));
  return caller.answer([&] { return calibrated_sources_text(results); },
                       [&] { return calibrated_sources_json(results); }, results.beats_the_others());
}

Answer validate_published(const Arguments& arguments, const Caller& caller) {
  if (arguments.has("--oracle")) throw InputError("give --published or --oracle, not both");
  refuse_a_scenario(arguments, "--published");
  if (arguments.has("--calibrated")) return validate_calibration(arguments, caller);
  const auto presets = presets_of(caller);
  const PublishedResults results = run_published(*presets, published_sources(*presets, arguments.all("--source")),
                                                 settings_of(arguments), runtime_of(caller));
  if (const auto file = arguments.one("--html")) write_file(*file, published_html(results));
  if (const auto file = arguments.one("--plot")) write_file(*file, published_plot(results));
  return caller.answer([&] { return published_text(results); }, [&] { return published_json(*presets, results); },
                       results.regressions.empty());
}

Answer validate_scenario(const Arguments& arguments, const Caller& caller) {
  if (arguments.has("--published")) return validate_published(arguments, caller);
  for (const char* option : {"--html", "--plot", "--calibrated"}) {
    if (arguments.has(option)) throw InputError(fmt::format("{} goes with --published", option));
  }
  if (arguments.has("--oracle")) return validate_oracle(arguments, caller);
  if (arguments.has("--source")) throw InputError("--source goes with --published or --oracle");
  const double tolerance = arguments.parsed("--tolerance", parse_tolerance).value_or(default_tolerance);
  const bool has_figures =
      arguments.has("--step-time") || arguments.has("--peak-memory") || arguments.has("--reserved-memory");
  const auto presets = presets_of(caller);
  if (has_figures && arguments.has("MEASURED"))
    throw InputError("give a measurement, or your job's time and memory, not both");
  const Arguments sorted = has_figures ? arguments : with_measurement_found(arguments);
  const Validation comparison = sorted.has("MEASURED")
                                    ? against_measurement(*presets, sorted, runtime_of(caller))
                                    : against_own_job(*presets, sorted, tolerance, runtime_of(caller));
  return caller.answer([&] { return validation_text(comparison, tolerance); },
                       [&] { return validation_json(*presets, comparison, tolerance); },
                       comparison.is_within(tolerance));
}

}  // namespace

Command validate_command() {
  std::vector<Option> options = scenario_options();
  options.push_back({"MEASURED", "a measurement from ringsim.ring or ringsim-ring"});
  add_measured_options(options);
  options.insert(
      options.end(),
      {{"--tolerance", "exit with 1 beyond this error, such as 5% or 0.05 (default 15%)"},
       {"--published", "compare with published runs on real clusters; --set changes them all", Arity::flag},
       {"--calibrated", "with --published: calibrate on three runs of each source, and predict the rest", Arity::flag},
       {"--oracle", "compare memory and collectives with traced steps of the real frameworks", Arity::flag},
       {"--source", "with --published or --oracle: only this source or framework; repeatable", Arity::many},
       {"--html", "with --published: write a page with the tables and a plot"},
       {"--plot", "with --published: write a plot of the errors as SVG"}});
  return {{"validate"},
          "compare a prediction with a measurement, published runs or the frameworks",
          "ringsim validate scenario.yaml measured.json",
          options,
          validate_scenario};
}

}  // namespace ringsim
