#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/kernel_shapes.hpp"

namespace ringsim {

/// The matrices that a checkpoint may store in few bits. An "up" matrix includes the gate. Routers stay wide.
enum class Matrix {
  query_latent,
  kv_latent,
  query,
  key,
  value,
  kv_expansion,
  output,
  output_gate,
  output_groups,
  indexer_query,
  indexer_key,
  delta_input,
  delta_output,
  mamba_input,
  mamba_selection,
  mamba_step,
  mamba_output,
  ffn_up,
  ffn_down,
  shared_up,
  shared_down,
  experts_up,
  experts_down,
  latent_in,
  latent_out,
  embedding,
  head,
};
template <>
inline constexpr auto enum_names<Matrix> = std::array{
    "query_latent",    "kv_latent",     "query",         "key",         "value",       "kv_expansion", "output",
    "output_gate",     "output_groups", "indexer_query", "indexer_key", "delta_input", "delta_output", "mamba_input",
    "mamba_selection", "mamba_step",    "mamba_output",  "ffn_up",      "ffn_down",    "shared_up",    "shared_down",
    "experts_up",      "experts_down",  "latent_in",     "latent_out",  "embedding",   "head"};

constexpr bool is_in_layers(Matrix matrix) { return matrix < Matrix::embedding; }

struct WeightFormat {
  double bits = 16;     // of a weight, with its share of the scales and zero points
  int input_bits = 16;  // that the matrix's input is rounded to

  auto operator<=>(const WeightFormat&) const = default;
};

struct MatrixFormats {
  std::array<WeightFormat, enum_names<Matrix>.size()> formats;

  WeightFormat& operator[](Matrix matrix) { return formats[static_cast<int>(matrix)]; }
  const WeightFormat& operator[](Matrix matrix) const { return formats[static_cast<int>(matrix)]; }
  bool operator==(const MatrixFormats&) const = default;
};

struct QuantizedMatrices {
  std::vector<Matrix> matrices;  // empty: all that are in layers
  std::vector<int> layers;       // empty: all
  WeightFormat format;

  bool operator==(const QuantizedMatrices&) const = default;
};

/// How a checkpoint is stored. What it does not name has 16 bits.
struct Quantization {
  std::string method;                      // the config's quant_method
  std::vector<QuantizedMatrices> weights;  // a later entry overrides an earlier one
  std::optional<DataType> kv_cache;
  std::string unread;  // why the config's quantization is not understood; whatever depends on it is refused

  bool operator==(const Quantization&) const = default;
};

/// Those of one layer or, with none, of the embedding and the head.
MatrixFormats formats_of(const Quantization& quantization, std::optional<int> layer);

/// The whole bits of the narrowest weights: a checkpoint of 4.25 bits is called a 4-bit one.
int nominal_bits(const Quantization& quantization);

}  // namespace ringsim
