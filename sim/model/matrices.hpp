#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/model/model.hpp"

namespace ringsim {

struct MatrixSize {
  Matrix matrix = Matrix::query;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  int experts = 0;  // that have one each; 0 outside the routed experts

  double weights() const { return 1.0 * inputs * outputs * std::max(experts, 1); }
};

std::vector<MatrixSize> matrices_of(const Model& model, const Layer& layer);

/// The embedding and, unless it is tied, the head.
std::vector<MatrixSize> outer_matrices(const Model& model);

MatrixFormats stored_formats(const Model& model, const Layer& layer);

/// A tied head has the embedding's.
MatrixFormats stored_outer_formats(const Model& model);

/// Of all parameters as the checkpoint has them, with scales and zero points. What is not quantized takes two bytes.
std::int64_t stored_weight_bytes(const Model& model);

}  // namespace ringsim
