#include <algorithm>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

Answer plan_scenario(const Arguments& arguments, const Caller& caller) {
  std::vector<PlanCase> cases;
  for (const auto& [name, given] : arguments_by_plan(arguments)) {
    const ScenarioSource source = source_of(given, false);
    cases.push_back({name, load_sparing_inputs(arguments, [&] { return caller.workspace.load(source); }),
                     budget_terms_of(given).gpu_hour_price});
  }
  const PlanResult plan =
      caller.workspace.plan(cases,
                            {.gpu_counts = arguments.parsed("--gpus", parse_gpu_counts).value_or(std::vector<int>{}),
                             .max_step_s = arguments.parsed("--max-step-time", parse_duration).value_or(HUGE_VAL),
                             .budget = budget_terms_of(arguments),
                             .html = arguments.has("--html"),
                             .stages = stages_of(arguments),
                             .max_days = max_days_of(arguments),
                             .max_cost = max_cost_of(arguments),
                             .brief_page = caller.wants_brief_pages},
                            caller.control);
  write_output(arguments, "--html", [&] { return plan.html(arguments.command_line); });
  write_output(arguments, "--csv", [&] { return plan.csv(); });
  return caller.answer_with(plan, plan.succeeds());
}

}  // namespace

Command plan_command() {
  std::vector<Option> options = search_options();
  std::ranges::find(options, "--gpus", &Option::name)->help = "GPU counts, such as 8,64,512";
  std::ranges::find(options, "--context", &Option::name)->help =
      "plan for this many tokens instead of the most that fit; without --gpus, find the fewest GPUs";
  options.push_back({"--max-step-time", "the longest step, or inference latency, that will do, such as 60s"});
  options.insert(options.end(), {{"--max-days", "with --tokens: only plans that finish in this many days, such as 30"},
                                 {"--max-cost", "with prices: only plans that cost no more, such as 250000 or 1.5M"},
                                 {"--stage", "CONTEXT:TOKENS, such as 128K:200B; repeat it for a run of several stages",
                                  Arity::many}});
  add_budget_options(options);
  std::ranges::find(options, "--gpu-hour-price", &Option::name)->arity = Arity::many;
  for (const char* name : {"--model", "--cluster"}) {
    Option& option = *std::ranges::find(options, name, &Option::name);
    option.help += "; repeat it to set several side by side";
    option.arity = Arity::many;
  }
  options.push_back({"--csv", "write a line for each GPU count to this file"});
  options.push_back(html_option());
  return {{"plan"},
          "find the longest context for each GPU count, or the cheapest and fastest plan for a budget",
          "ringsim plan --model llama-3.1-70b --gpus 32,64,128",
          options,
          plan_scenario};
}

}  // namespace ringsim
