#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/hf_config/parts.hpp"

namespace ringsim {
namespace {

constexpr LayerKind dense_block{MixerKind::attention, FeedForwardKind::dense};
constexpr LayerKind expert_block{MixerKind::attention, FeedForwardKind::experts};

ModelSpec read_decoder(const ConfigKeys& keys, const ConfigDefaults& defaults = {}, LayerKind kind = dense_block) {
  ModelSpec spec = read_config_frame(keys, kind, defaults);
  spec.part<Attention>() = read_config_attention(keys, spec.outer.hidden, defaults);
  if (kind == dense_block) spec.part<DenseFfn>().width = keys.size("intermediate_size", max_width);
  return spec;
}

void read_attention_bias(const ConfigKeys& keys, ModelSpec& spec, bool fallback = false) {
  spec.part<Attention>().qkv_bias = spec.part<Attention>().output_bias = keys.flag("attention_bias", fallback);
}

/// A null window is none; an absent one is the family's.
int read_window(const ConfigKeys& keys, int fallback) {
  return keys.size_or("sliding_window", keys.is_null("sliding_window") ? 0 : fallback, max_window, 0);
}

/// `layer_types` says which layers have the window; without it, the family's rule does.
template <typename Rule>
void place_windows(const ConfigKeys& keys, ModelSpec& spec, int window, Rule is_windowed) {
  const std::vector<std::string> types = keys.texts("layer_types");
  for (const std::string& type : types) {
    if (type != "full_attention" && type != "sliding_attention") {
      throw keys.error("layer_types", fmt::format("unknown layer type '{:.60}'; this family has full_attention and "
                                                  "sliding_attention",
                                                  type));
    }
    if (type == "sliding_attention" && window == 0) {
      throw keys.error("sliding_window", "none is in use, but layer_types has sliding_attention layers");
    }
  }
  if (keys.has("layer_types") && std::ssize(types) != spec.layers) {
    throw keys.error("layer_types",
                     fmt::format("lists {} layers, but num_hidden_layers is {}", types.size(), spec.layers));
  }
  spec.part<Attention>().window = window;
  for (int index = 0; index < spec.layers; ++index) {
    if (types.empty() ? is_windowed(index) : types[index] == "sliding_attention") {
      spec.pattern[index].mixer = MixerKind::windowed;
    }
  }
}

bool every_layer(int /*index*/) { return true; }
bool even_layer(int index) { return index % 2 == 0; }

ModelSpec read_llama(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys);
  read_attention_bias(keys, spec);
  spec.part<DenseFfn>().bias = keys.flag("mlp_bias", false);
  place_windows(keys, spec, 0, every_layer);
  return spec;
}

ModelSpec read_olmo2(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys);
  read_attention_bias(keys, spec);
  spec.part<Attention>().qk_norm = QkNorm::whole;
  return spec;
}

ModelSpec read_mistral(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 8});
  place_windows(keys, spec, read_window(keys, 4096), every_layer);
  return spec;
}

ModelSpec read_phi3(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys);
  place_windows(keys, spec, read_window(keys, 0), every_layer);
  return spec;
}

ModelSpec read_mixtral(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 8}, expert_block);
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"num_local_experts", "num_experts"}), "intermediate_size");
  place_windows(keys, spec, read_window(keys, 0), every_layer);
  return spec;
}

ModelSpec read_gpt_oss(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 8, .head_dim = 64}, expert_block);
  read_attention_bias(keys, spec, true);
  spec.part<Attention>().sinks = true;
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"num_local_experts", "num_experts"}), "intermediate_size");
  spec.part<Moe>().bias = spec.part<Moe>().router_bias = true;
  place_windows(keys, spec, read_window(keys, 128), even_layer);
  return spec;
}

int read_qwen_window(const ConfigKeys& keys) {
  const int window = read_window(keys, 4096);
  return keys.flag("use_sliding_window", false) ? window : 0;
}

int read_max_window_layers(const ConfigKeys& keys) { return keys.size_or("max_window_layers", 28, max_layers, 0); }

ModelSpec read_dense_qwen(const ConfigKeys& keys, int head_dim) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 32, .head_dim = head_dim});
  const int first_windowed = read_max_window_layers(keys);
  place_windows(keys, spec, read_qwen_window(keys), [&](int index) { return index >= first_windowed; });
  return spec;
}

ModelSpec read_qwen2(const ConfigKeys& keys) {
  ModelSpec spec = read_dense_qwen(keys, 0);
  spec.part<Attention>().qkv_bias = true;
  return spec;
}

ModelSpec read_qwen3(const ConfigKeys& keys) {
  ModelSpec spec = read_dense_qwen(keys, 128);
  read_attention_bias(keys, spec);
  spec.part<Attention>().qk_norm = QkNorm::per_head;
  return spec;
}

ModelSpec read_sparse_qwen(const ConfigKeys& keys, int kv_heads) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = kv_heads}, expert_block);
  const auto experts_key = keys.spelling({"num_experts", "num_local_experts"});
  spec.part<Moe>() = read_config_experts(keys, experts_key, "moe_intermediate_size");
  const int step = keys.size_or("decoder_sparse_step", 1, max_layers);
  const std::vector<int> dense = keys.indices("mlp_only_layers");
  for (int index = 0; index < spec.layers; ++index) {
    if ((index + 1) % step != 0 || std::ranges::count(dense, index) > 0) spec.pattern[index] = dense_block;
  }
  if (spec.has(FeedForwardKind::dense)) spec.part<DenseFfn>().width = keys.size("intermediate_size", max_width);
  return spec;
}

ModelSpec read_qwen2_moe(const ConfigKeys& keys) {
  ModelSpec spec = read_sparse_qwen(keys, 16);
  spec.part<Attention>().qkv_bias = keys.flag("qkv_bias", true);
  spec.part<Moe>().shared_width = keys.size("shared_expert_intermediate_size", max_width, 0);
  spec.part<Moe>().shared_gate = true;
  const int first_full = read_max_window_layers(keys);
  place_windows(keys, spec, read_qwen_window(keys), [&](int i) { return even_layer(i) && i < first_full; });
  return spec;
}

ModelSpec read_qwen3_moe(const ConfigKeys& keys) {
  ModelSpec spec = read_sparse_qwen(keys, 4);
  read_attention_bias(keys, spec);
  spec.part<Attention>().qk_norm = QkNorm::per_head;
  place_windows(keys, spec, read_qwen_window(keys), every_layer);
  return spec;
}

ModelSpec read_gemma(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 16, .head_dim = 256, .tied_embeddings = true});
  read_attention_bias(keys, spec);
  return spec;
}

ModelSpec read_windowed_gemma(const ConfigKeys& keys, const ConfigDefaults& defaults, int period) {
  ModelSpec spec = read_decoder(keys, defaults);
  read_attention_bias(keys, spec);
  spec.post_norms = true;
  place_windows(keys, spec, read_window(keys, 4096), [&](int index) { return (index + 1) % period != 0; });
  return spec;
}

ModelSpec read_gemma2(const ConfigKeys& keys) {
  return read_windowed_gemma(keys, {.kv_heads = 4, .head_dim = 256, .tied_embeddings = true}, 2);
}

/// Published Gemma 3 files leave out every key that has its default value.
ModelSpec read_gemma3(const ConfigKeys& keys) {
  const ConfigDefaults defaults{.heads = 8, .kv_heads = 4, .head_dim = 256, .vocab = 262'208, .tied_embeddings = true};
  ModelSpec spec = read_windowed_gemma(keys, defaults, keys.size_or("sliding_window_pattern", 6, max_layers));
  spec.part<Attention>().qk_norm = QkNorm::per_head;
  return spec;
}

void read_deepseek_experts(const ConfigKeys& keys, ModelSpec& spec, int dense_layers, int shared_experts) {
  const auto experts_key = keys.spelling({"n_routed_experts", "num_experts", "num_local_experts"});
  Moe& moe = spec.part<Moe>() = read_config_experts(keys, experts_key, "moe_intermediate_size");
  if (keys.is_null("n_shared_experts")) shared_experts = 0;
  moe.shared_width = moe.width * keys.size_or("n_shared_experts", shared_experts, max_width / moe.width, 0);
  spec.dense_layers = keys.size_or("first_k_dense_replace", dense_layers, max_layers, 0);
  if (spec.dense_layers > 0) spec.part<DenseFfn>().width = keys.size("intermediate_size", max_width);
  // transformers ignores this key, but the code that a checkpoint brings along does not.
  if (keys.size_or("moe_layer_freq", 1, max_layers) != 1 && keys.has("auto_map")) {
    throw not_modelled(keys, "moe_layer_freq");
  }
}

ModelSpec read_glm4_moe(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, {.kv_heads = 8}, expert_block);
  spec.part<Attention>().qkv_bias = keys.flag("attention_bias", false);
  spec.part<Attention>().qk_norm = keys.flag("use_qk_norm", false) ? QkNorm::per_head : QkNorm::none;
  read_deepseek_experts(keys, spec, 1, 1);
  return spec;
}

ModelSpec read_latent_decoder(const ConfigKeys& keys, int dense_layers, int shared_experts) {
  ModelSpec spec = read_config_frame(keys, expert_block);
  Attention& attention = spec.part<Attention>();
  attention.heads = attention.kv_heads = keys.size("num_attention_heads", max_heads);
  attention.latent = {.q_rank = keys.size_or("q_lora_rank", keys.is_null("q_lora_rank") ? 0 : 1536, max_head_dim),
                      .kv_rank = keys.size("kv_lora_rank", max_head_dim),
                      .rope_dim = keys.size("qk_rope_head_dim", max_head_dim / 2)};
  attention.dim_qk = attention.latent->rope_dim + keys.size("qk_nope_head_dim", max_head_dim / 2, 0);
  attention.dim_v = keys.size("v_head_dim", max_head_dim);
  read_attention_bias(keys, spec);
  if (keys.flag("use_output_subspace", keys.has("o_latent_dim"))) {
    if (keys.has("o_proj_variant") && keys.text("o_proj_variant") != "sequential_norm") {
      throw not_modelled(keys, "o_proj_variant");
    }
    attention.output_latent = keys.size("o_latent_dim", max_head_dim);
  }
  read_deepseek_experts(keys, spec, dense_layers, shared_experts);
  return spec;
}

ModelSpec read_deepseek_v2(const ConfigKeys& keys) { return read_latent_decoder(keys, 0, 2); }
ModelSpec read_deepseek_v3(const ConfigKeys& keys) { return read_latent_decoder(keys, 3, 1); }

/// Multi-head attention and an ungated FFN, with biases and LayerNorm.
ModelSpec read_classic_blocks(const ConfigKeys& keys, std::string_view layers_key, std::string_view hidden_key,
                              std::string_view heads_key) {
  const int hidden = keys.size(hidden_key, max_hidden);
  const int heads = keys.size(heads_key, max_heads);
  const int head_dim = divide_config_size(keys, heads_key, hidden, heads, "hidden channels");
  ModelSpec spec{.outer = {.hidden = hidden, .norm_bias = true},
                 .layers = keys.size(layers_key, max_layers),
                 .pattern = {dense_block}};
  spec.part<Attention>() = {.heads = heads, .kv_heads = heads, .dim_qk = head_dim, .dim_v = head_dim};
  spec.part<DenseFfn>() = {.gated = false, .bias = true};
  spec.part<Attention>().qkv_bias = spec.part<Attention>().output_bias = true;
  return spec;
}

ModelSpec read_gpt2(const ConfigKeys& keys) {
  ModelSpec spec =
      read_classic_blocks(keys, keys.spelling({"n_layer", "num_hidden_layers"}),
                          keys.spelling({"n_embd", "hidden_size"}), keys.spelling({"n_head", "num_attention_heads"}));
  spec.part<DenseFfn>().width = keys.size_or("n_inner", 4 * spec.outer.hidden, max_width);
  spec.outer.vocab = keys.size("vocab_size", max_vocab);
  spec.outer.tied_embeddings = keys.flag("tie_word_embeddings", true);
  spec.outer.positions = keys.size_or(keys.spelling({"n_positions", "max_position_embeddings"}), 1024, max_vocab);
  return spec;
}

ModelSpec read_vit(const ConfigKeys& keys) {
  ModelSpec spec = read_classic_blocks(keys, "num_hidden_layers", "hidden_size", "num_attention_heads");
  spec.part<Attention>().qkv_bias = keys.flag("qkv_bias", true);
  spec.part<DenseFfn>().width = keys.size("intermediate_size", max_width);
  Model& outer = spec.outer;
  outer.mask = Mask::none;
  const int patch = keys.size_or("patch_size", 16, 1024);
  const int side = keys.size_or("image_size", 224, 4000) / patch;
  outer.positions = side * side + 1;
  const std::int64_t pixels = std::int64_t{patch} * patch * keys.size_or("num_channels", 3, 1024);
  const int labels = keys.has("id2label") ? keys.length("id2label") : keys.size_or("num_labels", 2, max_vocab);
  const std::int64_t outputs = std::ranges::count(keys.texts("architectures"), "ViTForImageClassification") > 0
                                   ? labels
                                   : keys.size_or("pooler_output_size", outer.hidden, max_hidden);
  // The patch projection and its bias, the class token, and the classifier or pooler.
  outer.other_parameters = (pixels + 2) * outer.hidden + outputs * (outer.hidden + 1);
  return spec;
}

}  // namespace

std::vector<ConfigFamily> transformer_families() {
  return {{"llama", "Llama", read_llama},
          {"granite", "Granite", read_llama},
          {"olmo2", "Olmo2", read_olmo2},
          {"mistral", "Mistral", read_mistral},
          {"ministral", "Ministral", read_mistral},
          {"mixtral", "Mixtral", read_mixtral},
          {"phi3", "Phi3", read_phi3},
          {"gpt_oss", "GptOss", read_gpt_oss},
          {"qwen2", "Qwen2", read_qwen2},
          {"qwen2_moe", "Qwen2Moe", read_qwen2_moe},
          {"qwen3", "Qwen3", read_qwen3},
          {"qwen3_moe", "Qwen3Moe", read_qwen3_moe},
          {"gemma", "Gemma", read_gemma},
          {"gemma2", "Gemma2", read_gemma2},
          {"gemma3_text", "Gemma3", read_gemma3},
          {"glm4_moe", "Glm4Moe", read_glm4_moe},
          {"deepseek_v2", "DeepseekV2", read_deepseek_v2},
          {"deepseek_v3", "DeepseekV3", read_deepseek_v3},
          {"gpt2", "GPT2LMHead", read_gpt2},
          {"vit", "ViT", read_vit}};
}

}  // namespace ringsim
