#include "sim/model/quantization.hpp"

#include <algorithm>

namespace ringsim {

MatrixFormats formats_of(const Quantization& quantization, std::optional<int> layer) {
  MatrixFormats formats;
  for (const QuantizedMatrices& entry : quantization.weights) {
    if (layer && !entry.layers.empty() && std::ranges::find(entry.layers, *layer) == entry.layers.end()) continue;
    for (std::size_t index = 0; index < formats.formats.size(); ++index) {
      const auto matrix = static_cast<Matrix>(index);
      const bool is_named =
          entry.matrices.empty() ? is_in_layers(matrix) : std::ranges::count(entry.matrices, matrix) > 0;
      if (is_named && is_in_layers(matrix) == layer.has_value()) formats[matrix] = entry.format;
    }
  }
  return formats;
}

int nominal_bits(const Quantization& quantization) {
  double bits = WeightFormat{}.bits;
  for (const QuantizedMatrices& entry : quantization.weights) bits = std::min(bits, entry.format.bits);
  return static_cast<int>(bits);
}

}  // namespace ringsim
