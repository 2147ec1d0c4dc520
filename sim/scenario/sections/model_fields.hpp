#pragma once

#include "sim/model/model_spec.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// The keys of a model's mapping, grouped by the part that they describe. Writers leave out default values.
struct ModelFields {
  Fields<ModelSpec> frame;
  Fields<ModelSpec> attention;
  Fields<ModelSpec> mamba;
  Fields<ModelSpec> feed_forward;  // of dense FFNs and experts alike
  Fields<ModelSpec> experts;
  Fields<ModelSpec> all;
};

const ModelFields& model_fields();

}  // namespace ringsim
