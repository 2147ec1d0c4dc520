#pragma once

#include <vector>

#include "sim/import/jobs/model_sketch.hpp"

namespace ringsim {

ModelSketch megatron_model_sketch(const JobReading& reading);

/// The layers in each chunk of the pipeline, in the model's order.
Sourced<std::vector<int>> megatron_chunks(const JobSettings& settings, int layers, int stages);

}  // namespace ringsim
