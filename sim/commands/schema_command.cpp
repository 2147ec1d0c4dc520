#include "sim/commands/options/resolved_options.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

Command schema_command() {
  return {{"schema"},
          "print the JSON Schema of scenario files, for editors",
          "ringsim schema > ringsim.schema.json",
          {},
          [](const Arguments& /*arguments*/, const Caller& caller) {
            const auto schema = [text = json_text(scenario_schema(*presets_of(caller)))] { return text; };
            return caller.answer(schema, schema);
          }};
}

}  // namespace ringsim
