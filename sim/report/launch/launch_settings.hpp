#pragma once

#include <optional>
#include <string>

#include "sim/predict/prediction.hpp"
#include "sim/report/launch/engine_facts.hpp"
#include "sim/report/launch/launch_rules.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// Nothing unless the job's software preset has launch rules for its kind of work.
std::optional<LaunchSettings> preset_settings(const Presets& presets, const Job& job, const LaunchFacts& facts);

/// The command of each server. Its usage says how many there are.
std::optional<LaunchSettings> engine_settings(const Presets& presets, const EngineServers& servers);

/// For a training job, a prefill or a decode.
std::optional<LaunchSettings> launch_settings(const Presets& presets, const Prediction& prediction);

/// Under the heading, after an empty line.
std::string settings_text(const std::string& heading, const LaunchSettings& launch);

/// After an empty line; empty if the job has none or does not fit.
std::string launch_text(const Presets& presets, const Prediction& prediction);

}  // namespace ringsim
