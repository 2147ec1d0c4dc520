#pragma once

#include "sim/model/model.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// Works out what lies around the model's layers, once those are known, and refuses sizes that do not go together.
void settle_model_frame(const Node& keys, Model& model);

}  // namespace ringsim
