#pragma once

#include <optional>
#include <string>

#include "sim/report/launch/launch_settings.hpp"
#include "sim/serving/serving.hpp"

namespace ringsim {

/// The command of the pool that has that role. Nothing if there is no such pool, or the preset has no launch rules.
std::optional<LaunchSettings> serving_launch_settings(const Presets& presets, const ServingOutcome& outcome,
                                                      WorkerRole role);

/// The command of the router, where there is more than one server.
std::optional<LaunchSettings> serving_router_settings(const Presets& presets, const ServingOutcome& outcome);

/// All of those, each after an empty line; empty if there are none or the service does not fit.
std::string serving_launch_text(const Presets& presets, const ServingOutcome& outcome);

}  // namespace ringsim
