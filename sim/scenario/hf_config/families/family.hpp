#pragma once

#include <string_view>
#include <vector>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/hf_config/keys.hpp"

namespace ringsim {

/// Text models that share a model_type. Their defaults are those of Transformers 5.27.
struct ConfigFamily {
  std::string_view model_type;
  std::string_view architecture;  // up to "For" or "Model"
  ModelSpec (*read)(const ConfigKeys&);
};

// One for each file of this folder.
std::vector<ConfigFamily> decoder_families();
std::vector<ConfigFamily> qwen_families();
std::vector<ConfigFamily> gemma_families();
std::vector<ConfigFamily> deepseek_families();
std::vector<ConfigFamily> mixed_layer_families();
std::vector<ConfigFamily> state_space_families();

/// The Mamba package's own format, which has no model_type.
ModelSpec read_native_mamba_config(const ConfigKeys& keys);

/// Multimodal models that share a model_type.
struct MultimodalFamily {
  std::string_view model_type;
  std::string_view text_type;  // where the text model does not give its own
  /// From the file's keys and the text model's width. Null for a family without a tower.
  VisionTower (*read_tower)(const ConfigKeys&, int);
  bool outer_key_unties = true;  // tie_word_embeddings: false beside text_config overrides true inside it
};

/// Null for any other type.
const MultimodalFamily* find_multimodal_family(std::string_view model_type);

}  // namespace ringsim
