#include <fmt/core.h>

#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/plan/planner.hpp"
#include "validation/compare/reports.hpp"

namespace ringsim {
namespace {

Answer export_scenario(const Arguments& arguments, const Caller& caller) {
  const auto presets = presets_of(caller);
  const Scenario scenario = scenario_of(*presets, arguments);
  const std::string file = *arguments.one("--output");
  if (is_same_file(arguments.one("SCENARIO").value_or(""), file)) {
    throw InputError(fmt::format("--output: {} is the scenario; choose another file", file));
  }
  const Job job = scenario.locating_errors([&] { return predict_scenario(scenario, {}, runtime_of(caller)).job; });
  const ExportedJob exported = scenario.locating_errors([&] { return exported_job(job); });
  write_output(arguments, "--output", [&] { return format_job_file(exported.layers, exported.kernels); });
  return caller.answer([&] { return export_text(job, exported, file); },
                       [&] { return export_json(*presets, job, exported, file); });
}

}  // namespace

Command export_command() {
  std::vector<Option> options = scenario_options();
  options.push_back({"-o,--output", "the job file to write", Arity::one, true});
  return {{"export"},
          "write the job that the runner and the kernel timer run",
          "ringsim export --model llama-3.1-8b --gpus 8 --context 128K --set layout.ring=8 -o job.json",
          options,
          export_scenario};
}

}  // namespace ringsim
