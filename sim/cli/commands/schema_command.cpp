#include <fmt/core.h>

#include "sim/cli/resolved_options.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

Command schema_command() {
  return {{"schema"},
          "print the JSON Schema of scenario files, for editors",
          "ringsim schema > ringsim.schema.json",
          {},
          [](const Arguments& /*arguments*/) {
            fmt::print("{}", json_text(scenario_schema(installed_presets())));
            return ExitStatus::done;
          }};
}

}  // namespace ringsim
