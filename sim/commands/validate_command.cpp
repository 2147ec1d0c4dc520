#include <fmt/core.h>

#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "validation/compare/oracle_report.hpp"
#include "validation/compare/published_calibration.hpp"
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

Validation against_own_job(const Presets& presets, const Arguments& arguments, const Runtime& runtime) {
  if (arguments.has("MEASURED")) throw InputError("give a measurement, or your job's time and memory, not both");
  const Measured own{figure_option(arguments, "--step-time", parse_seconds),
                     figure_option(arguments, "--peak-memory", parse_bytes),
                     figure_option(arguments, "--reserved-memory", parse_bytes)};
  return compare_with_figures(scenario_of(presets, arguments), own, runtime);
}

Validation against_measurement(const Presets& presets, Arguments arguments, const Runtime& runtime) {
  // With the shortcuts in place of a scenario, the only file is the measurement.
  if (!arguments.has("MEASURED") && arguments.has("SCENARIO") && (arguments.has("--model") || arguments.has("--set")) &&
      lower_case(*arguments.one("SCENARIO")).ends_with(".json")) {
    arguments.given["MEASURED"] = arguments.all("SCENARIO");
    arguments.given.erase("SCENARIO");
  }
  if (!arguments.has("MEASURED")) {
    throw InputError("give a scenario and what to compare it with: a runner's measurement, or --step-time");
  }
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
  const double tolerance = figure_option(arguments, "--tolerance", parse_tolerance, true).value_or(default_tolerance);
  const bool has_figures =
      arguments.has("--step-time") || arguments.has("--peak-memory") || arguments.has("--reserved-memory");
  const auto presets = presets_of(caller);
  const Validation comparison = has_figures ? against_own_job(*presets, arguments, runtime_of(caller))
                                            : against_measurement(*presets, arguments, runtime_of(caller));
  return caller.answer([&] { return validation_text(comparison, tolerance); },
                       [&] { return validation_json(*presets, comparison, tolerance); },
                       comparison.is_within(tolerance));
}

}  // namespace

Command validate_command() {
  std::vector<Option> options = scenario_options();
  options.insert(
      options.end(),
      {{"MEASURED", "a measurement from ringsim.ring or ringsim-ring"},
       {"--step-time", "of your own job, such as 12.4s"},
       {"--peak-memory", "of your own job's tensors (torch.cuda.max_memory_allocated), such as 61GiB"},
       {"--reserved-memory", "with its allocator's cache (torch.cuda.max_memory_reserved), as torchtitan logs"},
       {"--tolerance", "exit with 1 beyond this error, such as 5% or 0.05 (default 15%)"},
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
