#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "sim/core/kernel_shapes.hpp"
#include "sim/model/quantization.hpp"

namespace ringsim {

/// How a model's `pattern` spells a kind of part.
struct PatternLetter {
  char symbol;
  const char* meaning;
};

/// MLA: queries, keys and values come from low-rank latents.
struct Latent {
  int q_rank = 0;  // 0: one direct query matrix
  int kv_rank = 0;
  int rope_dim = 0;  // the part of dim_qk that all heads share

  bool operator==(const Latent&) const = default;
};

/// MoH: each token uses the shared heads and `routed` of the others.
struct MixtureOfHeads {
  int shared = 0;
  int routed = 0;
  bool sparse = false;          // a kernel that skips unused heads, instead of computing and masking them
  bool learned_router = false;  // otherwise heads are ranked by the norms of their queries

  bool operator==(const MixtureOfHeads&) const = default;
};

/// A norm on queries and keys: over each head, with weights that the heads share, or over all heads at once.
enum class QkNorm { none, per_head, whole };
template <>
inline constexpr auto enum_names<QkNorm> = std::array{"none", "per_head", "whole"};

struct Attention {
  static constexpr PatternLetter letter{'A', "attention"};
  static constexpr PatternLetter windowed_letter{'W', "windowed attention"};

  int heads = 0;
  int kv_heads = 0;  // equals heads under MLA
  int dim_qk = 0;
  int dim_v = 0;
  std::int64_t window = 0;  // 0: the whole context
  std::optional<Latent> latent;
  int output_latent = 0;  // MLA-o's rank; 0: one output matrix
  std::optional<MixtureOfHeads> mixture;
  bool qkv_bias = false;  // under MLA, on the two down-projections
  bool output_bias = false;
  QkNorm qk_norm = QkNorm::none;
  bool sinks = false;  // a learned logit for each head

  bool operator==(const Attention&) const = default;
};

struct Mamba {
  static constexpr PatternLetter letter{'M', "Mamba"};

  int version = 2;
  int inner = 0;
  int state = 0;
  int conv = 4;
  int heads = 0;      // Mamba-2
  int groups = 1;     // Mamba-2
  int chunk = 256;    // Mamba-2
  int step_rank = 0;  // Mamba-1
  bool conv_bias = true;
  bool projection_bias = false;
  bool inner_norms = false;  // Mamba-1: norms on the step, B and C, as in Jamba
  bool fp32_state = false;   // inference keeps the recurrent state in fp32, and the convolution's in 16 bits

  bool operator==(const Mamba&) const = default;
};

struct DenseFfn {
  static constexpr PatternLetter letter{'F', "FFN"};

  int width = 0;
  bool gated = true;
  bool bias = false;

  bool operator==(const DenseFfn&) const = default;
};

/// MoE++: experts that sit on every GPU and need no matrix product.
struct ZeroComputationExperts {
  int zero = 0;
  int copy = 0;
  int constant = 0;
  double tau = 0.75;

  bool operator==(const ZeroComputationExperts&) const = default;
};

struct Moe {
  static constexpr PatternLetter letter{'E', "experts"};

  int experts = 0;  // routed FFN experts
  int top_k = 0;
  int width = 0;
  int shared_width = 0;  // of all shared experts together
  bool gated = true;
  std::optional<ZeroComputationExperts> zero_computation;
  bool bias = false;         // on the experts' matrices
  bool router_bias = false;  // a trained one; a balancing bias is a buffer and is not counted
  bool shared_gate = false;  // one learned score scales the shared experts' output

  bool operator==(const Moe&) const = default;
};

/// DiT: a matrix turns the sequence's one conditioning vector into shifts, scales and gates of the hidden width.
struct Modulation {
  int inputs = 0;
  int vectors = 0;

  bool operator==(const Modulation&) const = default;
};

// The kinds of part. docs/extending.md shows how to add one.
using Mixer = std::variant<std::monostate, Attention, Mamba>;
using FeedForward = std::variant<std::monostate, DenseFfn, Moe>;

struct Layer {
  Mixer mixer;
  FeedForward feed_forward;
  int norms = 2;  // over the hidden width
  Modulation modulation;
  int formats = 0;  // its entry in Model::layer_formats

  bool operator==(const Layer&) const = default;
};

template <typename Part>
inline constexpr bool is_mixer = std::is_constructible_v<Mixer, Part>;

/// Null if the layer has no part of that kind.
template <typename Part>
const Part* find_part(const Layer& layer) {
  if constexpr (is_mixer<Part>) {
    return std::get_if<Part>(&layer.mixer);
  } else {
    return std::get_if<Part>(&layer.feed_forward);
  }
}

template <typename... Mixers, typename... FeedForwards>
std::tuple<Mixers..., FeedForwards...> one_of_each(std::variant<std::monostate, Mixers...>,
                                                   std::variant<std::monostate, FeedForwards...>);

/// One part of each kind.
using EachPart = decltype(one_of_each(Mixer{}, FeedForward{}));

/// Calls `use` with a default part of each kind, in the variants' order.
template <typename Use>
void for_each_kind(const Use& use) {
  std::apply([&](const auto&... part) { (use(part), ...); }, EachPart{});
}

struct Model {
  std::string name;
  int hidden = 0;
  int vocab = 0;  // 0: no embedding and no head, as in a vision transformer
  bool tied_embeddings = false;
  Mask mask = Mask::causal;
  std::vector<Layer> layers;
  bool norm_bias = false;             // LayerNorm; otherwise RMSNorm
  int positions = 0;                  // rows of a learned position table
  std::int64_t other_parameters = 0;  // outside the layers, such as patch and time embedders; they are charged no FLOPs
  Quantization quantization;
  std::vector<MatrixFormats> layer_formats;  // the distinct ones that `quantization` gives; empty if it gives none

  bool operator==(const Model&) const = default;
};

MatrixFormats stored_formats(const Model& model, const Layer& layer);

/// Of the embedding and the head. A tied head has the embedding's.
MatrixFormats stored_outer_formats(const Model& model);

}  // namespace ringsim
