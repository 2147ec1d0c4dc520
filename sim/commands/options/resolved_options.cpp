#include "sim/commands/options/resolved_options.hpp"

#include "sim/api/states.hpp"
#include "sim/commands/options/scenario_options.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {

std::shared_ptr<const Presets> presets_of(const Caller& caller) { return caller.workspace.state()->presets(); }

Runtime runtime_of(const Caller& caller) { return caller.workspace.state()->runtime(caller.control); }

Scenario scenario_of(const Presets& presets, const Arguments& arguments) {
  return read_scenario(presets, source_of(arguments));
}

Cluster cluster_of(const Presets& presets, const Arguments& arguments) {
  return cluster_from_settings(presets, settings_of(arguments, false));
}

}  // namespace ringsim
