#pragma once

#include <vector>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// The keys of a model's mapping.
struct ModelFields {
  Fields<ModelSpec> all;
  Fields<ModelSpec> of_layers;  // in an entry of `layer_sizes`
};

const ModelFields& model_fields();

Format<std::vector<int>> layer_indices_format();

/// The entries of the mapping `after` that `before` lacks or has otherwise, and a null for each that it has lost.
Node changed_keys(const Node& before, const Node& after);

}  // namespace ringsim
