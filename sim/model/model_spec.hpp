#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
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

/// Each value is a kind's letter in a pattern. A kind needs a name here only where code wants to name it.
enum class MixerKind : char {
  none = 0,
  attention = Attention::letter.symbol,
  windowed = Attention::windowed_letter.symbol,
  mamba = Mamba::letter.symbol,
  delta_net = DeltaNet::letter.symbol
};
enum class FeedForwardKind : char { none = 0, dense = DenseFfn::letter.symbol, experts = Moe::letter.symbol };

struct LayerKind {
  MixerKind mixer = MixerKind::none;
  FeedForwardKind feed_forward = FeedForwardKind::none;

  template <typename Part>
  bool has() const {
    if (std::is_same_v<Part, Attention> && mixer == MixerKind::windowed) return true;
    return Part::letter.symbol == (is_mixer<Part> ? static_cast<char>(mixer) : static_cast<char>(feed_forward));
  }
  bool operator==(const LayerKind&) const = default;
};

/// "A, W or M, then F or E", with or without what each letter means.
std::string pattern_letters(bool with_meanings);

/// "5WF AF" is five windowed layers and a full one, each with a dense FFN. "2(M E)" is "M E M E". Throws InputError.
std::vector<LayerKind> parse_pattern(std::string_view text);
std::string format_pattern(const std::vector<LayerKind>& pattern);

/// A model as files describe it: the order of the layers, the usual sizes of each kind of part, and the layers that
/// differ from those.
struct ModelSpec {
  Model outer;  // without layers
  int layers = 0;
  std::vector<LayerKind> pattern;  // repeated to fill the layers
  int dense_layers = 0;            // leading layers that have a dense FFN in place of experts
  bool post_norms = false;         // a norm after each part as well as before it
  EachPart parts;                  // attention's window is that of the windowed layers
  Modulation modulation;
  std::int64_t layer_parameters = 0;  // each layer's other_parameters
  std::map<int, Layer> own_layers;    // by index, those with sizes of their own

  template <typename Part>
  Part& part() {
    return std::get<Part>(parts);
  }
  template <typename Part>
  const Part& part() const {
    return std::get<Part>(parts);
  }

  LayerKind kind_of_layer(int index) const;
  /// The layer with the usual sizes, and with those that it has. Neither has its formats yet.
  Layer usual_layer(int index) const;
  Layer layer(int index) const;

  bool has(MixerKind kind) const;
  bool has(FeedForwardKind kind) const;
  template <typename Part>
  bool has() const {
    for (int index = 0; index < layers; ++index) {
      if (kind_of_layer(index).has<Part>()) return true;
    }
    return false;
  }
};

Model build_model(const ModelSpec& spec);

/// The inverse of build_model, with the shortest pattern. The usual sizes of a kind are its most common ones
/// or, for attention, those of the layers that share least and have an indexer if any has.
ModelSpec spec_of(const Model& model);

/// The model's layers that lack the spec's usual sizes.
std::map<int, Layer> own_layers_of(const Model& model, const ModelSpec& spec);

}  // namespace ringsim
