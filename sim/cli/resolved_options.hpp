#pragma once

// For the commands that reach below the public API.

#include "sim/cli/command.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

Presets installed_presets();

Scenario scenario_of(const Presets& presets, const Arguments& arguments);

/// From --cluster, or else the default, and each --set cluster.KEY=VALUE.
Cluster cluster_of(const Presets& presets, const Arguments& arguments);

}  // namespace ringsim
