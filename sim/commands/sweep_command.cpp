#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/commands/options/sweep_outputs.hpp"

namespace ringsim {
namespace {

Answer sweep_scenario(const Arguments& arguments, const Caller& caller) {
  const ScenarioSource source = source_of(arguments);
  const std::vector<SweepAxis> axes = parse_axes(arguments.all("--vary"));
  const int workers = arguments.parsed("--jobs", parse_workers).value_or(default_workers());
  SweepRequest request{
      .shard = arguments.parsed("--shard", parse_shard).value_or(Shard{}),
      .on_resume = [&](const Progress& resumed,
                       const std::filesystem::path& journal) { caller.on_note(describe_resumption(resumed, journal)); },
      .run_tasks = [&](const SweepTasks& tasks) { caller.run_tasks(tasks, workers); },
      .budget = budget_terms_of(arguments),
      .gpu_hour_prices = repeated_prices_of(arguments)};
  if (const auto outputs = checked_outputs(arguments); !outputs.empty()) request.journal_beside = outputs.front();
  const SweepResult sweep =
      load_sparing_inputs(arguments, [&] { return caller.workspace.sweep(source, axes, request, caller.control); });
  Answer answer = deliver_sweep(sweep, arguments, caller);
  if (std::error_code absent; sweep.journal() && answer.status == ExitStatus::done)
    std::filesystem::remove(*sweep.journal(), absent);
  return answer;
}

}  // namespace

Command sweep_command() {
  std::vector<Option> options = search_options();
  options.push_back({"--vary", "KEY=a,b,c with a dotted key; repeat it for every combination", Arity::many, true});
  add_priced_budget_options(options, "value of --vary cluster");
  for (const Option& option : sweep_output_options()) options.push_back(option);
  options.push_back({"--shard", "do one share of the points, such as 3/16; numbered from 1"});
  options.push_back({"-j,--jobs", "worker processes (default: one for each core)"});
  return {{"sweep"},
          "predict every combination of some values; with a file to write, it resumes after a kill",
          "ringsim sweep --model llama-3.1-8b --vary gpus=8,16,32 --vary context=32K,128K --csv sweep.csv",
          options,
          sweep_scenario};
}

}  // namespace ringsim
