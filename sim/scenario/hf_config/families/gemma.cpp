#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

ModelSpec read_gemma(const ConfigKeys& keys) {
  ModelSpec spec =
      read_decoder(keys.with_defaults({{"num_key_value_heads", 16}, {"head_dim", 256}, {"tie_word_embeddings", 1}}));
  read_attention_bias(keys, spec);
  return spec;
}

/// One layer in each `period` sees the whole context.
ModelSpec read_windowed_gemma(const ConfigKeys& file, int period) {
  const ConfigKeys keys = file.with_defaults({{"num_key_value_heads", 4}, {"sliding_window", 4096}});
  ModelSpec spec = read_gemma(keys);
  spec.post_norms = true;
  place_windows(keys, spec, read_window(keys), [&](int index) { return (index + 1) % period != 0; });
  return spec;
}

ModelSpec read_gemma2(const ConfigKeys& keys) { return read_windowed_gemma(keys, 2); }

/// Published Gemma 3 files leave out every key that has its default value.
ModelSpec read_gemma3(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 262'208}, {"num_attention_heads", 8}});
  ModelSpec spec = read_windowed_gemma(keys, keys.size_or("sliding_window_pattern", 6, max_layers));
  spec.part<Attention>().qk_norm = QkNorm::per_head;
  return spec;
}

// Gemma 4.

/// The dense FFN stays beside the experts, and so is their shared expert.
void read_gemma4_experts(const ConfigKeys& keys, ModelSpec& spec) {
  if (!keys.flag("enable_moe_block", false)) return keys.accept("num_experts");
  const auto width_key = keys.spelling({"moe_intermediate_size", "expert_intermediate_size"});
  Moe& moe = spec.part<Moe>() = read_config_experts(keys, "num_experts", width_key);
  moe.shared_width = spec.part<DenseFfn>().width;
  place_experts(keys, spec, every_layer);
  // Three more norms, and the router's scales of its inputs and of each expert.
  spec.layer_parameters = 4 * spec.outer.hidden + moe.experts;
}

void read_gemma4_global_heads(const ConfigKeys& keys, ModelSpec& spec) {
  const bool values_from_keys = keys.flag("attention_k_eq_v", false);
  const Attention& local = spec.part<Attention>();
  Attention global = local;
  global.window = 0;
  global.values_from_keys = values_from_keys;
  const int head_dim = keys.size_or("global_head_dim", 512, max_head_dim);
  const int kv_heads = keys.size_or("num_global_key_value_heads", local.kv_heads, max_heads);
  if (!keys.has("per_layer_config")) {
    global.dim_qk = global.dim_v = head_dim;
    if (values_from_keys) global.kv_heads = kv_heads;
  }
  divide_config_size(keys, "num_global_key_value_heads", global.heads, global.kv_heads, "attention heads");
  change_attention(spec, [&](int /*index*/, Attention& attention) {
    if (attention.window == 0) attention = global;
  });
  read_per_layer_heads(keys, spec);
}

/// The last layers read the keys and values of the last earlier layer of their kind.
void read_gemma4_shared_layers(const ConfigKeys& keys, ModelSpec& spec) {
  const int first = spec.layers - keys.size_or("num_kv_shared_layers", 0, spec.layers, 0);
  const int widening = keys.flag("use_double_wide_mlp", false) ? 2 : 1;
  change_layers(spec, [&](int index, Layer& layer) {
    if (index < first) return;
    if (std::count(spec.pattern.begin(), spec.pattern.begin() + first, spec.pattern[index]) == 0) {
      throw keys.error("num_kv_shared_layers", fmt::format("no earlier layer makes keys for layer {}", index));
    }
    auto& attention = std::get<Attention>(layer.mixer);
    attention.shared_kv = true;
    attention.values_from_keys = false;
    if (auto* dense = std::get_if<DenseFfn>(&layer.feed_forward)) dense->width *= widening;
    if (auto* moe = std::get_if<Moe>(&layer.feed_forward)) moe->shared_width *= widening;
  });
}

ModelSpec read_gemma4(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 262'144},
                                              {"intermediate_size", 9216},
                                              {"sliding_window", 512},
                                              {"hidden_size_per_layer_input", 256}});
  ModelSpec spec = read_gemma3(keys);
  spec.pattern.back().mixer = MixerKind::attention;  // whatever layer_types says
  // Only an image's own tokens then see each other both ways.
  require_word(keys, "use_bidirectional_attention", "vision");
  if (const int width = keys.size_or("hidden_size_per_layer_input", 0, max_hidden, 0); width > 0) {
    spec.outer.per_layer_inputs = {width, keys.size_or("vocab_size_per_layer_input", 262'144, max_vocab)};
  }
  read_gemma4_experts(keys, spec);
  read_gemma4_global_heads(keys, spec);
  read_gemma4_shared_layers(keys, spec);
  return spec;
}

ModelSpec read_gemma4_unified(const ConfigKeys& keys) {
  return read_gemma4(keys.with_defaults({{"sliding_window", 1024}, {"hidden_size_per_layer_input", 0}}));
}

}  // namespace

std::vector<ConfigFamily> gemma_families() {
  return {{"gemma", "Gemma", read_gemma},
          {"gemma2", "Gemma2", read_gemma2},
          {"gemma3_text", "Gemma3", read_gemma3},
          {"gemma4_text", "Gemma4", read_gemma4},
          {"gemma4_unified_text", "Gemma4Unified", read_gemma4_unified}};
}

}  // namespace ringsim
