#pragma once

// Keys that tell of something in a model that its reader did not take in.

#include <string>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/hf_config/keys.hpp"

namespace ringsim {

/// The mechanisms that the keys show and that ringsim has no model of, as "a and b"; empty if they show none.
std::string missing_mechanisms(const ConfigKeys& keys);

/// Throws InputError at a key that changes a model's layers, if the reader that made `spec` did not ask for it.
void check_nothing_structural_is_unread(const ConfigKeys& keys, const ModelSpec& spec);

}  // namespace ringsim
