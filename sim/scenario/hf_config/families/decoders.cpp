// Families whose layers are all alike but for a window: Llama and its kin, GPT-2 and ViT.

#include <algorithm>

#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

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

ModelSpec read_windowed_decoder(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys);
  place_windows(keys, spec, read_window(keys), every_layer);
  return spec;
}

ModelSpec read_mistral(const ConfigKeys& keys) {
  return read_windowed_decoder(keys.with_defaults({{"num_key_value_heads", 8}, {"sliding_window", 4096}}));
}

ModelSpec read_ministral3(const ConfigKeys& keys) {
  return read_windowed_decoder(keys.with_defaults({{"vocab_size", 131'072},
                                                   {"intermediate_size", 14'336},
                                                   {"num_attention_heads", 32},
                                                   {"num_key_value_heads", 8},
                                                   {"head_dim", 128}}));
}

ModelSpec read_sparse_decoder(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys.with_defaults({{"num_key_value_heads", 8}}), expert_block);
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"num_local_experts", "num_experts"}), "intermediate_size");
  return spec;
}

ModelSpec read_mixtral(const ConfigKeys& keys) {
  ModelSpec spec = read_sparse_decoder(keys);
  place_windows(keys, spec, read_window(keys), every_layer);
  return spec;
}

ModelSpec read_gpt_oss(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"head_dim", 64}, {"attention_bias", 1}, {"sliding_window", 128}});
  ModelSpec spec = read_sparse_decoder(keys);
  read_attention_bias(keys, spec);
  spec.part<Attention>().sinks = true;
  spec.part<Moe>().bias = spec.part<Moe>().router_bias = true;
  place_windows(keys, spec, read_window(keys), [](int index) { return index % 2 == 0; });
  return spec;
}

ModelSpec read_minimax_m2(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 200'064},
                                              {"intermediate_size", 1536},
                                              {"num_attention_heads", 48},
                                              {"head_dim", 128},
                                              {"num_local_experts", 256},
                                              {"num_experts_per_tok", 8}});
  ModelSpec spec = read_sparse_decoder(keys);
  require_word(keys, "qk_norm_type", "per_layer");
  if (keys.flag("use_qk_norm", true)) spec.part<Attention>().qk_norm = QkNorm::whole;
  return spec;
}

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

std::vector<ConfigFamily> decoder_families() {
  return {{"llama", "Llama", read_llama},           {"granite", "Granite", read_llama},
          {"olmo2", "Olmo2", read_olmo2},           {"mistral", "Mistral", read_mistral},
          {"ministral", "Ministral", read_mistral}, {"ministral3", "Ministral3", read_ministral3},
          {"mixtral", "Mixtral", read_mixtral},     {"phi3", "Phi3", read_windowed_decoder},
          {"gpt_oss", "GptOss", read_gpt_oss},      {"minimax_m2", "MiniMaxM2", read_minimax_m2},
          {"gpt2", "GPT2LMHead", read_gpt2},        {"vit", "ViT", read_vit}};
}

}  // namespace ringsim
