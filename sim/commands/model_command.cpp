#include "sim/commands/options/resolved_options.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/model_report.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

Answer describe_model(Arguments arguments, const Caller& caller) {
  arguments.given["--model"] = arguments.all("NAME_OR_FILE");
  std::vector<Setting> settings = settings_of(arguments);
  settings.front().origin.clear();  // the user typed no --model
  const auto presets = presets_of(caller);
  const ModelAtContext found = model_from_settings(*presets, settings);
  const auto json = [&] {
    Json report = model_report_json(found.model, found.context);
    report["model"] = json_of(write_model(*presets, found.model));
    return json_document(report);
  };
  return caller.answer([&] { return model_report_text(found.model, found.context); }, json);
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
