#include "sim/commands/options/resolved_options.hpp"
#include "sim/report/text/preset_list.hpp"

namespace ringsim {

Command list_command() {
  return {{"list"},
          "list the presets: models, clusters, GPUs and software",
          "ringsim list",
          {},
          [](const Arguments& /*arguments*/, const Caller& caller) {
            const auto presets = presets_of(caller);
            return caller.answer([&] { return preset_list_text(*presets); },
                                 [&] { return preset_list_json(*presets); });
          }};
}

}  // namespace ringsim
