#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/model/model.hpp"

namespace ringsim {

// Far above any real model, and low enough that no count overflows.
inline constexpr int max_layers = 4096;
inline constexpr int max_hidden = 1 << 18;
inline constexpr int max_width = 1 << 20;  // of an FFN, an expert or a Mamba mixer
inline constexpr int max_vocab = 1 << 24;
inline constexpr int max_heads = 4096;
inline constexpr int max_head_dim = 1 << 14;  // also ranks and state sizes
inline constexpr int max_experts = 1 << 16;
inline constexpr int max_window = 1 << 30;
inline constexpr std::int64_t max_parameters = 1'000'000'000'000'000;

/// Each value is its letter in a pattern.
enum class MixerKind : char { none = 0, attention = 'A', windowed = 'W', mamba = 'M' };
enum class FeedForwardKind : char { none = 0, dense = 'F', experts = 'E' };

struct LayerKind {
  MixerKind mixer = MixerKind::none;
  FeedForwardKind feed_forward = FeedForwardKind::none;

  bool operator==(const LayerKind&) const = default;
};

/// "5WF AF" is five windowed layers and a full one, each with a dense FFN. Throws InputError.
std::vector<LayerKind> parse_pattern(std::string_view text);
std::string format_pattern(const std::vector<LayerKind>& pattern);

/// A model as files describe it: one set of sizes for each kind of part, and the order of the layers.
struct ModelSpec {
  Model outer;  // without layers
  int layers = 0;
  std::vector<LayerKind> pattern;  // repeated to fill the layers
  int dense_layers = 0;            // leading layers that have a dense FFN in place of experts
  bool post_norms = false;         // a norm after each part as well as before it
  Attention attention;             // its window is that of the windowed layers
  Mamba mamba;
  DenseFfn ffn;
  Moe moe;
  Modulation modulation;

  LayerKind kind_of_layer(int index) const;
  bool has(MixerKind kind) const;
  bool has(FeedForwardKind kind) const;
  bool has_attention() const { return has(MixerKind::attention) || has(MixerKind::windowed); }
};

/// Throws InputError if the model has more than max_parameters.
Model build_model(const ModelSpec& spec);

/// The inverse of build_model, with the shortest pattern.
ModelSpec spec_of(const Model& model);

}  // namespace ringsim
