#include "sim/commands/options/resolved_options.hpp"

#include "sim/commands/options/scenario_options.hpp"
#include "sim/core/installation.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {

Presets installed_presets() { return Presets(installed_data_dir()); }

Scenario scenario_of(const Presets& presets, const Arguments& arguments) {
  return read_scenario(presets, source_of(arguments));
}

Cluster cluster_of(const Presets& presets, const Arguments& arguments) {
  return cluster_from_settings(presets, settings_of(arguments, false));
}

}  // namespace ringsim
