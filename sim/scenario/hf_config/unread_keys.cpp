#include "sim/scenario/hf_config/unread_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

/// Each changes the counts in some family, in a way that YAML can describe.
constexpr std::array structural_keys{
    // Experts
    "num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts", "n_shared_experts", "num_shared_experts",
    "shared_expert_intermediate_size", "shared_intermediate_size", "moe_latent_size", "zero_expert_num",
    "mlp_layer_types", "routed_expert_hidden_size", "enable_moe_block", "use_double_wide_mlp", "moe_layers_enum",
    // Attention
    "kv_lora_rank", "q_lora_rank", "sliding_window", "sliding_window_pattern", "interleaved_sliding_window",
    "attention_chunk_size", "index_topk", "sparse_attention_config", "num_kv_shared_layers",
    "num_key_value_heads_per_layer", "num_attention_heads_per_layer", "use_bidirectional_attention", "multi_query",
    "attn_output_gate", "attention_output_gate", "use_head_wise_attn_gate", "gating", "use_qk_norm", "qk_layernorm",
    "global_head_dim", "num_global_key_value_heads", "swa_num_key_value_heads", "attention_k_eq_v", "kv_source_layers",
    "mla_use_output_gate", "index_n_heads", "indexer_types", "compress_ratios", "multi_query_attention", "use_cla",
    "attention_window_size", "attention_other_setting", "sink",
    // Layers
    "layer_types", "layers_block_type", "hybrid_override_pattern", "attn_layer_idx", "block_configs",
    "per_layer_config", "full_attention_interval", "linear_attn_config", "attention_bias", "mlp_bias",
    "hybrid_layer_pattern", "linear_num_key_heads", "hc_mult", "attn_res_block_size", "hidden_size_per_layer_input",
    "draft_vocab_size"};

struct MissingMechanism {
  std::string_view name;
  std::array<std::string_view, 4> keys;  // any of which shows it
  std::string_view model_type = {};      // of which a part shows it
};

constexpr std::string_view lightning_attention = "lightning attention";

constexpr std::array missing{
    MissingMechanism{lightning_attention, {"linear_attn_alpha_factor", "lightning_nh", "linear_silu"}, "minimax_text"},
    MissingMechanism{"attention and Mamba side by side in a layer", {"mamba_d_ssm"}, "falcon_h1"},
    MissingMechanism{"attention blocks that share their weights", {"num_mem_blocks"}, "zamba"},
    MissingMechanism{"short convolutions in place of attention", {"conv_L_cache"}, "lfm2"},
    MissingMechanism{"convolutions inside attention", {"cca_time0", "rel_extent"}},
    MissingMechanism{"RWKV's recurrence", {}, "rwkv"},
    MissingMechanism{"xLSTM's recurrence", {}, "xlstm"},
    MissingMechanism{"Griffin's recurrence (RG-LRU)", {"lru_width"}, "recurrent_gemma"},
    MissingMechanism{"cross-attention", {"cross_attention_layers", "add_cross_attention", "is_encoder_decoder"}},
    MissingMechanism{"differential attention", {"lambda_std_dev"}},
    MissingMechanism{"dual chunk attention", {"dual_chunk_attention_config"}},
    MissingMechanism{"block-sparse attention without an indexer", {"sparse_config", "blocksparse_block_size"}},
    MissingMechanism{"an indexer that pools its keys", {"index_kpool", "indexer_compress_ratio", "index_pool_size"}},
    MissingMechanism{"low-rank hyper-connections", {"hc_lowrank"}},
    MissingMechanism{"alternating updates (AltUp)", {"altup_num_inputs"}, "gemma3n"},
    MissingMechanism{"n-gram embeddings", {"ngram_size", "engram_layer_ids", "ngram_vocab_size_ratio"}},
    MissingMechanism{"layers that run several times",
                     {"total_ut_steps", "num_loops", "n_recurrent_loops", "loop_num_passes"}},
    MissingMechanism{"experts on a shortcut around two attention blocks", {}, "longcat_flash"},
    MissingMechanism{"attention and an FFN side by side", {"parallel_attn", "use_parallel_residual"}}};

std::string_view telling_key(const ConfigKeys& keys, const MissingMechanism& mechanism) {
  const auto* found = std::ranges::find_if(mechanism.keys, [&](auto key) { return keys.is_set_but_unread(key); });
  return found == mechanism.keys.end() ? std::string_view() : *found;
}

/// MiniMax marks a layer of lightning attention with 0, and one of softmax attention with 1.
bool lists_lightning_layers(const ConfigKeys& keys) {
  return std::ranges::count(keys.indices("attn_type_list"), 0) > 0;
}

InputError lacking(const ConfigKeys& keys, std::string_view key, std::string_view mechanism) {
  return keys.error(key, fmt::format("this setting gives the model {}, which ringsim does not model; remove it if it "
                                     "has no effect",
                                     mechanism));
}

/// Keys that only repeat what the family does anyway.
void accept_redundant_keys(const ConfigKeys& keys, const ModelSpec& spec) {
  const Attention& attention = spec.part<Attention>();
  for (const char* key : {"use_qk_norm", "qk_layernorm"}) {
    if (attention.qk_norm != QkNorm::none) keys.flag(key, true);
  }
  if (attention.qkv_bias) keys.flag("attention_bias", true);
  if (spec.has<Attention>()) require_size(keys, "v_head_dim", attention.dim_v);
}

}  // namespace

std::string missing_mechanisms(const ConfigKeys& keys) {
  const std::string model_type = keys.text("model_type");
  std::vector<std::string> names;
  for (const MissingMechanism& mechanism : missing) {
    const bool by_type = !mechanism.model_type.empty() && model_type.find(mechanism.model_type) != std::string::npos;
    const bool by_list =
        mechanism.name == lightning_attention && (model_type == "minimax" || lists_lightning_layers(keys));
    if (by_type || by_list || !telling_key(keys, mechanism).empty()) names.emplace_back(mechanism.name);
  }
  if (!names.empty()) return fmt::format("{}", fmt::join(names, " and "));
  for (const std::string& type : keys.texts("layer_types")) {
    if (type == "full_attention" || type == "sliding_attention") continue;
    return fmt::format("its own kind of '{:.60}' layer", type);
  }
  return "";
}

void check_nothing_structural_is_unread(const ConfigKeys& keys, const ModelSpec& spec) {
  accept_redundant_keys(keys, spec);
  if (lists_lightning_layers(keys)) throw lacking(keys, "attn_type_list", lightning_attention);
  for (const MissingMechanism& mechanism : missing) {
    if (const std::string_view key = telling_key(keys, mechanism); !key.empty())
      throw lacking(keys, key, mechanism.name);
  }
  for (const char* key : structural_keys) {
    if (keys.is_set_but_unread(key)) throw not_modelled(keys, key);
  }
  require_flag(keys, "is_causal", true);
}

}  // namespace ringsim
