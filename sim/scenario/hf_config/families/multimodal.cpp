// The vision towers of multimodal families. A tower's parameters include its embedder and its projector.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

constexpr int max_patch_pixels = 1024;
constexpr int max_merge = 32;  // along each side
constexpr int max_image_pixels = 1 << 14;

std::int64_t linear(std::int64_t inputs, std::int64_t outputs, bool bias = true) {
  return (inputs + (bias ? 1 : 0)) * outputs;
}

std::int64_t layer_norm(std::int64_t width) { return 2 * width; }

struct TowerLayer {
  bool attention_bias = true;
  bool ffn_bias = true;
  int vectors = 4;  // of the hidden width: two LayerNorms have four, and two RMSNorms two
};

std::int64_t layers_parameters(const VisionTower& tower, const TowerLayer& layer = {}) {
  const std::int64_t values = std::int64_t{tower.heads} * tower.head_dim;
  const std::int64_t attention =
      linear(tower.hidden, 3 * values, layer.attention_bias) + linear(values, tower.hidden, layer.attention_bias);
  const std::int64_t ffn = (tower.gated ? 2 : 1) * linear(tower.hidden, tower.ffn, layer.ffn_bias) +
                           linear(tower.ffn, tower.hidden, layer.ffn_bias);
  return tower.layers * (attention + ffn + std::int64_t{layer.vectors} * tower.hidden);
}

/// The usual sizes, and the family's keys for those that it spells otherwise.
struct TowerKeys {
  VisionTower usual;
  std::string_view layers = "num_hidden_layers";
  std::string_view hidden = "hidden_size";
  std::string_view heads = "num_attention_heads";
  std::string_view ffn = "intermediate_size";
};

VisionTower read_tower_sizes(const ConfigKeys& keys, const TowerKeys& family) {
  VisionTower tower = family.usual;
  tower.layers = keys.size_or(keys.spelling({"num_hidden_layers", family.layers}), tower.layers, max_layers);
  tower.hidden = keys.size_or(keys.has(family.hidden) ? family.hidden : "hidden_size", tower.hidden, max_hidden);
  tower.heads = keys.size_or(keys.spelling({"num_attention_heads", family.heads}), tower.heads, max_heads);
  tower.ffn = keys.size_or(keys.spelling({"intermediate_size", family.ffn}), tower.ffn, max_width);
  tower.head_dim = std::clamp(tower.hidden / tower.heads, 1, max_head_dim);
  tower.patch_pixels = keys.size_or("patch_size", tower.patch_pixels, max_patch_pixels);
  return tower;
}

int read_ffn_by_ratio(const ConfigKeys& keys, int hidden, double usual) {
  return std::max(static_cast<int>(hidden * keys.number_or("mlp_ratio", usual, 1.0 * max_width / hidden)), 1);
}

int read_merged_patches(const ConfigKeys& keys, std::string_view key, int usual_side) {
  const int side = keys.size_or(key, usual_side, max_merge);
  return side * side;
}

std::int64_t read_patch_values(const ConfigKeys& keys, const VisionTower& tower, int frames = 1) {
  const int channels = keys.size_or(keys.spelling({"num_channels", "in_channels", "in_chans"}), 3, 1024);
  return std::int64_t{channels} * frames * tower.patch_pixels * tower.patch_pixels;
}

int read_frames(const ConfigKeys& keys, int usual = 2) { return keys.size_or("temporal_patch_size", usual, 64); }

/// Larger images are cut into tiles of this many patches, each of which attends to itself.
int read_tile_patches(const ConfigKeys& keys, const VisionTower& tower, int usual_pixels) {
  const int side = keys.size_or("image_size", usual_pixels, max_image_pixels) / tower.patch_pixels;
  return side * side;
}

std::int64_t merged_width(const VisionTower& tower) { return std::int64_t{tower.hidden} * tower.patches_per_token; }

/// Two matrices, from a token's patches to the language model's width.
std::int64_t merger_parameters(const VisionTower& tower, int outputs, bool bias = true) {
  return linear(merged_width(tower), merged_width(tower), bias) + linear(merged_width(tower), outputs, bias);
}

// Qwen.

VisionTower read_qwen_tower_sizes(const ConfigKeys& keys, const VisionTower& usual) {
  VisionTower tower = read_tower_sizes(keys, {.usual = usual, .layers = "depth", .heads = "num_heads"});
  tower.patches_per_token = read_merged_patches(keys, "spatial_merge_size", 2);
  return tower;
}

VisionTower read_qwen2_tower(const ConfigKeys& root, int /*text_hidden*/) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower = read_qwen_tower_sizes(keys, {.layers = 32, .hidden = 3584, .heads = 16, .patch_pixels = 14});
  const int outputs = std::exchange(tower.hidden, keys.size_or("embed_dim", 1280, max_hidden));
  tower.head_dim = divide_config_size(keys, "num_heads", tower.hidden, tower.heads, "hidden channels");
  tower.ffn = read_ffn_by_ratio(keys, tower.hidden, 4);
  tower.parameters = linear(read_patch_values(keys, tower, read_frames(keys)), tower.hidden, false) +
                     layers_parameters(tower) + layer_norm(tower.hidden) + merger_parameters(tower, outputs);
  return tower;
}

VisionTower read_qwen2_5_tower(const ConfigKeys& root, int /*text_hidden*/) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower = read_qwen_tower_sizes(
      keys, {.layers = 32, .hidden = 3584, .heads = 16, .ffn = 3420, .gated = true, .patch_pixels = 14});
  const int side = keys.size_or("window_size", 112, max_image_pixels) / tower.patch_pixels;
  tower.window = side * side;
  const LayerRule is_full =
      layers_in_list(keys, "fullatt_block_indexes", [](int index) { return index % 8 == 7 && index < 32; });
  for (int index = 0; index < tower.layers; ++index) tower.full_layers += is_full(index) ? 1 : 0;
  tower.parameters = linear(read_patch_values(keys, tower, read_frames(keys)), tower.hidden, false) +
                     layers_parameters(tower, {.vectors = 2}) + tower.hidden +
                     merger_parameters(tower, keys.size_or("out_hidden_size", 3584, max_hidden));
  return tower;
}

/// Each of the `taps` is a further merger, which feeds an inner layer's patches to the language model.
VisionTower read_tapped_qwen_tower(const ConfigKeys& keys, int taps) {
  VisionTower tower =
      read_qwen_tower_sizes(keys, {.layers = 27, .hidden = 1152, .heads = 16, .ffn = 4304, .patch_pixels = 16});
  const std::int64_t merger = merger_parameters(tower, keys.size_or("out_hidden_size", 3584, max_hidden));
  const int positions = keys.size_or("num_position_embeddings", 2304, max_vocab);
  tower.parameters = linear(read_patch_values(keys, tower, read_frames(keys)) + positions, tower.hidden) +
                     layers_parameters(tower) + layer_norm(tower.hidden) + merger +
                     taps * (layer_norm(merged_width(tower)) + merger);
  return tower;
}

VisionTower read_qwen3_tower(const ConfigKeys& root, int /*text_hidden*/) {
  const ConfigKeys keys = root.section("vision_config");
  constexpr std::string_view taps_key = "deepstack_visual_indexes";
  if (keys.length(taps_key) > 32) throw keys.error(taps_key, "lists over 32 layers");
  return read_tapped_qwen_tower(keys, keys.has(taps_key) ? keys.length(taps_key) : 3);
}

VisionTower read_qwen3_5_tower(const ConfigKeys& root, int /*text_hidden*/) {
  return read_tapped_qwen_tower(root.section("vision_config"), 0);
}

// Gemma.

VisionTower read_gemma3_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower =
      read_tower_sizes(keys, {{.layers = 12, .hidden = 768, .heads = 12, .ffn = 3072, .patch_pixels = 16}});
  tower.window = read_tile_patches(keys, tower, 224);
  const int tokens = root.size_or("mm_tokens_per_image", 256, max_window);
  tower.patches_per_token = std::clamp(tower.window / tokens, 1, max_merge * max_merge);
  const std::int64_t layers = layers_parameters(tower);
  // SigLIP's pooling head is one more layer, with a probe in place of a LayerNorm.
  const std::int64_t head = keys.flag("vision_use_head", true) ? layers / tower.layers - tower.hidden : 0;
  tower.parameters = linear(read_patch_values(keys, tower) + tower.window, tower.hidden) + layers + head +
                     layer_norm(tower.hidden) + tower.hidden + linear(tower.hidden, text_hidden, false);
  return tower;
}

VisionTower read_gemma4_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower = read_tower_sizes(
      keys, {{.layers = 16, .hidden = 768, .heads = 12, .ffn = 3072, .gated = true, .patch_pixels = 16}});
  tower.head_dim = keys.size_or("head_dim", 64, max_head_dim);
  tower.patches_per_token = read_merged_patches(keys, "pooling_kernel_size", 3);
  const int spared_heads = tower.heads - keys.size_or("num_key_value_heads", 12, tower.heads);
  const std::int64_t qk_norms_less_spared = 2 * (1 - std::int64_t{spared_heads} * tower.hidden) * tower.head_dim;
  const int positions = 2 * keys.size_or("position_embedding_size", 10'240, max_vocab);  // of rows and of columns
  tower.parameters = linear(read_patch_values(keys, tower) + positions, tower.hidden, false) +
                     layers_parameters(tower, {.attention_bias = false, .ffn_bias = false}) +
                     tower.layers * qk_norms_less_spared + linear(tower.hidden, text_hidden, false);
  return tower;
}

// The others.

VisionTower read_llama4_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower =
      read_tower_sizes(keys, {{.layers = 34, .hidden = 768, .heads = 16, .ffn = 5632, .patch_pixels = 14}});
  tower.window = read_tile_patches(keys, tower, 448);
  const double side = std::min<double>(1 / keys.number_or("pixel_shuffle_ratio", 0.5, 1), max_merge);
  tower.patches_per_token = static_cast<int>(std::lround(side * side));
  const int adapter_width = keys.size_or("projector_output_dim", 4096, max_width);
  const std::int64_t projector = linear(tower.ffn, keys.size_or("projector_input_dim", 4096, max_width), false) +
                                 linear(adapter_width, adapter_width, false) +
                                 linear(keys.size_or("vision_output_dim", 7680, max_width), text_hidden, false);
  // A class token, and a position for it and for each patch.
  tower.parameters = linear(read_patch_values(keys, tower) + tower.window + 2, tower.hidden, false) +
                     layers_parameters(tower) + 2 * layer_norm(tower.hidden) + projector;
  return tower;
}

VisionTower read_pixtral_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  require_word(keys, "model_type", "pixtral");
  VisionTower tower = read_tower_sizes(
      keys, {{.layers = 24, .hidden = 1024, .heads = 16, .ffn = 4096, .gated = true, .patch_pixels = 16}});
  tower.patches_per_token = read_merged_patches(root, "spatial_merge_size", 2);
  const bool bias = root.flag("multimodal_projector_bias", false);
  if (root.length("vision_feature_layer") > 1) throw not_modelled(root, "vision_feature_layer");
  const std::int64_t projector = tower.hidden + linear(merged_width(tower), tower.hidden, false) +
                                 linear(tower.hidden, text_hidden, bias) + linear(text_hidden, text_hidden, bias);
  tower.parameters = linear(read_patch_values(keys, tower), tower.hidden, false) + tower.hidden +
                     layers_parameters(tower, {.attention_bias = false, .ffn_bias = false, .vectors = 2}) + projector;
  return tower;
}

std::int64_t read_kimi_projector(const ConfigKeys& keys, const VisionTower& tower, int text_hidden) {
  if (keys.equals("mm_projector_type", "patchmergerv2"))
    return merger_parameters(tower, text_hidden, false) + text_hidden;
  require_word(keys, "mm_projector_type", "patchmerger");
  return layer_norm(tower.hidden) + merger_parameters(tower, text_hidden);
}

VisionTower read_kimi_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower =
      read_tower_sizes(keys, {{.layers = 27, .hidden = 1152, .heads = 16, .ffn = 4304, .patch_pixels = 14},
                              "vt_num_hidden_layers",
                              "vt_hidden_size",
                              "vt_num_attention_heads",
                              "vt_intermediate_size"});
  tower.head_dim = std::clamp(keys.size_or("qkv_hidden_size", tower.hidden, max_hidden) / tower.heads, 1, max_head_dim);
  if (const std::vector<int> sides = keys.indices("merge_kernel_size"); !sides.empty()) {
    if (sides.size() != 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > max_merge) {
      throw keys.error("merge_kernel_size", "expected two small sides, as in [2, 2]");
    }
    tower.patches_per_token = sides[0] * sides[1];
  }
  const int positions = keys.size_or(keys.spelling({"pos_emb_height", "init_pos_emb_height"}), 64, 4096) *
                        keys.size_or(keys.spelling({"pos_emb_width", "init_pos_emb_width"}), 64, 4096);
  const int norm_vectors = keys.equals("norm_type", "rmsnorm") ? 1 : 2;
  const TowerLayer layer{keys.flag("attn_bias", true), keys.flag("linear_bias", true), 2 * norm_vectors};
  tower.parameters =
      linear(read_patch_values(keys, tower) + positions, tower.hidden, keys.flag("patch_embed_proj_bias", true)) +
      layers_parameters(tower, layer) + std::int64_t{norm_vectors} * tower.hidden +
      read_kimi_projector(keys, tower, text_hidden);
  return tower;
}

VisionTower read_minimax_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  const ConfigKeys older = keys.section("img_token_compression_config");
  VisionTower tower =
      read_tower_sizes(keys, {{.layers = 32, .hidden = 1280, .heads = 16, .ffn = 5120, .patch_pixels = 14}});
  tower.patches_per_token =
      read_merged_patches(keys, "spatial_merge_size", older.size_or("spatial_merge_size", 2, max_merge));
  const int width = root.size_or("projector_hidden_size", 6144, max_width);
  // Each patch is projected to the language model's width, and then a token's patches are merged.
  const std::int64_t projector = linear(tower.hidden, width) + 2 * linear(width, text_hidden) +
                                 linear(std::int64_t{text_hidden} * tower.patches_per_token, width);
  tower.parameters =
      linear(read_patch_values(keys, tower, read_frames(keys, read_frames(older))), tower.hidden, false) +
      layer_norm(tower.hidden) + layers_parameters(tower) + projector;
  return tower;
}

VisionTower read_step_tower(const ConfigKeys& root, int text_hidden) {
  const ConfigKeys keys = root.section("vision_config");
  VisionTower tower =
      read_tower_sizes(keys, {{.layers = 47, .hidden = 1536, .heads = 16, .patch_pixels = 14, .patches_per_token = 16},
                              "layers",
                              "width",
                              "heads"});
  tower.ffn = read_ffn_by_ratio(keys, tower.hidden, 8960.0 / 1536);
  tower.window = read_tile_patches(keys, tower, 728);
  // Two 3 x 3 convolutions each halve the sides and double the width.
  const std::int64_t hidden = tower.hidden;
  const std::int64_t projector = linear(9 * hidden, 2 * hidden) + linear(18 * hidden, 4 * hidden) +
                                 linear(4 * hidden, text_hidden, root.flag("projector_bias", false));
  tower.parameters = linear(read_patch_values(keys, tower) + tower.window, hidden, false) + layer_norm(hidden) +
                     layers_parameters(tower, {.vectors = 6}) + projector;  // each part's output has a scale
  return tower;
}

constexpr std::array multimodal_families{
    MultimodalFamily{"qwen2_vl", "qwen2_vl_text", read_qwen2_tower, false},
    MultimodalFamily{"qwen2_5_vl", "qwen2_5_vl_text", read_qwen2_5_tower, false},
    MultimodalFamily{"qwen3_vl", "qwen3_vl_text", read_qwen3_tower},
    MultimodalFamily{"qwen3_vl_moe", "qwen3_vl_moe_text", read_qwen3_tower},
    MultimodalFamily{"qwen3_5", "qwen3_5_text", read_qwen3_5_tower},
    MultimodalFamily{"qwen3_5_moe", "qwen3_5_moe_text", read_qwen3_5_tower},
    MultimodalFamily{"gemma3", "gemma3_text", read_gemma3_tower},
    MultimodalFamily{"gemma4", "gemma4_text", read_gemma4_tower},
    MultimodalFamily{"gemma4_unified", "gemma4_unified_text", nullptr},
    MultimodalFamily{"llama4", "llama4_text", read_llama4_tower, false},
    MultimodalFamily{"mistral3", "mistral", read_pixtral_tower},
    MultimodalFamily{"mistral_large4", "mistral_large4_text", read_pixtral_tower},
    MultimodalFamily{"kimi_k25", "deepseek_v3", read_kimi_tower},
    MultimodalFamily{"kimi_k3", "kimi_linear", read_kimi_tower},
    MultimodalFamily{"minimax_m3_vl", "minimax_m3_vl_text", read_minimax_tower, false},
    MultimodalFamily{"step3p7", "step3p5", read_step_tower}};

}  // namespace

const MultimodalFamily* find_multimodal_family(std::string_view model_type) {
  const auto* found = std::ranges::find(multimodal_families, model_type, &MultimodalFamily::model_type);
  return found == multimodal_families.end() ? nullptr : found;
}

}  // namespace ringsim
