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
#include "sim/model/attention.hpp"
#include "sim/model/delta_net.hpp"
#include "sim/model/quantization.hpp"

namespace ringsim {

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
  int latent = 0;            // above 0, routed experts work at this width, between two shared projections
  bool latent_norm = false;  // on their summed output
  int groups = 0;            // above 0, a token picks from `top_groups` of this many runs of experts
  int top_groups = 0;

  /// The width of a routed expert's input and output.
  std::int64_t routed_width(std::int64_t hidden) const { return latent > 0 ? latent : hidden; }
  bool has_sound_groups() const {
    return groups > 0 && experts % groups == 0 && top_groups <= groups && top_groups * (experts / groups) >= top_k;
  }
  bool operator==(const Moe&) const = default;
};

/// DiT: a matrix turns the sequence's one conditioning vector into shifts, scales and gates of the hidden width.
struct Modulation {
  int inputs = 0;
  int vectors = 0;

  bool operator==(const Modulation&) const = default;
};

// The kinds of part. docs/extending.md shows how to add one.
using Mixer = std::variant<std::monostate, Attention, Mamba, DeltaNet>;
using FeedForward = std::variant<std::monostate, DenseFfn, Moe>;

struct Layer {
  Mixer mixer;
  FeedForward feed_forward;
  int norms = 2;  // over the hidden width
  Modulation modulation;
  std::int64_t other_parameters = 0;  // small vectors, such as further norms; they are charged no FLOPs
  int formats = 0;                    // its entry in Model::layer_formats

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

/// Gemma 4: each layer also gets a small embedding of the token.
struct PerLayerInputs {
  int width = 0;  // 0: none
  int vocab = 0;

  bool operator==(const PerLayerInputs&) const = default;
};

/// The transformer that turns an image's patches into the language model's tokens.
struct VisionTower {
  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int head_dim = 0;
  int ffn = 0;
  bool gated = false;
  int patch_pixels = 0;         // along each side
  int patches_per_token = 4;    // that are merged into one of the language model's
  int window = 0;               // patches that windowed layers see; 0: all layers see the whole image
  int full_layers = 0;          // where there is a window, the layers that see the whole image
  std::int64_t parameters = 0;  // with its embedder and its projector

  bool operator==(const VisionTower&) const = default;
};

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
  int residual_streams = 1;           // above 1, hyper-connections mix that many copies of the hidden width
  int residual_block = 0;  // above 0, attention residuals: each part mixes the sums of blocks of this many layers
  PerLayerInputs per_layer_inputs;
  int mtp_layers = 0;  // depths of multi-token prediction
  std::string
      mtp_pattern;  // the layers of each depth, with the sizes of the last of their kinds; empty: the last layer
  std::vector<Layer> mtp_stack;  // those of all depths in turn, as the two above give them
  std::optional<VisionTower> vision;
  Quantization quantization;
  std::vector<MatrixFormats> layer_formats;  // the distinct ones that `quantization` gives; empty if it gives none

  bool operator==(const Model&) const = default;
};

MatrixFormats stored_formats(const Model& model, const Layer& layer);

/// Of the embedding and the head. A tied head has the embedding's.
MatrixFormats stored_outer_formats(const Model& model);

}  // namespace ringsim
