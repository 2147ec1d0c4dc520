#pragma once

#include <optional>
#include <string>

#include "sim/predict/prediction.hpp"
#include "sim/report/launch/launch_rules.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// For a training job whose software preset has launch rules; nothing otherwise.
std::optional<LaunchSettings> launch_settings(const Presets& presets, const Prediction& prediction);

/// After an empty line; empty if the job has none or does not fit.
std::string launch_text(const Presets& presets, const Prediction& prediction);

}  // namespace ringsim
