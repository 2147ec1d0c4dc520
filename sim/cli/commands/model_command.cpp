#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "sim/cli/command.hpp"
#include "sim/cli/scenario_options.hpp"
#include "sim/report/model_report.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

ExitStatus describe_model(Arguments arguments) {
  arguments.given["--model"] = arguments.all("NAME_OR_FILE");
  std::vector<Setting> settings = settings_of(arguments);
  settings.front().origin.clear();  // the user typed no --model
  Node document = Node::mapping();
  for (const Setting& setting : settings) {
    if (setting.key != "model" && !setting.key.starts_with("model.") && setting.key != "workload.context") {
      throw InputError(setting.origin + ": this command takes only a model's keys, as in model.layers=12");
    }
    apply_setting(document, setting);
  }

  const Model model = read_model(document.at("model"));
  if (!model.quantization.unread.empty()) {
    throw InputError(model.quantization.unread + "; --set model.quantization=null counts the model in 16 bits");
  }
  std::optional<std::int64_t> context;
  if (const Node* workload = document.find("workload")) {
    context = as::count(1, max_context).read(workload->at("context"));
  }
  if (arguments.wants_json()) {
    const auto replace_bad_bytes = nlohmann::json::error_handler_t::replace;  // a file's name need not be UTF-8
    fmt::print("{}\n", model_report_json(model, context).dump(2, ' ', false, replace_bad_bytes));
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
