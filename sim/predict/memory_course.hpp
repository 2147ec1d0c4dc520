#pragma once

#include <vector>

#include "sim/predict/prediction.hpp"

namespace ringsim {

/// The bytes that are allocated from this time until the next sample's.
struct MemorySample {
  double time_s = 0;
  double bytes = 0;
};

/// The tensors of the fullest GPU through a step, op by op. Where that would take more than about `most_samples`, each
/// short while keeps its highest and its last.
std::vector<MemorySample> memory_course(const Prediction& prediction, const Timeline& timeline, int most_samples);

}  // namespace ringsim
