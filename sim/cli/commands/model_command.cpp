#include <fmt/core.h>

#include "sim/cli/resolved_options.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/model_report.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

ExitStatus describe_model(Arguments arguments) {
  arguments.given["--model"] = arguments.all("NAME_OR_FILE");
  std::vector<Setting> settings = settings_of(arguments);
  settings.front().origin.clear();  // the user typed no --model
  const Presets presets = installed_presets();
  const auto [model, context] = model_from_settings(presets, settings);
  if (arguments.wants_json()) {
    Json json = model_report_json(model, context);
    json["model"] = json_of(write_model(presets, model));
    fmt::print("{}", json_document(json));
  } else {
    fmt::print("{}", model_report_text(model, context));
  }
  return ExitStatus::done;
}

}  // namespace

Command model_command() {
  return {{"model"},
          "count a model's parameters, FLOPs and KV bytes",
          "ringsim model gemma-3-27b --context 128K",
          {{"NAME_OR_FILE", "a preset, a model file, or a Hugging Face config.json or its folder", Arity::one, true},
           {"--context", "also count one sequence of this many tokens, such as 128K"},
           {"--set", "model.KEY=VALUE, such as model.layers=12; repeatable", Arity::many}},
          describe_model};
}

}  // namespace ringsim
