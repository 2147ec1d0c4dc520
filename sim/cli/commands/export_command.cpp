#include <fmt/core.h>

#include "sim/cli/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/plan/planner.hpp"
#include "validation/compare/reports.hpp"

namespace ringsim {
namespace {

ExitStatus export_scenario(const Arguments& arguments) {
  const Scenario scenario = scenario_of(arguments);
  const std::string file = *arguments.one("--output");
  if (std::error_code absent; std::filesystem::equivalent(arguments.one("SCENARIO").value_or(""), file, absent)) {
    throw InputError(fmt::format("--output: {} is the scenario; choose another file", file));
  }
  try {
    const Job job = predict_scenario(scenario).job;
    const ExportedJob exported = exported_job(job);
    write_file(file, format_job_file(exported.layers, exported.kernels));
    fmt::print("{}", arguments.wants_json() ? export_json(job, exported, file) : export_text(job, exported, file));
    return ExitStatus::done;
  } catch (const KeyError& error) {
    throw scenario.locate(error);
  }
}

}  // namespace

Command export_command() {
  std::vector<Option> options = scenario_options();
  options.push_back({"-o,--output", "the job file to write", Arity::one, true});
  return {{"export"},
          "write the job that ringsim-bench and ringsim-ring run",
          "ringsim export --model llama-3.1-8b --gpus 8 --context 128K --set layout.ring=8 -o job.json",
          options,
          export_scenario};
}

}  // namespace ringsim
