#include <fmt/core.h>

#include <algorithm>

#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/predict/step_timeline.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/trace/trace.hpp"
#include "validation/compare/comparison.hpp"

namespace ringsim {
namespace {

/// Of the one layer that the runner ran for the scenario.
std::vector<RankTracks> predicted_beside(const Arguments& arguments, const Measurement& measurement,
                                         const Caller& caller) {
  const auto presets = presets_of(caller);
  const Scenario scenario = load_sparing_inputs(arguments, [&] { return scenario_of(*presets, arguments); });
  const Job job = measured_job(*presets, scenario, measurement, *arguments.one("MEASURED"), runtime_of(caller));
  const Prediction prediction = scenario.locating_errors([&] { return predict_as_run(job, measurement); });
  return predicted_tracks(prediction, trace_timeline(prediction, {}));
}

Answer trace_measurement(const Arguments& arguments, const Caller& caller) {
  checked_outputs(arguments);
  const std::string input = *arguments.one("MEASURED");
  const std::string output = *arguments.one("--output");
  const Measurement measurement = read_measurement(input);
  std::vector<RankTracks> ranks = measured_tracks(measurement);
  if (ranks.empty()) throw InputError(fmt::format("{}: no rank has spans, so there is nothing to trace", input));
  if (arguments.has("SCENARIO") || !settings_of(arguments).empty())
    std::ranges::move(predicted_beside(arguments, measurement, caller), std::back_inserter(ranks));
  write_file(output, trace_json(ranks));
  const Json result{{"format_version", result_format_version}, {"file", output}, {"ranks", ranks.size()}};
  return caller.answer([&] { return fmt::format("Wrote {}. Open it at ui.perfetto.dev\n", output); },
                       [&] { return json_document(result); });
}

}  // namespace

Command trace_command() {
  std::vector<Option> options = scenario_options();
  options.front().help = "the scenario that was exported, to add its prediction";
  options.insert(options.begin(), {"MEASURED", "a measurement from ringsim.ring or ringsim-ring", Arity::one, true});
  options.push_back({"-o,--output", "the trace", Arity::one, true});
  return {{"trace"},
          "write a measured run's timeline for Perfetto, alone or beside its prediction",
          "ringsim trace measured.json scenario.yaml -o trace.json",
          options,
          trace_measurement};
}

}  // namespace ringsim
