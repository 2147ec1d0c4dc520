#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/arithmetic.hpp"
#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

constexpr LayerKind mamba_block{MixerKind::mamba, FeedForwardKind::none};

int read_inner_width(const ConfigKeys& keys, std::string_view expand_key, int hidden) {
  return hidden * keys.size_or(expand_key, 2, max_width / hidden);
}

int read_step_rank(const ConfigKeys& keys, std::string_view key, int hidden) {
  const int automatic = ceil_div(hidden, 16);
  return keys.equals(key, "auto") ? automatic : keys.size_or(key, automatic, max_head_dim);
}

/// Mamba-2's heads, from the inner width, and its groups of heads.
void split_into_heads(const ConfigKeys& keys, std::string_view head_dim_key, std::string_view groups_key,
                      int default_groups, Mamba& mamba) {
  const int head_dim = keys.size_or(head_dim_key, 64, max_head_dim);
  mamba.heads = divide_config_size(keys, head_dim_key, mamba.inner, head_dim, "inner channels");
  mamba.groups = keys.size_or(groups_key, default_groups, max_heads);
  divide_config_size(keys, groups_key, mamba.heads, mamba.groups, "Mamba heads");
}

ModelSpec read_pure_mamba(const ConfigKeys& keys, int version) {
  ModelSpec spec = read_config_frame(keys.with_defaults({{"tie_word_embeddings", version == 1 ? 1 : 0}}), mamba_block);
  spec.part<Mamba>() = {.version = version,
                        .inner = read_inner_width(keys, "expand", spec.outer.hidden),
                        .state = keys.size_or("state_size", version == 1 ? 16 : 128, max_head_dim),
                        .conv = keys.size_or("conv_kernel", 4, max_conv),
                        .conv_bias = keys.flag("use_conv_bias", true),
                        .projection_bias = keys.flag("use_bias", false)};
  return spec;
}

ModelSpec read_mamba1(const ConfigKeys& keys) {
  ModelSpec spec = read_pure_mamba(keys, 1);
  spec.part<Mamba>().inner = keys.size_or("intermediate_size", spec.part<Mamba>().inner, max_width);
  spec.part<Mamba>().step_rank = read_step_rank(keys, "time_step_rank", spec.outer.hidden);
  return spec;
}

ModelSpec read_mamba2(const ConfigKeys& keys) {
  ModelSpec spec = read_pure_mamba(keys, 2);
  Mamba& mamba = spec.part<Mamba>();
  split_into_heads(keys, "head_dim", "n_groups", 8, mamba);
  if (keys.size_or("num_heads", mamba.heads, max_head_dim) != mamba.heads) {
    throw keys.error("num_heads", fmt::format("must be expand x hidden_size / head_dim, which is {}", mamba.heads));
  }
  mamba.chunk = keys.size_or("chunk_size", 256, max_head_dim);
  return spec;
}

ModelSpec read_jamba(const ConfigKeys& keys) {
  ModelSpec spec = read_config_frame(keys, {MixerKind::mamba, FeedForwardKind::dense});
  const int hidden = spec.outer.hidden;
  spec.part<Attention>() = read_config_attention(keys.with_defaults({{"num_key_value_heads", 8}}), hidden);
  spec.part<Mamba>() = {.version = 1,
                        .inner = read_inner_width(keys, "mamba_expand", hidden),
                        .state = keys.size_or("mamba_d_state", 16, max_head_dim),
                        .conv = keys.size_or("mamba_d_conv", 4, max_conv),
                        .step_rank = read_step_rank(keys, "mamba_dt_rank", hidden),
                        .conv_bias = keys.flag("mamba_conv_bias", true),
                        .projection_bias = keys.flag("mamba_proj_bias", false),
                        .inner_norms = true};
  spec.part<Moe>() =
      read_config_experts(keys, keys.spelling({"num_experts", "num_local_experts"}), "intermediate_size");
  spec.part<DenseFfn>().width = spec.part<Moe>().width;

  const int attention_period = keys.size_or("attn_layer_period", 8, max_layers);
  const int attention_offset = keys.size_or("attn_layer_offset", 4, attention_period - 1, 0);
  const int expert_period = keys.size_or("expert_layer_period", 2, max_layers);
  const int expert_offset = keys.size_or("expert_layer_offset", 1, expert_period - 1, 0);
  for (int index = 0; index < spec.layers; ++index) {
    LayerKind& kind = spec.pattern[index];
    if (index % attention_period == attention_offset) kind.mixer = MixerKind::attention;
    if (index % expert_period == expert_offset && spec.part<Moe>().experts > 1) {
      kind.feed_forward = FeedForwardKind::experts;
    }
  }
  return spec;
}

/// Nemotron-H's layers have one part each, named by a word or by a letter. Empty if the file has neither key.
std::vector<LayerKind> read_nemotron_layers(const ConfigKeys& keys, std::string_view words_key,
                                            std::string_view letters_key) {
  constexpr LayerKind attention{.mixer = MixerKind::attention};
  constexpr LayerKind dense{.feed_forward = FeedForwardKind::dense};
  constexpr LayerKind experts{.feed_forward = FeedForwardKind::experts};
  using Name = std::pair<std::string_view, LayerKind>;
  constexpr std::array names{
      Name{"M", mamba_block}, Name{"mamba", mamba_block},   Name{"linear_attention", mamba_block},
      Name{"*", attention},   Name{"attention", attention}, Name{"full_attention", attention},
      Name{"-", dense},       Name{"mlp", dense},           Name{"E", experts},
      Name{"moe", experts}};

  std::string_view key = words_key;
  std::vector<std::string> words = keys.texts(key);
  const std::string letters = keys.text(letters_key);
  if (words.empty()) {
    key = letters_key;
    for (const char letter : letters.substr(0, max_layers + 1)) words.emplace_back(1, letter);
  }
  if (words.size() > max_layers) throw keys.error(key, fmt::format("lists over {} layers", max_layers));
  std::vector<LayerKind> pattern;
  for (const std::string& word : words) {
    const auto* found = std::ranges::find(names, word, &Name::first);
    if (found == names.end()) {
      throw keys.error(key, fmt::format("unknown layer type '{:.60}'; this family has M (mamba), * (attention), "
                                        "- (mlp) and E (moe)",
                                        word));
    }
    pattern.push_back(found->second);
  }
  return pattern;
}

std::vector<LayerKind> read_nemotron_pattern(const ConfigKeys& keys) {
  const std::string_view words_key = keys.spelling({"layers_block_type", "layer_types"});
  std::vector<LayerKind> pattern = read_nemotron_layers(keys, words_key, "hybrid_override_pattern");
  const std::string_view key = keys.length(words_key) > 0 ? words_key : "hybrid_override_pattern";
  if (pattern.empty()) throw keys.error(key, "missing, and it has no default");
  const int layers = keys.size_or("num_hidden_layers", static_cast<int>(pattern.size()), max_layers);
  if (layers != std::ssize(pattern)) throw wrong_length(keys, key, pattern.size(), layers);
  return pattern;
}

ModelSpec read_nemotron_h(const ConfigKeys& keys) {
  ModelSpec spec{.outer = {.hidden = keys.size("hidden_size", max_hidden),
                           .vocab = keys.size("vocab_size", max_vocab),
                           .tied_embeddings = keys.flag("tie_word_embeddings", false)},
                 .pattern = read_nemotron_pattern(keys)};
  spec.layers = static_cast<int>(spec.pattern.size());
  spec.part<Attention>() =
      read_config_attention(keys.with_defaults({{"num_key_value_heads", 8}, {"head_dim", 128}}), spec.outer.hidden);

  Mamba& mamba = spec.part<Mamba>();
  const int heads = keys.size("mamba_num_heads", max_heads);
  mamba = {.inner = heads * keys.size_or("mamba_head_dim", 64, max_width / heads),
           .state = keys.size("ssm_state_size", max_head_dim),
           .conv = keys.size_or(keys.spelling({"conv_kernel", "mamba_d_conv"}), 4, max_conv),
           .chunk = keys.size_or(keys.spelling({"chunk_size", "mamba_chunk_size"}), 128, max_head_dim),
           .conv_bias = keys.flag(keys.spelling({"use_conv_bias", "mamba_conv_bias"}), true),
           .projection_bias = keys.flag("use_bias", false)};
  split_into_heads(keys, "mamba_head_dim", keys.spelling({"n_groups", "mamba_n_groups"}), 8, mamba);

  if (spec.has(FeedForwardKind::dense)) {
    spec.part<DenseFfn>() = {.width = keys.size("intermediate_size", max_width), .gated = false};
  }
  const auto experts_key = keys.spelling({"n_routed_experts", "num_local_experts"});
  require_size(keys, "n_shared_experts", 1);
  if (spec.has(FeedForwardKind::experts)) {
    spec.part<Moe>() = read_config_experts(keys, experts_key, "moe_intermediate_size");
    spec.part<Moe>().shared_width = keys.size("moe_shared_expert_intermediate_size", max_width);
    spec.part<Moe>().gated = false;
    spec.part<Moe>().latent = keys.size_or("moe_latent_size", 0, max_hidden);
  } else {
    keys.accept("moe_latent_size");
    spec.part<DenseFfn>().bias = keys.flag("mlp_bias", false);
  }
  if (keys.size_or("num_nextn_predict_layers", 0, max_layers, 0) > 0) {
    const auto drafting = read_nemotron_layers(keys, "mtp_layers_block_type", "mtp_hybrid_override_pattern");
    set_mtp_pattern(spec, drafting.empty() ? parse_pattern("A E") : drafting);
  }
  return spec;
}

}  // namespace

ModelSpec read_native_mamba_config(const ConfigKeys& keys) {
  const int hidden = keys.size("d_model", max_hidden);
  const int vocab = round_up(keys.size("vocab_size", max_vocab / 2), keys.size_or("pad_vocab_size_multiple", 8, 4096));
  const int ffn_width = round_up(keys.size_or("d_intermediate", 0, max_width, 0), 128);
  ModelSpec spec{.outer = {.hidden = hidden,
                           .vocab = vocab,
                           .tied_embeddings = keys.flag("tie_embeddings", true),
                           .norm_bias = !keys.flag("rms_norm", true)},
                 .layers = keys.size("n_layer", max_layers),
                 .pattern = {{MixerKind::mamba, ffn_width > 0 ? FeedForwardKind::dense : FeedForwardKind::none}}};
  spec.part<DenseFfn>().width = ffn_width;

  const ConfigKeys mixer = keys.section("ssm_cfg");
  const std::string layer = mixer.has("layer") ? mixer.text("layer") : "Mamba1";
  if (layer != "Mamba1" && layer != "Mamba2") {
    throw mixer.error("layer", fmt::format("unknown layer type '{:.60}'; ringsim reads Mamba1 and Mamba2", layer));
  }
  const int version = layer == "Mamba1" ? 1 : 2;
  Mamba& mamba = spec.part<Mamba>();
  mamba = {.version = version,
           .inner = read_inner_width(mixer, "expand", hidden),
           .state = mixer.size_or("d_state", version == 1 ? 16 : 128, max_head_dim),
           .conv = mixer.size_or("d_conv", 4, max_conv),
           .conv_bias = mixer.flag("conv_bias", true),
           .projection_bias = mixer.flag("bias", false)};
  if (version == 1) {
    mamba.step_rank = read_step_rank(mixer, "dt_rank", hidden);
  } else {
    split_into_heads(mixer, "headdim", "ngroups", 1, mamba);
    mamba.chunk = mixer.size_or("chunk_size", 256, max_head_dim);
  }
  if (!mixer.flag("rmsnorm", true)) throw not_modelled(mixer, "rmsnorm");
  for (const char* key : {"d_ssm", "D_has_hdim"}) {
    if (mixer.is_set_but_unread(key)) throw not_modelled(mixer, key);
  }
  return spec;
}

std::vector<ConfigFamily> state_space_families() {
  return {{"mamba", "Mamba", read_mamba1},
          {"falcon_mamba", "FalconMamba", read_mamba1},
          {"mamba2", "Mamba2", read_mamba2},
          {"jamba", "Jamba", read_jamba},
          {"nemotron_h", "NemotronH", read_nemotron_h}};
}

}  // namespace ringsim
