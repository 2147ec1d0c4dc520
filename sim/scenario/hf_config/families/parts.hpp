#pragma once

// What the families' readers share.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/hf_config/families/family.hpp"

namespace ringsim {

inline constexpr LayerKind dense_block{MixerKind::attention, FeedForwardKind::dense};
inline constexpr LayerKind expert_block{MixerKind::attention, FeedForwardKind::experts};
inline constexpr int max_conv = 64;

// Sizes.

/// Hidden size, vocabulary, and a pattern with one `kind` for each layer.
ModelSpec read_config_frame(const ConfigKeys& keys, LayerKind kind);
Attention read_config_attention(const ConfigKeys& keys, int hidden);
Moe read_config_experts(const ConfigKeys& keys, std::string_view experts_key, std::string_view width_key);

/// The frame, attention and, for dense blocks, the FFN.
ModelSpec read_decoder(const ConfigKeys& keys, LayerKind kind = dense_block);
void read_attention_bias(const ConfigKeys& keys, ModelSpec& spec);
int read_window(const ConfigKeys& keys);  // 0: none

/// `total` / `parts`, or an error at the key of the parts.
int divide_config_size(const ConfigKeys& keys, std::string_view key, int total, int parts, std::string_view what);

// Which layer has what.

using LayerRule = std::function<bool(int index)>;
inline bool every_layer(int /*index*/) { return true; }

/// A list of one of the known words for each layer, and for up to `spare` more. Empty if the file lacks the key.
std::vector<std::string> read_layer_words(const ConfigKeys& keys, std::string_view key, int layers,
                                          std::initializer_list<std::string_view> known, int spare = 0);

// Each gives `otherwise` if the file lacks the key.
/// The layers for which a list has the word `yes` and not `no`.
LayerRule layers_with_word(const ConfigKeys& keys, std::string_view key, int layers, std::string_view no,
                           std::string_view yes, const LayerRule& otherwise, int spare = 0);
/// The layers for which a list has a number above 0.
LayerRule layers_with_mark(const ConfigKeys& keys, std::string_view key, int layers, const LayerRule& otherwise);
/// The layers that a list names.
LayerRule layers_in_list(const ConfigKeys& keys, std::string_view key, const LayerRule& otherwise);

void place_mixer(ModelSpec& spec, MixerKind mixer, const LayerRule& has_it);

/// `layer_types` says which layers have the window; without it, the family's rule does.
void place_windows(const ConfigKeys& keys, ModelSpec& spec, int window, const LayerRule& is_windowed, int spare = 0);

/// The other layers get a dense FFN, whose width has that key.
void place_experts(const ConfigKeys& keys, ModelSpec& spec, const LayerRule& has_experts,
                   std::string_view width_key = "intermediate_size");

/// Gives layers sizes of their own. The usual sizes no longer reach them, so this comes last.
void change_layers(ModelSpec& spec, const std::function<void(int index, Layer&)>& change);
void change_attention(ModelSpec& spec, const std::function<void(int index, Attention&)>& change);

/// Transformers saves the heads of layers that differ under `per_layer_config`.
void read_per_layer_heads(const ConfigKeys& keys, ModelSpec& spec);

/// Has no effect unless the model has all of the pattern's kinds of part, from which it takes their sizes.
void set_mtp_pattern(ModelSpec& spec, const std::vector<LayerKind>& pattern);

// Refusals.

/// An error at `key`, for something that ringsim has no model of.
InputError not_modelled(const ConfigKeys& keys, std::string_view key);
InputError wrong_length(const ConfigKeys& keys, std::string_view key, std::size_t length, int layers);

// The file may leave the key out, but not give it another value.
void require_size(const ConfigKeys& keys, std::string_view key, int size);
void require_word(const ConfigKeys& keys, std::string_view key, std::string_view word);
void require_flag(const ConfigKeys& keys, std::string_view key, bool flag);

}  // namespace ringsim
