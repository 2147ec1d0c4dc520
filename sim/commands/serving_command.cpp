#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

#include "ringsim/ringsim.hpp"
#include "sim/commands/options/budget_options.hpp"
#include "sim/commands/options/number_options.hpp"
#include "sim/commands/options/outputs.hpp"
#include "sim/commands/options/scenario_options.hpp"

namespace ringsim {
namespace {

struct TrafficOption {
  const char* name;
  const char* key;
  const char* help;
};

constexpr std::array<TrafficOption, 6> traffic_options{
    {{"--prompt-tokens", "traffic.prompt", "of each request, such as 128K, or a file of lengths"},
     {"--output-tokens", "traffic.output", "that each request generates, such as 1K, or a file of lengths"},
     {"--concurrency", "traffic.concurrency", "clients, each of which sends a request when its last one ends"},
     {"--rate", "traffic.rate", "requests that arrive at random, such as 2/s, in place of --concurrency"},
     {"--requests", "traffic.requests", "how many to simulate (default: ten for each client, or enough to settle)"},
     {"--seed", "traffic.seed", "of the arrivals and the lengths (default 1)"}}};

ScenarioSource service_source_of(const Arguments& arguments) {
  std::vector<Setting> shortcuts;
  for (const TrafficOption& option : traffic_options) {
    if (const auto value = arguments.one(option.name))
      shortcuts.push_back(named_setting(option.key, *value, fmt::format("{} {:.200}", option.name, *value)));
  }
  ScenarioSource source = source_of(arguments);
  source.overrides.insert(source.overrides.begin(), shortcuts.begin(), shortcuts.end());
  return source;
}

double parse_latency_target(const std::string& text) {
  const double seconds = parse_duration(text);
  if (seconds <= 0) throw InputError("expected a time above 0, such as 2s or 50ms");
  return seconds;
}

std::string parse_percentile(const std::string& text) {
  for (const char* figure : {"mean", "p50", "p90", "p99"}) {
    if (text == figure || "p" + text == figure) return figure;
  }
  throw InputError("expected 50, 90, 99 or mean");
}

void check_service_options(const Arguments& arguments) {
  if (arguments.has("--concurrency") && arguments.has("--rate"))
    throw InputError("give --concurrency or --rate, not both");
  if (arguments.has("--percentile") && !arguments.has("--max-ttft") && !arguments.has("--max-tpot"))
    throw InputError("--percentile needs --max-ttft or --max-tpot");
  // The scenario's key is `output` too, and a file named 1K would leave its length as it was.
  const std::string file = arguments.one("--output").value_or("");
  if (!file.empty() && std::isdigit(static_cast<unsigned char>(file.front())) != 0 &&
      std::strspn(file.c_str(), "0123456789._kKM") == file.size()) {
    throw InputError(fmt::format("--output {0:.200}: this names a file to write; use --output-tokens {0:.200}", file));
  }
}

Answer serve_scenario(const Arguments& arguments, const Caller& caller) {
  check_service_options(arguments);
  ServingRequest request{.max_ttft_s = arguments.parsed("--max-ttft", parse_latency_target).value_or(HUGE_VAL),
                         .max_tpot_s = arguments.parsed("--max-tpot", parse_latency_target).value_or(HUGE_VAL),
                         .curve = arguments.has("--curve") || arguments.has("--csv") || arguments.has("--html")};
  request.figure = arguments.parsed("--percentile", parse_percentile).value_or(request.figure);
  std::vector<PlanCase> cases;
  for (const auto& [name, given] : arguments_by_plan(arguments)) {
    const ScenarioSource source = service_source_of(given);
    cases.push_back(
        {name, load_sparing_inputs(arguments, [&] { return caller.workspace.load(source); }), price_of(given)});
  }
  const ServingResult result = caller.workspace.serve(cases, request, caller.control);
  write_output(arguments, "--html", [&] { return result.html(arguments.command_line); });
  write_output(arguments, "--csv", [&] { return result.csv(); });
  if (result.deployment()) {
    write_output(arguments, "--output", [&] { return *result.scenario_yaml(); });
  } else if (arguments.has("--output") && caller.on_note) {
    caller.on_note("Nothing fits, so no scenario is written.");
  }
  return caller.answer_with(result, result.succeeds());
}

}  // namespace

Command serving_command() {
  std::vector<Option> options = search_options();
  std::erase_if(options, [](const Option& option) {
    return option.name == "--context" || option.name == "--kind" || option.name.starts_with("--batch");
  });
  std::ranges::find(options, "--gpus", &Option::name)->help = "of the whole service; without it, find the fewest";
  std::ranges::find(options, "--search", &Option::name)->help = "choose the layout anew, whatever the file says";
  Option& cluster = *std::ranges::find(options, "--cluster", &Option::name);
  cluster.help += "; repeat it to find the cheapest";
  cluster.arity = Arity::many;
  for (const TrafficOption& option : traffic_options) options.push_back({option.name, option.help});
  options.insert(options.end(),
                 {{"--max-ttft", "the longest time to the first token that will do, such as 2s"},
                  {"--max-tpot", "the longest time for each further token, such as 50ms"},
                  {"--percentile", "of the requests, which those two bound: 50, 90 (the default), 99 or mean"},
                  {"--gpu-hour-price", "in any currency, such as 2.5; repeat it for each --cluster", Arity::many},
                  {"--curve", "also run a given deployment at other loads, as a search does", Arity::flag},
                  {"--csv", "write a line for each load of the curves to this file"},
                  html_option(),
                  {"-o,--output", "write the deployment and its load to this file, as a scenario"}});
  return {{"serving"},
          "predict a service's latencies under load, or find the GPUs and layout that keep them",
          "ringsim serving --model llama-3.1-70b --prompt-tokens 32K --output-tokens 1K --rate 2/s --max-ttft 5s "
          "--max-tpot 50ms",
          options,
          serve_scenario};
}

}  // namespace ringsim
