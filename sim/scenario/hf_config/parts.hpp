#pragma once

// What the families of config.json share, and each family's reader. Defaults are those of transformers 5.17.

#include <string_view>
#include <vector>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/hf_config/keys.hpp"

namespace ringsim {

struct ConfigFamily {
  std::string_view model_type;
  std::string_view architecture;  // up to "For" or "Model"
  ModelSpec (*read)(const ConfigKeys&);
};

std::vector<ConfigFamily> transformer_families();
std::vector<ConfigFamily> state_space_families();

/// The Mamba package's own format, which has no model_type.
ModelSpec read_native_mamba_config(const ConfigKeys& keys);

/// What a family assumes for an absent key. A 0 means derived from the other sizes or, for the others, required.
struct ConfigDefaults {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int vocab = 0;
  bool tied_embeddings = false;
};

/// Hidden size, vocabulary, and a pattern with one `kind` for each layer.
ModelSpec read_config_frame(const ConfigKeys& keys, LayerKind kind, const ConfigDefaults& defaults = {});
Attention read_config_attention(const ConfigKeys& keys, int hidden, const ConfigDefaults& defaults = {});
Moe read_config_experts(const ConfigKeys& keys, std::string_view experts_key, std::string_view width_key);

/// `total` / `parts`, or an error at the key of the parts.
int divide_config_size(const ConfigKeys& keys, std::string_view key, int total, int parts, std::string_view what);

/// An error at `key`, for something that ringsim has no model of.
InputError not_modelled(const ConfigKeys& keys, std::string_view key);

}  // namespace ringsim
