#pragma once

#include <optional>

#include "sim/model/model.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// The base with the mapping's keys applied, or a new model from those keys alone. Sizes that neither gives are
/// derived where there is a convention; a missing, inconsistent or unused key is an InputError at its place.
Model apply_model_keys(const std::optional<Model>& base, const Node& keys);

/// A mapping from which apply_model_keys, with no base, makes the same model.
Node model_keys(const Model& model);

}  // namespace ringsim
