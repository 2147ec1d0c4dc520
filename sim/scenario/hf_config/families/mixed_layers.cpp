// Families of grouped-query attention whose files list what each layer has.

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "sim/core/arithmetic.hpp"
#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

/// By `mlp_layer_types`, by the older `moe_layer_freq`, or by the family's rule.
LayerRule read_sparse_layers(const ConfigKeys& keys, int layers, const LayerRule& otherwise, int spare = 0) {
  const LayerRule older = layers_with_mark(keys, "moe_layer_freq", layers, otherwise);
  return layers_with_word(keys, "mlp_layer_types", layers, "dense", "sparse", older, spare);
}

ModelSpec read_llama4(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 202'048},
                                              {"intermediate_size", 8192},
                                              {"intermediate_size_mlp", 16'384},
                                              {"num_attention_heads", 40},
                                              {"num_key_value_heads", 8},
                                              {"head_dim", 128},
                                              {"num_local_experts", 16},
                                              {"num_experts_per_tok", 1},
                                              {"attention_chunk_size", 8192}});
  ModelSpec spec = read_decoder(keys, expert_block);
  read_attention_bias(keys, spec);
  Moe& moe = spec.part<Moe>() = read_config_experts(keys, "num_local_experts", "intermediate_size");
  moe.shared_width = moe.width;
  const int step = keys.size_or("interleave_moe_layer_step", 1, max_layers);
  place_experts(keys, spec, layers_in_list(keys, "moe_layers", [&](int index) { return (index + 1) % step == 0; }),
                "intermediate_size_mlp");

  // Despite its name, no_rope_layers marks the layers with rotary positions. Those attend within chunks.
  const int period = keys.size_or("no_rope_layer_interval", 4, max_layers);
  LayerRule has_rope = [&](int index) { return (index + 1) % period != 0; };
  if (keys.length("no_rope_layers") > 0) has_rope = layers_with_mark(keys, "no_rope_layers", spec.layers, has_rope);
  const int chunk = keys.size_or("attention_chunk_size", 0, max_window);
  place_mixer(spec, MixerKind::windowed,
              layers_with_word(keys, "layer_types", spec.layers, "full_attention", "chunked_attention",
                               [&](int index) { return chunk > 0 && has_rope(index); }));
  if (spec.has(MixerKind::windowed)) {
    spec.part<Attention>().window = keys.size("attention_chunk_size", max_window);
    spec.part<Attention>().chunked = true;
  }
  const bool has_norm = keys.flag("use_qk_norm", true);
  change_attention(spec, [&](int index, Attention& attention) {
    if (has_norm && has_rope(index)) attention.qk_norm = QkNorm::unweighted;
  });
  return spec;
}

// MiMo-V2.

Attention read_mimo_windowed_heads(const ConfigKeys& keys, const Attention& full) {
  Attention windowed = full;
  windowed.heads = keys.size_or("swa_num_attention_heads", full.heads, max_heads);
  windowed.kv_heads = keys.size_or("swa_num_key_value_heads", 2 * full.kv_heads, max_heads);
  divide_config_size(keys, "swa_num_key_value_heads", windowed.heads, windowed.kv_heads, "attention heads");
  windowed.dim_qk = keys.size_or("swa_head_dim", full.dim_qk, max_head_dim);
  windowed.dim_v = keys.size_or("swa_v_head_dim", full.dim_v, max_head_dim);
  windowed.sinks = keys.flag("add_swa_attention_sink_bias", true);
  return windowed;
}

ModelSpec read_mimo_v2(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 152'576},
                                              {"intermediate_size", 16'384},
                                              {"num_attention_heads", 64},
                                              {"num_key_value_heads", 4},
                                              {"head_dim", 192},
                                              {"v_head_dim", 128},
                                              {"n_routed_experts", 256},
                                              {"num_experts_per_tok", 8},
                                              {"moe_intermediate_size", 2048},
                                              {"sliding_window", 129}});
  ModelSpec spec = read_decoder(keys, expert_block);
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"n_routed_experts", "num_local_experts"}), "moe_intermediate_size");
  place_experts(keys, spec, read_sparse_layers(keys, spec.layers, [](int index) { return index > 0; }));
  const int window = keys.size_or("sliding_window_size", read_window(keys), max_window);
  keys.accept("attention_chunk_size");  // its files repeat the window here
  place_windows(keys, spec, window, layers_with_mark(keys, "hybrid_layer_pattern", spec.layers, [](int index) {
                  return index > 0 && (index + 1) % 6 != 0;
                }));
  set_mtp_pattern(spec, {{MixerKind::windowed, FeedForwardKind::dense}});
  Attention& full = spec.part<Attention>();
  full.dim_v = keys.size_or("v_head_dim", full.dim_qk, max_head_dim);
  full.qkv_bias = keys.flag("attention_bias", false);
  full.sinks = keys.flag("add_full_attention_sink_bias", false);
  const Attention windowed = read_mimo_windowed_heads(keys, full);
  change_attention(spec, [&](int /*index*/, Attention& attention) {
    if (attention.window > 0) attention = windowed;
  });
  return spec;
}

// MiniMax-M3.

/// The checkpoint's own code nests these keys, and Transformers does not.
Indexer read_block_indexer(const ConfigKeys& keys, const ConfigKeys& nested) {
  const auto size = [&](const char* key, const char* nested_key, int usual, int max) {
    return nested.size_or(nested_key, keys.size_or(key, usual, max), max);
  };
  const int block = size("index_block_size", "sparse_block_size", 128, max_head_dim);
  return {.heads = size("index_n_heads", "sparse_num_index_heads", 4, max_heads),
          .dim = size("index_head_dim", "sparse_index_dim", 128, max_head_dim),
          .top_k = block * size("index_topk_blocks", "sparse_topk_blocks", 16, max_window / block),
          .block = block};
}

ModelSpec read_minimax_m3(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 200'064},
                                              {"intermediate_size", 3072},
                                              {"dense_intermediate_size", 12'288},
                                              {"num_attention_heads", 64},
                                              {"num_key_value_heads", 4},
                                              {"head_dim", 128},
                                              {"num_local_experts", 128},
                                              {"num_experts_per_tok", 4}});
  ModelSpec spec = read_decoder(keys, expert_block);
  require_word(keys, "qk_norm_type", "per_head");
  if (keys.flag("use_qk_norm", true)) spec.part<Attention>().qk_norm = QkNorm::per_head;
  require_size(keys, "n_shared_experts", 1);
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"num_local_experts", "num_experts"}), "intermediate_size");
  spec.part<Moe>().shared_width = keys.size_or("shared_intermediate_size", 3072, max_width, 0);
  place_experts(keys, spec, read_sparse_layers(keys, spec.layers, every_layer), "dense_intermediate_size");

  const ConfigKeys nested = keys.section("sparse_attention_config");
  const Indexer indexer = read_block_indexer(keys, nested);
  const LayerRule is_sparse =
      layers_with_word(keys, "layer_types", spec.layers, "full_attention", "indexed_attention",
                       layers_with_mark(nested, "sparse_attention_freq", spec.layers, std::not_fn(every_layer)));
  const LayerRule lacks_values = layers_with_mark(nested, "sparse_disable_index_value", spec.layers, every_layer);
  change_attention(spec, [&](int index, Attention& attention) {
    if (!is_sparse(index)) return;
    require_flag(nested, "use_sparse_attention", true);
    if (!lacks_values(index)) throw not_modelled(nested, "sparse_disable_index_value");
    attention.indexer = indexer;
  });
  return spec;
}

// Step 3.5 and 3.7.

/// `moe_layers_enum` is a list of layers, or their numbers with commas between them.
LayerRule read_step_expert_layers(const ConfigKeys& keys) {
  constexpr std::string_view key = "moe_layers_enum";
  const int first = keys.size_or("first_k_dense_replace", 3, max_layers, 0);
  if (!keys.is_text(key)) return layers_in_list(keys, key, [=](int index) { return index >= first; });
  std::string text = keys.text(key);
  std::ranges::replace(text, ',', ' ');
  std::istringstream numbers(text);
  std::vector<int> listed;
  for (int index = 0; numbers >> index;) listed.push_back(index);
  if (!numbers.eof()) throw keys.error(key, "expected layers' numbers with commas between them");
  return [listed](int index) { return std::ranges::count(listed, index) > 0; };
}

void read_step_windowed_heads(const ConfigKeys& keys, ModelSpec& spec) {
  const ConfigKeys other = keys.section("attention_other_setting");
  require_word(other, "attention_type", "sliding_attention");
  Attention windowed = spec.part<Attention>();
  require_size(other, "head_dim", windowed.dim_qk);
  windowed.heads = other.size_or("num_attention_heads", windowed.heads, max_heads);
  windowed.heads = keys.size_or("num_sliding_attention_heads", windowed.heads, max_heads);
  windowed.kv_heads = other.size_or("num_attention_groups", windowed.kv_heads, max_heads);
  divide_config_size(other, "num_attention_groups", windowed.heads, windowed.kv_heads, "attention heads");
  change_attention(spec, [&](int /*index*/, Attention& attention) {
    if (attention.window > 0) attention = windowed;
  });
  read_per_layer_heads(keys, spec);
}

ModelSpec read_step(const ConfigKeys& file) {
  const ConfigKeys keys = file.with_defaults({{"vocab_size", 128'815},
                                              {"intermediate_size", 11'264},
                                              {"num_attention_heads", 64},
                                              {"num_key_value_heads", 8},
                                              {"head_dim", 128},
                                              {"n_routed_experts", 288},
                                              {"num_experts_per_tok", 8},
                                              {"moe_intermediate_size", 1280}});
  ModelSpec spec = read_decoder(keys, expert_block);
  read_attention_bias(keys, spec);
  require_word(keys, "att_impl_type", "GQA");
  spec.part<Attention>().qk_norm = QkNorm::per_head;
  if (keys.flag("use_head_wise_attn_gate", true)) spec.part<Attention>().output_gate = OutputGate::per_head;
  const auto experts_key = keys.spelling({"n_routed_experts", "moe_num_experts", "num_experts", "num_local_experts"});
  Moe& moe = spec.part<Moe>() = read_config_experts(keys, experts_key, "moe_intermediate_size");
  moe.shared_width = keys.size_or(keys.spelling({"share_expert_dim", "share_expert_dims"}), 1280, max_width, 0);
  require_size(keys, "n_shared_experts", 1);
  // The lists may go on through the layers of multi-token prediction.
  const int drafts = keys.size_or(keys.spelling({"num_nextn_predict_layers", "num_mtp_layers"}), 0, max_layers, 0);
  place_experts(keys, spec, read_sparse_layers(keys, spec.layers, read_step_expert_layers(keys), drafts));
  place_windows(keys, spec, read_window(keys), std::not_fn(every_layer), drafts);
  if (drafts > 0) {
    const MixerKind mixer = spec.has(MixerKind::windowed) ? MixerKind::windowed : MixerKind::attention;
    set_mtp_pattern(spec, {{mixer, FeedForwardKind::dense}});
  }
  read_step_windowed_heads(keys, spec);
  return spec;
}

// Llama-Nemotron, whose blocks an architecture search chose one by one.

/// Whether the block has the part.
bool read_searched_part(const ConfigKeys& part) {
  if (part.flag("no_op", false)) return false;
  for (const char* key : {"replace_with_linear", "sparsify", "window_length", "num_sink_tokens", "mamba", "moe"}) {
    if (part.is_set_but_unread(key)) throw not_modelled(part, key);
  }
  return true;
}

/// Llama's rule: two thirds of the multiple, rounded up to 256.
int read_searched_width(const ConfigKeys& ffn, int hidden) {
  if (!ffn.has("ffn_mult")) return ffn.size("intermediate_size", max_width);
  const double multiple = ffn.number_or("ffn_mult", 0, 1.5 * max_width / hidden);
  return round_up(std::max(static_cast<int>(2 * multiple * hidden / 3), 1), 256);
}

ModelSpec read_nemotron_nas(const ConfigKeys& keys) {
  ModelSpec spec = read_config_frame(keys, {});
  spec.part<Attention>() = read_config_attention(keys, spec.outer.hidden);
  read_attention_bias(keys, spec);
  spec.part<DenseFfn>().bias = keys.flag("mlp_bias", false);
  const std::vector<ConfigKeys> blocks = keys.sections("block_configs");
  if (std::ssize(blocks) != spec.layers) throw wrong_length(keys, "block_configs", blocks.size(), spec.layers);
  for (int index = 0; index < spec.layers; ++index) {
    if (read_searched_part(blocks[index].section("attention"))) spec.pattern[index].mixer = MixerKind::attention;
    if (read_searched_part(blocks[index].section("ffn"))) spec.pattern[index].feed_forward = FeedForwardKind::dense;
  }
  if (!spec.has<Attention>() && !spec.has<DenseFfn>()) throw keys.error("block_configs", "every block is empty");
  change_layers(spec, [&](int index, Layer& layer) {
    if (auto* attention = std::get_if<Attention>(&layer.mixer)) {
      const ConfigKeys own = blocks[index].section("attention");
      const int group = own.size("n_heads_in_group", max_heads);
      attention->kv_heads = divide_config_size(own, "n_heads_in_group", attention->heads, group, "attention heads");
    }
    if (auto* ffn = std::get_if<DenseFfn>(&layer.feed_forward)) {
      ffn->width = read_searched_width(blocks[index].section("ffn"), spec.outer.hidden);
    }
  });
  return spec;
}

}  // namespace

std::vector<ConfigFamily> mixed_layer_families() {
  return {{"llama4_text", "Llama4", read_llama4}, {"mimo_v2_flash", "MiMoV2Flash", read_mimo_v2},
          {"mimo_v2", "MiMoV2", read_mimo_v2},    {"minimax_m3_vl_text", "MiniMaxM3Sparse", read_minimax_m3},
          {"step3p5", "Step3p5", read_step},      {"nemotron-nas", "DeciLM", read_nemotron_nas}};
}

}  // namespace ringsim
