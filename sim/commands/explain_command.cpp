#include <algorithm>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/measured_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

/// The first file that is no trace is the scenario, wherever it stands.
Arguments with_files_sorted(Arguments arguments) {
  std::vector<std::string> files = arguments.all("SCENARIO");
  std::ranges::copy(arguments.all("TRACE"), std::back_inserter(files));
  arguments.given.erase("SCENARIO");
  const auto scenario = std::ranges::find_if(
      files, [&](const std::string& file) { return arguments.scenarios.contains(file) || !is_profiler_trace(file); });
  if (scenario != files.end()) {
    arguments.given["SCENARIO"] = {*scenario};
    files.erase(scenario);
  }
  arguments.given["TRACE"] = files;
  return arguments;
}

Answer explain_job(const Arguments& typed, const Caller& caller) {
  const Arguments arguments = with_files_sorted(typed);
  ExplainRequest request = measured_options_of(arguments);
  std::ranges::copy(arguments.all("TRACE"), std::back_inserter(request.traces));
  checked_outputs(arguments, request.traces);
  const ScenarioSource source = source_of(arguments);
  std::optional<LoadedScenario> scenario;
  if (arguments.has("SCENARIO") || !source.overrides.empty())
    scenario = load_sparing_inputs(arguments, [&] { return caller.workspace.load(source); });
  const ExplanationResult result = caller.workspace.explain(scenario, request, caller.control);
  write_output(arguments, "--html", [&] { return result.html(arguments.command_line); });
  return caller.answer_with(result, result.succeeds());
}

}  // namespace

Command explain_command() {
  std::vector<Option> options = scenario_options();
  options.front().help = "the job's scenario; may be left out";
  options.push_back({"TRACE", "PyTorch profiler traces, plain or gzipped, or a folder of them", Arity::many});
  add_measured_options(options);
  options.push_back({"--steps", "the scenario's steps in each marked step of a trace, or in one without marks"});
  options.push_back(html_option());
  return {{"explain"},
          "say where a real job's time went, and what would make it faster",
          "ringsim explain job.yaml rank0.json.gz rank1.json.gz --html why.html",
          options,
          explain_job};
}

}  // namespace ringsim
