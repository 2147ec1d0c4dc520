#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/model/model.hpp"
#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

/// The names of a family's modules in its checkpoints.
class ModuleNames {
 public:
  /// `is_nested`: the text model is a part of a multimodal one.
  ModuleNames(std::string_view model_type, bool is_nested);

  /// The names of each equal part of a matrix: two parts for a gated "up" matrix, else one. A part has several names
  /// where tools spell it differently or fuse it with its neighbours.
  std::vector<std::vector<std::string>> of(const Weight& weight, const Layer& layer, int index, int expert = 0) const;

 private:
  std::vector<std::string> in_layer(Matrix matrix, const Layer& layer, bool is_gate, int expert) const;
  std::vector<std::string> feed_forward(Matrix matrix, bool is_gate, int expert) const;

  std::string_view type_;
  std::vector<std::string> roots_;
};

}  // namespace ringsim
