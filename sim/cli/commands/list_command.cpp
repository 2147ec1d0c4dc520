#include <fmt/core.h>

#include "sim/cli/resolved_options.hpp"
#include "sim/report/text/preset_list.hpp"

namespace ringsim {

Command list_command() {
  return {{"list"},
          "list the presets: models, clusters, GPUs and software",
          "ringsim list",
          {},
          [](const Arguments& arguments) {
            fmt::print("{}", (arguments.wants_json() ? preset_list_json : preset_list_text)(installed_presets()));
            return ExitStatus::done;
          }};
}

}  // namespace ringsim
