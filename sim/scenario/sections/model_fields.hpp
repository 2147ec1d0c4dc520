#pragma once

#include "sim/model/model_spec.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// The keys of a model's mapping.
struct ModelFields {
  Fields<ModelSpec> all;
  Fields<ModelSpec> of_layers;  // in an entry of `layer_sizes`
};

const ModelFields& model_fields();

}  // namespace ringsim
