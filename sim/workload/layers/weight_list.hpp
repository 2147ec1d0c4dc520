#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/arithmetic.hpp"
#include "sim/core/errors.hpp"
#include "sim/model/model.hpp"

namespace ringsim {

/// How tensor parallelism cuts a matrix. The ranks gather a column product's input and reduce a row product's output.
enum class Split { none, column, row };

/// A matrix or a vector as one rank holds it.
struct Weight {
  std::string_view name;
  std::int64_t inputs = 0;  // 0: a vector
  std::int64_t outputs = 0;
  Split split = Split::none;
  std::optional<Matrix> stored_as;  // whose format it takes in a quantized checkpoint; nothing: always 16 bits
  bool gated = false;               // half of its outputs are the gate, which a checkpoint may keep apart
  bool routed = false;              // each routed expert has one
  double copies = 1;                // on the rank
  double uses = 1;                  // copies that a token passes through, on average

  /// Of one copy.
  double elements() const { return 1.0 * std::max<std::int64_t>(inputs, 1) * outputs; }
  double parameters() const { return copies * elements(); }
  double flops_per_token() const { return 2.0 * uses * inputs * outputs; }
};

/// All that a unit's weights depend on beside its own sizes. With every degree at 1, a rank holds the whole model.
struct WeightContext {
  explicit WeightContext(const Model& model)
      : hidden(model.hidden),
        vocab(model.vocab),
        positions(model.positions),
        other_parameters(model.other_parameters),
        tied_embeddings(model.tied_embeddings),
        norm_bias(model.norm_bias),
        layers(std::ssize(model.layers)),
        residual_streams(model.residual_streams),
        residual_block(model.residual_block),
        per_layer_inputs(model.per_layer_inputs),
        mtp_layers(model.mtp_layers) {}

  std::int64_t hidden;
  std::int64_t vocab;
  std::int64_t positions;
  std::int64_t other_parameters;
  bool tied_embeddings;
  bool norm_bias;
  std::int64_t layers;
  int residual_streams;
  std::int64_t residual_block;
  PerLayerInputs per_layer_inputs;
  int mtp_layers;

  int tensor = 1;
  int pipeline = 1;
  int expert = 1;
  int expert_tensor = 1;
  bool sequence_parallel = false;

  /// One tensor rank's share of a dimension.
  std::int64_t cut(std::int64_t size) const { return ceil_div(size, tensor); }
  std::int64_t norm_parameters(std::int64_t width) const { return norm_bias ? 2 * width : width; }
};

/// The one list of a unit's weights. Parameters, FLOPs, stored bytes, shards and the ops' products all come from it.
class WeightList {
 public:
  WeightList() { weights_.reserve(usual_weights); }

  // Both leave out a weight that is empty.
  void add_matrix(const Weight& matrix) {
    if (matrix.inputs > 0 && matrix.outputs > 0) weights_.push_back(matrix);
  }
  void add_vector(std::string_view name, std::int64_t size) { add_vector({.name = name, .outputs = size}); }
  void add_vector(const Weight& vector) {
    if (vector.outputs > 0) weights_.push_back(vector);
  }

  /// The last of that name. Throws InternalError if there is none.
  const Weight& operator[](std::string_view name) const {
    const auto found =
        std::find_if(weights_.rbegin(), weights_.rend(), [&](const Weight& weight) { return weight.name == name; });
    if (found == weights_.rend()) throw InternalError("an op needs the unlisted weight " + std::string(name));
    return *found;
  }

  auto begin() const { return weights_.begin(); }
  auto end() const { return weights_.end(); }

 private:
  static constexpr int usual_weights = 12;
  std::vector<Weight> weights_;
};

}  // namespace ringsim
