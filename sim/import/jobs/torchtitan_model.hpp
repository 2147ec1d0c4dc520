#pragma once

#include "sim/import/jobs/model_sketch.hpp"

namespace ringsim {

/// From the model's name and flavor, and any of its arguments that the log or the config gives.
ModelSketch torchtitan_model_sketch(const JobSettings& settings);

}  // namespace ringsim
