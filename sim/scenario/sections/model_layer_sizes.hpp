#pragma once

// The key `layer_sizes`: a list of entries, each with the indices of some layers and the keys in which they differ.

#include "sim/model/model_spec.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// Of an entry's `layers`: numbers, and ranges such as {from: 5, every: 6}.
Node layer_selection_schema();

/// The entries that give the spec's own layers; an empty list if it has none.
Node write_layer_sizes(const ModelSpec& spec);

/// Sets the own layers of `spec`, whose usual sizes are complete: first as its base had them, then as `keys` say.
void read_layer_sizes(const Node& keys, const ModelSpec& base, ModelSpec& spec);

}  // namespace ringsim
