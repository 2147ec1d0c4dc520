#include "sim/commands/options/scenario_options.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {

std::vector<Option> scenario_options() {
  return {{"SCENARIO", "a scenario file in YAML or JSON"},
          {"--set", "KEY=VALUE with a dotted key, such as layout.ring=8; repeatable", Arity::many},
          {"--model", "a preset or its hub id, a file, or a Hugging Face config.json or its folder"},
          {"--cluster", "a preset, a GPU's name or a file (default dgx-h100)"},
          {"--gpus", "GPUs that the job uses"},
          {"--context", "tokens in a sequence, such as 128K or 1M"},
          {"--batch", "sequences a step"},
          {"--batch-tokens", "tokens a step, such as 16M, in place of --batch"},
          {"--kind", "train (the default), attention, prefill or decode"},
          {"--precision", "of the linear layers: bf16 (the default), fp16, fp8, mxfp8 or fp4"},
          {"--calibration", "a file from `calibrate runs`"}};
}

std::vector<Option> search_options() {
  std::vector<Option> options = scenario_options();
  options.push_back(
      {"--search", "choose the layout, sharding and recomputation anew, whatever the file says", Arity::flag});
  return options;
}

std::vector<Setting> settings_of(const Arguments& arguments, bool with_gpus) {
  std::vector<Setting> settings;
  const auto add_shortcut = [&](const std::string& option, const std::string& key) {
    if (const auto value = arguments.one(option)) {
      settings.push_back(named_setting(key, *value, fmt::format("{} {:.200}", option, *value)));
    }
  };
  add_shortcut("--model", "model");
  add_shortcut("--cluster", "cluster");
  if (with_gpus) add_shortcut("--gpus", "gpus");
  add_shortcut("--context", "workload.context");
  add_shortcut("--batch", "workload.batch");
  add_shortcut("--batch-tokens", "workload.batch_tokens");
  add_shortcut("--kind", "workload.kind");
  add_shortcut("--precision", "workload.precision");
  add_shortcut("--calibration", "calibration");
  if (arguments.has("--search")) settings.push_back({"search", "true", "--search"});
  for (const std::string& text : arguments.all("--set")) {
    const std::string origin = fmt::format("--set {:.200}", text);
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) throw InputError(origin + ": expected KEY=VALUE, such as layout.ring=8");
    settings.push_back({text.substr(0, equals), text.substr(equals + 1), origin});
  }
  return settings;
}

ScenarioSource source_named(const Arguments& arguments, const std::string& name,
                            const std::vector<Setting>& overrides) {
  if (arguments.scenarios.contains(name)) return {.text = arguments.scenarios.at(name), .overrides = overrides};
  return {.file = name, .overrides = overrides};
}

ScenarioSource source_of(const Arguments& arguments, bool with_gpus) {
  const std::vector<Setting> overrides = settings_of(arguments, with_gpus);
  const std::optional<std::string> name = arguments.one("SCENARIO");
  return name ? source_named(arguments, *name, overrides) : ScenarioSource{.overrides = overrides};
}

std::vector<std::pair<std::string, Arguments>> arguments_by_plan(const Arguments& arguments) {
  std::vector<std::pair<std::string, Arguments>> cases{{"", arguments}};
  for (const char* option : {"--model", "--cluster"}) {
    const std::vector<std::string> values = arguments.all(option);
    if (values.size() < 2) continue;
    if (values.size() * cases.size() > max_plan_cases)
      throw InputError(
          fmt::format("a plan sets at most {} models x clusters side by side; use sweep for more", max_plan_cases));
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
  return cases;
}

}  // namespace ringsim
