#include "sim/scenario/hf_config/parts.hpp"

#include <fmt/core.h>

namespace ringsim {
namespace {

int size_with_default(const ConfigKeys& keys, std::string_view key, int fallback, int max) {
  return fallback > 0 ? keys.size_or(key, fallback, max) : keys.size(key, max);
}

}  // namespace

ModelSpec read_config_frame(const ConfigKeys& keys, LayerKind kind, const ConfigDefaults& defaults) {
  ModelSpec spec;
  spec.outer.hidden = keys.size("hidden_size", max_hidden);
  spec.outer.vocab = size_with_default(keys, "vocab_size", defaults.vocab, max_vocab);
  spec.outer.tied_embeddings = keys.flag("tie_word_embeddings", defaults.tied_embeddings);
  spec.layers = keys.size("num_hidden_layers", max_layers);
  spec.pattern.assign(spec.layers, kind);
  return spec;
}

Attention read_config_attention(const ConfigKeys& keys, int hidden, const ConfigDefaults& defaults) {
  constexpr std::string_view kv_key = "num_key_value_heads";
  Attention attention{.heads = size_with_default(keys, "num_attention_heads", defaults.heads, max_heads)};
  const bool follows_heads = defaults.kv_heads == 0 || keys.is_null(kv_key);
  attention.kv_heads = keys.size_or(kv_key, follows_heads ? attention.heads : defaults.kv_heads, max_heads);
  divide_config_size(keys, kv_key, attention.heads, attention.kv_heads, "attention heads");
  attention.dim_qk = keys.size_or(keys.spelling({"head_dim", "attention_head_dim"}), defaults.head_dim, max_head_dim);
  if (attention.dim_qk == 0) {
    attention.dim_qk = divide_config_size(keys, "num_attention_heads", hidden, attention.heads, "hidden channels");
  }
  attention.dim_v = attention.dim_qk;
  return attention;
}

Moe read_config_experts(const ConfigKeys& keys, std::string_view experts_key, std::string_view width_key) {
  const int experts = keys.size(experts_key, max_experts);
  return {.experts = experts,
          .top_k = keys.size(keys.spelling({"num_experts_per_tok", "experts_per_token"}), experts),
          .width = keys.size(width_key, max_width)};
}

int divide_config_size(const ConfigKeys& keys, std::string_view key, int total, int parts, std::string_view what) {
  if (total % parts != 0) throw keys.error(key, fmt::format("{} does not divide the {} {}", parts, total, what));
  if (total / parts > max_head_dim) throw keys.error(key, fmt::format("{} is too few for {} {}", parts, total, what));
  return total / parts;
}

InputError not_modelled(const ConfigKeys& keys, std::string_view key) {
  return keys.error(key,
                    "this setting changes the model in a way that ringsim does not read for this family; remove it "
                    "if it has no effect, or describe the model in YAML (docs/models.md)");
}

}  // namespace ringsim
