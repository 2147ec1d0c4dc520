#pragma once

#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// What a reader must know to trust the numbers, in sentences.
std::vector<std::string> notes_on(const Prediction& prediction, const Partition& partition, const Topology& topology);

}  // namespace ringsim
