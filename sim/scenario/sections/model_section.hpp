#pragma once

#include "sim/model/model.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// From a preset's name, a path, or a mapping with an optional `base`.
Model read_model(const Presets& presets, const Node& node);

/// The preset's name where nothing differs from it. Otherwise it names no file, so that it reads back from any folder.
Node write_model(const Presets& presets, const Model& model);

Node model_schema(const Presets& presets);

}  // namespace ringsim
