#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/scenario/document/document.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// Replaces the value at the setting's dotted key. A section that is a name or a path becomes the base of a mapping.
void apply_setting(const Presets& presets, Node& scenario, const Setting& setting);

// For the commands that read one section alone. Both refuse a setting of any other.

/// The default cluster, with the settings applied in order.
Cluster cluster_from_settings(const Presets& presets, const std::vector<Setting>& settings);

struct ModelAtContext {
  Model model;
  std::optional<std::int64_t> context;
};

ModelAtContext model_from_settings(const Presets& presets, const std::vector<Setting>& settings);

}  // namespace ringsim
