#include "ringsim/ringsim.hpp"
#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

Answer run_scenario(const Arguments& arguments, const Caller& caller) {
  const LoadedScenario scenario =
      load_sparing_inputs(arguments, [&] { return caller.workspace.load(source_of(arguments)); });
  const PredictionResult step = caller.workspace.predict(scenario,
                                                         {.exact = arguments.has("--exact"),
                                                          .budget = budget_terms_of(arguments),
                                                          .html = arguments.has("--html"),
                                                          .trace = arguments.has("--trace")},
                                                         caller.control);
  write_output(arguments, "--trace", [&] { return step.trace(); });
  write_output(arguments, "--html", [&] { return step.html(arguments.command_line); });
  return caller.answer_with(step, step.fits());
}

}  // namespace

Command run_command() {
  std::vector<Option> options = search_options();
  options.push_back({"--exact", "simulate every rank, layer and flow in SimGrid; slow", Arity::flag});
  add_budget_options(options);
  options.push_back(html_option());
  options.push_back({"--trace", "write the step's timeline to this file, for ui.perfetto.dev"});
  return {{"run"},
          "predict one step: its time, its memory and what limits it",
          "ringsim run --model llama-3.1-70b --gpus 64 --context 128K",
          options,
          run_scenario};
}

}  // namespace ringsim
