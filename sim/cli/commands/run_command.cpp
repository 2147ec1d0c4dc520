#include <fmt/core.h>

#include "sim/cli/budget_options.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/plan/planner.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/trace/trace.hpp"

namespace ringsim {
namespace {

ExitStatus run_scenario(const Arguments& arguments) {
  checked_outputs(arguments);
  const Scenario scenario = scenario_of(arguments);
  const BudgetTerms terms = budget_terms_of(arguments);
  try {
    Prediction prediction = predict_scenario(scenario, {.exact = arguments.has("--exact"), .gains = true});
    prediction.budget = budget_of(prediction, terms);
    if (const auto file = arguments.one("--trace")) write_file(*file, trace_json(predicted_tracks(prediction)));
    if (const auto file = arguments.one("--html")) write_file(*file, run_page(prediction, arguments.command_line));
    fmt::print("{}", arguments.wants_json() ? json_document(run_json(prediction)) : run_text(prediction));
    return prediction.fits ? ExitStatus::done : ExitStatus::negative_answer;
  } catch (const KeyError& error) {
    throw scenario.locate(error);
  }
}

}  // namespace

Command run_command() {
  std::vector<Option> options = scenario_options();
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
