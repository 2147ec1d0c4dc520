#pragma once

// For the commands that reach below the public API.

#include <memory>

#include "sim/commands/command.hpp"
#include "sim/core/runtime.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

std::shared_ptr<const Presets> presets_of(const Caller& caller);
Runtime runtime_of(const Caller& caller);

Scenario scenario_of(const Presets& presets, const Arguments& arguments);

/// From --cluster, or else the default, and each --set cluster.KEY=VALUE.
Cluster cluster_of(const Presets& presets, const Arguments& arguments);

}  // namespace ringsim
