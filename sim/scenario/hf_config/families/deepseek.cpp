// DeepSeek's families, and those that took its latent attention, its indexer or its experts.

#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

Moe read_deepseek_experts(const ConfigKeys& keys) {
  const auto experts_key = keys.spelling({"n_routed_experts", "num_experts", "num_local_experts"});
  Moe moe = read_config_experts(keys, experts_key, "moe_intermediate_size");
  const auto shared_key = keys.spelling({"n_shared_experts", "num_shared_experts"});
  moe.shared_width =
      moe.width * keys.with_defaults({{"n_shared_experts", 1}}).size_or(shared_key, 0, max_width / moe.width, 0);
  return moe;
}

void place_deepseek_experts(const ConfigKeys& keys, ModelSpec& spec) {
  spec.part<Moe>() = read_deepseek_experts(keys);
  const int first = keys.size_or("first_k_dense_replace", 0, max_layers, 0);
  place_experts(keys, spec, layers_with_word(keys, "mlp_layer_types", spec.layers, "dense", "sparse", [&](int index) {
                  return index >= first;
                }));
  // Transformers ignores this key, but the code that a checkpoint brings along does not.
  if (keys.size_or("moe_layer_freq", 1, max_layers) != 1 && keys.has("auto_map")) {
    throw not_modelled(keys, "moe_layer_freq");
  }
}

ModelSpec read_glm4_moe(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"num_key_value_heads", 8}, {"first_k_dense_replace", 1}});
  ModelSpec spec = read_decoder(keys, expert_block);
  spec.part<Attention>().qkv_bias = keys.flag("attention_bias", false);
  spec.part<Attention>().qk_norm = keys.flag("use_qk_norm", false) ? QkNorm::per_head : QkNorm::none;
  place_deepseek_experts(keys, spec);
  return spec;
}

// Latent attention.

ModelSpec read_latent_decoder(const ConfigKeys& keys) {
  ModelSpec spec = read_config_frame(keys, expert_block);
  Attention& attention = spec.part<Attention>();
  attention.heads = attention.kv_heads = keys.size("num_attention_heads", max_heads);
  attention.latent = {.q_rank = keys.size_or("q_lora_rank", 0, max_head_dim),
                      .kv_rank = keys.size("kv_lora_rank", max_head_dim),
                      .rope_dim = keys.size("qk_rope_head_dim", max_head_dim / 2)};
  attention.dim_qk = attention.latent->rope_dim + keys.size("qk_nope_head_dim", max_head_dim / 2, 0);
  attention.dim_v = keys.size("v_head_dim", max_head_dim);
  read_attention_bias(keys, spec);
  if (keys.flag("use_output_subspace", keys.has("o_latent_dim"))) {
    require_word(keys, "o_proj_variant", "sequential_norm");
    attention.output_latent = keys.size("o_latent_dim", max_head_dim);
  }
  place_deepseek_experts(keys, spec);
  return spec;
}

ModelSpec read_deepseek_v2(const ConfigKeys& keys) {
  return read_latent_decoder(keys.with_defaults({{"q_lora_rank", 1536}, {"n_shared_experts", 2}}));
}

ModelSpec read_deepseek_v3(const ConfigKeys& keys) {
  return read_latent_decoder(keys.with_defaults({{"q_lora_rank", 1536}, {"first_k_dense_replace", 3}}));
}

/// What the later families kept of DeepSeek-V3's sizes, unless they give their own.
ConfigKeys with_latent_defaults(const ConfigKeys& keys) {
  return keys.with_defaults({{"kv_lora_rank", 512},
                             {"qk_rope_head_dim", 64},
                             {"qk_nope_head_dim", 128},
                             {"v_head_dim", 128},
                             {"n_routed_experts", 256},
                             {"num_experts_per_tok", 8},
                             {"moe_intermediate_size", 2048}});
}

ModelSpec read_glm4_moe_lite(const ConfigKeys& keys) {
  return read_latent_decoder(with_latent_defaults(keys.with_defaults({{"vocab_size", 154'880},
                                                                      {"intermediate_size", 10'240},
                                                                      {"moe_intermediate_size", 1536},
                                                                      {"num_attention_heads", 20},
                                                                      {"n_routed_experts", 64},
                                                                      {"num_experts_per_tok", 4},
                                                                      {"q_lora_rank", 768},
                                                                      {"qk_nope_head_dim", 192},
                                                                      {"v_head_dim", 256},
                                                                      {"first_k_dense_replace", 1}})));
}

ModelSpec read_mistral4(const ConfigKeys& keys) {
  return read_latent_decoder(with_latent_defaults(keys.with_defaults({{"vocab_size", 131'072},
                                                                      {"intermediate_size", 12'288},
                                                                      {"num_attention_heads", 32},
                                                                      {"n_routed_experts", 128},
                                                                      {"num_experts_per_tok", 4},
                                                                      {"q_lora_rank", 1024},
                                                                      {"kv_lora_rank", 256},
                                                                      {"qk_nope_head_dim", 64}})));
}

// Latent attention with an indexer.

Indexer read_indexer(const ConfigKeys& keys) {
  return {.heads = keys.size_or("index_n_heads", 64, max_heads),
          .dim = keys.size_or("index_head_dim", 128, max_head_dim),
          .top_k = keys.size_or("index_topk", 2048, max_window)};
}

/// The layers that take an earlier layer's picks: by a list of words, by letters, or by a period.
LayerRule read_shared_indexers(const ConfigKeys& keys, int layers) {
  const int period = std::max(keys.size_or("index_topk_freq", 1, max_layers, 0), 1);
  const int offset = keys.size_or("index_skip_topk_offset", 2, max_layers, 0);
  LayerRule shares = [=](int index) { return std::max(index - offset + 1, 0) % period != 0; };
  constexpr std::string_view pattern_key = "index_topk_pattern";
  if (keys.is_text(pattern_key)) {
    const std::string letters = keys.text(pattern_key);
    if (letters.find_first_not_of("FS") != std::string::npos) {
      throw keys.error(pattern_key, "expected F (full) or S (shared) for each layer");
    }
    if (std::ssize(letters) < layers) throw wrong_length(keys, pattern_key, letters.size(), layers);
    shares = [letters](int index) { return letters[index] == 'S'; };
  } else {
    shares = layers_with_word(keys, pattern_key, layers, "full", "shared", shares, max_layers);
  }
  shares = layers_with_word(keys, "indexer_types", layers, "full", "shared", shares, max_layers);
  if (shares(0)) throw keys.error("indexer_types", "the first layer has no earlier indexer to share");
  return shares;
}

ModelSpec read_indexed_decoder(const ConfigKeys& keys) {
  ModelSpec spec = read_latent_decoder(with_latent_defaults(keys));
  read_layer_words(keys, "layer_types", spec.layers, {"indexed_attention"});
  spec.part<Attention>().indexer = read_indexer(keys);
  const LayerRule shares = read_shared_indexers(keys, spec.layers);
  if (shares(spec.layers - 1)) set_mtp_pattern(spec, {expert_block});  // with an indexer of its own
  change_attention(spec, [&](int index, Attention& attention) { attention.indexer->shared = shares(index); });
  return spec;
}

ModelSpec read_deepseek_v32(const ConfigKeys& keys) {
  return read_indexed_decoder(keys.with_defaults({{"vocab_size", 129'280},
                                                  {"intermediate_size", 18'432},
                                                  {"num_attention_heads", 128},
                                                  {"q_lora_rank", 1536},
                                                  {"first_k_dense_replace", 3}}));
}

ModelSpec read_glm_moe_dsa(const ConfigKeys& keys) {
  return read_indexed_decoder(keys.with_defaults({{"vocab_size", 154'880},
                                                  {"intermediate_size", 12'288},
                                                  {"num_attention_heads", 64},
                                                  {"q_lora_rank", 2048},
                                                  {"qk_nope_head_dim", 192},
                                                  {"v_head_dim", 256},
                                                  {"index_n_heads", 32},
                                                  {"first_k_dense_replace", 3}}));
}

std::vector<int> read_kv_sources(const ConfigKeys& keys, int layers) {
  constexpr std::string_view key = "kv_source_layers";
  std::vector<int> sources = keys.indices(key);
  if (keys.has(key) && std::ssize(sources) != layers) throw wrong_length(keys, key, sources.size(), layers);
  for (int index = 0; index < layers; ++index) {
    if (!keys.has(key)) sources.push_back(index);
    if (sources[index] > index || sources[sources[index]] != sources[index]) {
      throw keys.error(key, fmt::format("layer {} must name itself, or an earlier layer that names itself", index));
    }
  }
  return sources;
}

ModelSpec read_mistral_large4(const ConfigKeys& keys) {
  if (keys.has("q_lora_rank")) throw not_modelled(keys, "q_lora_rank");
  ModelSpec spec = read_indexed_decoder(keys.with_defaults({{"vocab_size", 204'800},
                                                            {"intermediate_size", 24'576},
                                                            {"moe_intermediate_size", 6144},
                                                            {"num_attention_heads", 64},
                                                            {"n_routed_experts", 128},
                                                            {"num_experts_per_tok", 4},
                                                            {"qk_nope_head_dim", 64},
                                                            {"index_n_heads", 32},
                                                            {"first_k_dense_replace", 1}}));
  const int period = keys.size_or("no_rope_layer_interval", 4, max_layers);
  const LayerRule has_rope =
      layers_with_mark(keys, "no_rope_layers", spec.layers, [&](int index) { return (index + 1) % period != 0; });
  spec.outer.other_parameters = spec.part<Attention>().latent->rope_dim / 2;  // one for each rotary frequency
  const std::vector<int> sources = read_kv_sources(keys, spec.layers);
  change_layers(spec, [&](int index, Layer& layer) {
    auto& attention = std::get<Attention>(layer.mixer);
    if (!has_rope(index)) attention.latent->rope_dim = 0;
    attention.shared_kv = sources[index] != index;
    // Each softmax has a scale and a bias for each head, and an indexer has a LayerNorm on its input.
    layer.other_parameters =
        std::int64_t{2} *
        (attention.heads + (attention.indexer->shared ? 0 : attention.indexer->heads + spec.outer.hidden));
  });
  return spec;
}

// DeepSeek-V4.

constexpr std::string_view picking_layer = "compressed_sparse_attention";
constexpr std::string_view pooling_layer = "heavily_compressed_attention";

std::vector<std::string> read_v4_layer_types(const ConfigKeys& keys, int layers) {
  std::vector<std::string> types =
      read_layer_words(keys, "layer_types", layers, {"sliding_attention", picking_layer, pooling_layer}, max_layers);
  const std::vector<int> ratios = keys.indices("compress_ratios");
  if (!types.empty()) return types;
  if (keys.has("compress_ratios") && std::ssize(ratios) < layers) {
    throw wrong_length(keys, "compress_ratios", ratios.size(), layers);
  }
  for (int index = 0; index < layers; ++index) {
    const int usual = index > 2 && index % 2 == 1 ? 4 : 128;
    const int ratio = ratios.empty() ? usual : ratios[index];
    if (ratio != 0 && ratio != 4 && ratio != 128) {
      throw keys.error("compress_ratios", fmt::format("this family has layers of 0, 4 and 128, not of {}", ratio));
    }
    types.emplace_back(ratio == 0 ? "sliding_attention" : ratio == 4 ? picking_layer : pooling_layer);
  }
  return types;
}

void read_v4_compression(const ConfigKeys& keys, ModelSpec& spec) {
  const ConfigKeys rates = keys.section("compress_rates");
  const int picking = keys.size_or("compress_rate_csa", rates.size_or(picking_layer, 4, max_head_dim), max_head_dim);
  const int pooling = keys.size_or("compress_rate_hca", rates.size_or(pooling_layer, 128, max_head_dim), max_head_dim);
  const Indexer indexer = read_indexer(keys);
  const std::vector<std::string> types = read_v4_layer_types(keys, spec.layers);
  change_attention(spec, [&](int index, Attention& attention) {
    if (types[index] == pooling_layer) attention.compression->ratio = pooling;
    if (types[index] != picking_layer) return;
    attention.compression->ratio = picking;
    attention.indexer = indexer;
  });
}

ModelSpec read_deepseek_v4(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 129'280},
                                              {"num_attention_heads", 64},
                                              {"num_key_value_heads", 1},
                                              {"head_dim", 512},
                                              {"sliding_window", 128},
                                              {"n_routed_experts", 256},
                                              {"num_experts_per_tok", 6},
                                              {"moe_intermediate_size", 2048},
                                              {"index_topk", 512}});
  require_size(keys, "num_key_value_heads", 1);
  ModelSpec spec = read_decoder(keys, {MixerKind::windowed, FeedForwardKind::experts});
  spec.outer.residual_streams = keys.size_or("hc_mult", 4, 64, 2);
  spec.part<Moe>() = read_deepseek_experts(keys);
  // A layer that routes by the token's hash still has a router, for the experts' weights.
  read_layer_words(keys, "mlp_layer_types", spec.layers, {"hash_moe", "moe"}, max_layers);
  Attention& attention = spec.part<Attention>();
  attention.kv_heads = 1;
  attention.window = keys.size("sliding_window", max_window);
  attention.sinks = true;
  attention.compression = {.q_rank = keys.size_or("q_lora_rank", 1024, max_head_dim),
                           .output_groups = keys.size_or("o_groups", 8, max_heads),
                           .output_rank = keys.size_or("o_lora_rank", 1024, max_head_dim)};
  divide_config_size(keys, "o_groups", attention.heads, attention.compression->output_groups, "attention heads");
  read_v4_compression(keys, spec);
  return spec;
}

// Kimi Linear and K3, where most layers have KDA.

/// The two lists count from 1.
LayerRule read_kda_layers(const ConfigKeys& linear, int layers) {
  if (!linear.has("kda_layers") && !linear.has("full_attn_layers")) {
    return [](int index) { return index == 0 || index % 4 != 0; };
  }
  const LayerRule is_kda = layers_in_list(linear, "kda_layers", std::not_fn(every_layer));
  const LayerRule is_full = layers_in_list(linear, "full_attn_layers", std::not_fn(is_kda));
  for (int number = 1; number <= layers; ++number) {
    if (is_kda(number) != is_full(number)) continue;
    throw linear.error("kda_layers", fmt::format("layer {} must be here or in full_attn_layers, and not both", number));
  }
  return [is_kda](int index) { return is_kda(index + 1); };
}

DeltaNet read_kda(const ConfigKeys& keys, const ConfigKeys& linear) {
  const int heads = linear.size_or("num_heads", keys.size_or("linear_num_heads", 32, max_heads), max_heads);
  const int head_dim = linear.size_or("head_dim", keys.size_or("linear_head_dim", 128, max_head_dim), max_head_dim);
  const int conv = keys.size_or("linear_conv_kernel_dim", 4, max_conv);
  return {.key_heads = heads,
          .value_heads = heads,
          .key_dim = head_dim,
          .value_dim = head_dim,
          .conv = linear.size_or("short_conv_kernel_size", conv, max_conv),
          .channel_decay = true,
          .full_rank_gate = linear.flag("use_full_rank_gate", false),
          .fp32_state = true};  // as its kernels keep it
}

ModelSpec read_kimi_linear(const ConfigKeys& keys) {
  ModelSpec spec = read_latent_decoder(with_latent_defaults(keys.with_defaults({{"vocab_size", 163'840},
                                                                                {"intermediate_size", 9216},
                                                                                {"moe_intermediate_size", 1024},
                                                                                {"num_attention_heads", 32},
                                                                                {"first_k_dense_replace", 1}})));
  const ConfigKeys linear = keys.section("linear_attn_config");
  spec.part<DeltaNet>() = read_kda(keys, linear);
  place_mixer(spec, MixerKind::delta_net,
              layers_with_word(keys, "layer_types", spec.layers, "full_attention", "linear_attention",
                               read_kda_layers(linear, spec.layers)));
  if (keys.flag("mla_use_output_gate", false)) spec.part<Attention>().output_gate = OutputGate::per_value;
  Moe& moe = spec.part<Moe>();
  moe.latent = keys.size_or("routed_expert_hidden_size", 0, max_hidden);
  moe.latent_norm = keys.flag("latent_moe_use_norm", false) && moe.latent > 0;
  // Each part, and the head, weighs the outputs of earlier blocks of layers, with a norm and a query of its own.
  spec.outer.residual_block = keys.size_or("attn_res_block_size", 0, max_layers);
  return spec;
}

}  // namespace

std::vector<ConfigFamily> deepseek_families() {
  return {{"deepseek_v2", "DeepseekV2", read_deepseek_v2},
          {"deepseek_v3", "DeepseekV3", read_deepseek_v3},
          {"kimi_k2", "KimiK2", read_deepseek_v3},
          {"deepseek_v32", "DeepseekV32", read_deepseek_v32},
          {"deepseek_v4", "DeepseekV4", read_deepseek_v4},
          {"glm4_moe", "Glm4Moe", read_glm4_moe},
          {"glm4_moe_lite", "Glm4MoeLite", read_glm4_moe_lite},
          {"glm_moe_dsa", "GlmMoeDsa", read_glm_moe_dsa},
          {"mistral4", "Mistral4", read_mistral4},
          {"mistral_large4_text", "MistralLarge4", read_mistral_large4},
          {"kimi_linear", "KimiLinear", read_kimi_linear}};
}

}  // namespace ringsim
