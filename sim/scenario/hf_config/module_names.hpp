#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/model/model.hpp"
#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

/// The modules around a layer's matrices, as a family's checkpoints and Transformers name them.
struct ModuleParents {
  using Names = std::vector<std::string>;

  Names layers{"model.layers"};
  Names attention{"self_attn"};
  Names mamba{"mamba"};
  Names ffn{"mlp"};
  Names shared{"mlp.shared_experts"};
  Names experts{"mlp.experts"};
  bool has_numbered_matrices = false;  // w1, w2 and w3 are an FFN's gate, down and up
};

/// The names of a family's modules in its checkpoints.
class ModuleNames {
 public:
  /// `is_nested`: the text model is a part of a multimodal one.
  ModuleNames(std::string_view model_type, bool is_nested);

  /// The names of each equal part of a matrix: two parts for a gated "up" matrix, else one. A part has several names
  /// where tools spell it differently or fuse it with its neighbours.
  std::vector<std::vector<std::string>> of(const Weight& weight, const Layer& layer, int index, int expert = 0) const;

  /// Whether a method quantizes the matrix where its config does not name it.
  bool is_quantized_by_default(Matrix matrix) const;

 private:
  std::vector<std::string> in_layer(Matrix matrix, const Layer& layer, bool is_gate, int expert) const;
  std::vector<std::string> feed_forward(Matrix matrix, bool is_gate, int expert) const;

  std::string_view type_;
  ModuleParents parents_;
};

}  // namespace ringsim
