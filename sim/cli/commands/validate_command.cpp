#include <fmt/core.h>

#include "sim/cli/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/planner.hpp"
#include "validation/compare/published_report.hpp"
#include "validation/compare/reports.hpp"

namespace ringsim {
namespace {

constexpr double default_tolerance = 0.15;

std::optional<double> figure_option(const Arguments& arguments, const std::string& option,
                                    double (*parse)(std::string_view), bool may_be_zero = false) {
  if (!arguments.has(option)) return std::nullopt;
  try {
    const double value = parse(*arguments.one(option));
    if (value == 0 && !may_be_zero) throw InputError("must be above 0");
    return value;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", option, error.what()));
  }
}

Prediction located_prediction(const Scenario& scenario) {
  try {
    return predict_scenario(scenario);
  } catch (const KeyError& error) {
    throw scenario.locate(error);
  }
}

Validation against_own_job(const Arguments& arguments) {
  if (arguments.has("MEASURED")) throw InputError("give a measurement, or --step-time and --peak-memory, not both");
  const std::optional<double> step_s = figure_option(arguments, "--step-time", parse_seconds);
  const std::optional<double> peak_bytes = figure_option(arguments, "--peak-memory", parse_bytes);
  const Scenario scenario = scenario_of(arguments);
  Validation comparison = compare_with_figures(located_prediction(scenario), step_s, peak_bytes);
  if (!scenario.pinned.layout) {
    comparison.notes.emplace(comparison.notes.begin(),
                             "The scenario gives no layout, so ringsim chose one. Give your job's.");
  }
  return comparison;
}

Validation against_measurement(Arguments arguments) {
  // With the shortcuts in place of a scenario, the only file is the measurement.
  if (!arguments.has("MEASURED") && arguments.has("SCENARIO") && (arguments.has("--model") || arguments.has("--set")) &&
      lower_case(*arguments.one("SCENARIO")).ends_with(".json")) {
    arguments.given["MEASURED"] = arguments.all("SCENARIO");
    arguments.given.erase("SCENARIO");
  }
  if (!arguments.has("MEASURED")) {
    throw InputError("give a scenario and what to compare it with: a measurement from ringsim-ring, or --step-time");
  }
  const std::string file = *arguments.one("MEASURED");
  const Measurement measurement = read_measurement(file);
  const Job job = located_prediction(scenario_of(arguments)).job;
  if (const auto mismatch = mismatch_of(job, measurement)) throw InputError(fmt::format("{}: {}", file, *mismatch));
  return compare_with_runner(job, measurement);
}

ExitStatus validate_published(const Arguments& arguments) {
  for (const char* option :
       {"SCENARIO", "--model", "--cluster", "--gpus", "--context", "--step-time", "--peak-memory", "--tolerance"}) {
    if (arguments.has(option)) throw InputError(fmt::format("--published runs its own cases; leave out {}", option));
  }
  const PublishedResults results = run_published(published_sources(arguments.all("--source")), settings_of(arguments));
  if (const auto file = arguments.one("--html")) write_file(*file, published_html(results));
  if (const auto file = arguments.one("--plot")) write_file(*file, published_plot(results));
  fmt::print("{}", (arguments.wants_json() ? published_json : published_text)(results));
  return results.regressions.empty() ? ExitStatus::done : ExitStatus::negative_answer;
}

ExitStatus validate_scenario(const Arguments& arguments) {
  if (arguments.has("--published")) return validate_published(arguments);
  for (const char* option : {"--source", "--html", "--plot"}) {
    if (arguments.has(option)) throw InputError(fmt::format("{} goes with --published", option));
  }
  const double tolerance = figure_option(arguments, "--tolerance", parse_tolerance, true).value_or(default_tolerance);
  const bool has_figures = arguments.has("--step-time") || arguments.has("--peak-memory");
  const Validation comparison = has_figures ? against_own_job(arguments) : against_measurement(arguments);
  fmt::print("{}", (arguments.wants_json() ? validation_json : validation_text)(comparison, tolerance));
  return comparison.is_within(tolerance) ? ExitStatus::done : ExitStatus::negative_answer;
}

}  // namespace

Command validate_command() {
  std::vector<Option> options = scenario_options();
  options.insert(options.end(),
                 {{"MEASURED", "a measurement from ringsim-ring"},
                  {"--step-time", "of your own job, such as 12.4s"},
                  {"--peak-memory", "of your own job's tensors (torch.cuda.max_memory_allocated), such as 61GiB"},
                  {"--tolerance", "exit with 1 beyond this error, such as 5% or 0.05 (default 15%)"},
                  {"--published", "compare with published runs on real clusters; --set changes them all", Arity::flag},
                  {"--source", "with --published: only this source; repeatable", Arity::many},
                  {"--html", "with --published: write a page with the tables and a plot"},
                  {"--plot", "with --published: write a plot of the errors as SVG"}});
  return {{"validate"},
          "compare a prediction with a measurement, or with published runs",
          "ringsim validate scenario.yaml measured.json",
          options,
          validate_scenario};
}

}  // namespace ringsim
