#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "sim/cli/budget_options.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/plan_report.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_gpu_counts = 256;
constexpr std::size_t max_plans = 8;  // as many as a page has colours for

std::vector<int> parse_gpu_counts(const std::string& list) {
  std::vector<int> counts;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.starts_with('0') && item.size() == 3)
      throw InputError("commas separate counts here; write 1024, not 1,024");
    const std::int64_t gpus = parse_count(item);
    if (gpus < 1 || gpus > max_gpus)
      throw InputError(fmt::format("a count must be from 1 to {}", format_count(max_gpus)));
    if (counts.size() == max_gpu_counts) throw InputError(fmt::format("give at most {} counts", max_gpu_counts));
    if (std::ranges::count(counts, gpus) == 0) counts.push_back(gpus);
  }
  return counts;
}

PlanRequest plan_request(const Arguments& arguments, const Scenario& scenario) {
  const auto is_option = [&](const char* key) {
    return scenario.origins.contains(key) && scenario.origins.at(key).starts_with("--");
  };
  PlanRequest request;
  // A file's context is the one that `run` uses; a plan keeps only one that is asked of it.
  if (is_option("workload.context") || !scenario.job.workload.documents.empty()) {
    request.context = scenario.job.workload.context;
  }
  if (const auto counts = arguments.parsed("--gpus", parse_gpu_counts)) {
    request.gpu_counts = *counts;
  } else if (scenario.job.gpus > 0 && (is_option("gpus") || !is_option("workload.context"))) {
    request.gpu_counts = {scenario.job.gpus};
  }
  if (request.gpu_counts.empty() && (!request.context || arguments.has("--gpus"))) {
    throw InputError("give the GPU counts to plan for, as in --gpus 8,64,512, or only a --context to find the fewest");
  }
  request.max_step_s = arguments.parsed("--max-step-time", parse_seconds).value_or(HUGE_VAL);
  if (request.max_step_s == 0) throw InputError("--max-step-time must be above 0");
  request.budget = budget_terms_of(arguments);
  return request;
}

Plan located_plan(const Arguments& arguments) {
  const Scenario scenario = scenario_of(arguments, false);
  try {
    return make_plan(scenario, plan_request(arguments, scenario));
  } catch (const KeyError& error) {
    throw scenario.locate(error);
  }
}

/// A plan for each --model on each --cluster, named by what was typed for whichever is repeated.
std::vector<NamedPlan> plans_of(const Arguments& arguments) {
  std::vector<std::pair<std::string, Arguments>> cases{{"", arguments}};
  for (const char* option : {"--model", "--cluster"}) {
    const std::vector<std::string> values = arguments.all(option);
    if (values.size() < 2) continue;
    if (values.size() * cases.size() > max_plans)
      throw InputError(
          fmt::format("a plan sets at most {} models x clusters side by side; use sweep for more", max_plans));
    for (const auto& [name, given] : std::exchange(cases, {})) {
      for (const std::string& value : values) {
        if (std::ranges::count(values, value) > 1)
          throw InputError(fmt::format("{} {:.200} is given twice", option, value));
        cases.emplace_back(name.empty() ? value : fmt::format("{} on {}", name, value), given).second.given[option] = {
            value};
      }
    }
  }
  const std::vector<std::string> clusters = arguments.all("--cluster");
  const std::vector<std::string> prices = arguments.all("--gpu-hour-price");
  if (prices.size() > 1 && prices.size() != clusters.size())
    throw InputError("give --gpu-hour-price once, or once for each --cluster in the same order");
  for (auto& [name, given] : cases) {
    if (prices.size() > 1)
      given.given["--gpu-hour-price"] = {
          prices[std::ranges::find(clusters, *given.one("--cluster")) - clusters.begin()]};
  }
  std::vector<NamedPlan> plans;
  plans.reserve(cases.size());
  for (const auto& [name, given] : cases) plans.push_back({name, located_plan(given)});
  return plans;
}

ExitStatus plan_scenario(const Arguments& arguments) {
  checked_outputs(arguments);
  const std::vector<NamedPlan> plans = plans_of(arguments);
  if (const auto file = arguments.one("--html")) write_file(*file, plan_page(plans, arguments.command_line));
  fmt::print("{}", arguments.wants_json() ? json_document(plans_json(plans)) : plans_text(plans));
  return ranked_plans(plans).front()->plan.fewest_gpus() ? ExitStatus::done : ExitStatus::negative_answer;
}

}  // namespace

Command plan_command() {
  std::vector<Option> options = scenario_options();
  std::ranges::find(options, "--gpus", &Option::name)->help = "GPU counts, such as 8,64,512";
  std::ranges::find(options, "--context", &Option::name)->help =
      "plan for this many tokens instead of the most that fit; without --gpus, find the fewest GPUs";
  options.push_back({"--max-step-time", "the longest step, or inference latency, that will do, such as 60s"});
  add_budget_options(options);
  std::ranges::find(options, "--gpu-hour-price", &Option::name)->arity = Arity::many;
  for (const char* name : {"--model", "--cluster"}) {
    Option& option = *std::ranges::find(options, name, &Option::name);
    option.help += "; repeat it to set several side by side";
    option.arity = Arity::many;
  }
  options.push_back(html_option());
  return {{"plan"},
          "find the longest context for each GPU count, and its fastest layout",
          "ringsim plan --model llama-3.1-70b --gpus 32,64,128 --max-step-time 60s",
          options,
          plan_scenario};
}

}  // namespace ringsim
