#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/core/names.hpp"
#include "sim/model/pattern_letter.hpp"

namespace ringsim {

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

/// Sparse attention: a few small heads score every earlier key, and a query attends to the best of them.
struct Indexer {
  int heads = 0;
  int dim = 0;
  int top_k = 0;        // keys that a query picks, also where it picks them by blocks
  int block = 1;        // above 1, each of its heads picks whole blocks of keys for one KV head, as in MiniMax-M3
  bool shared = false;  // the layer has no indexer of its own, and takes an earlier layer's picks

  bool operator==(const Indexer&) const = default;
};

/// DeepSeek-V4: one head is both key and value. A query sees its window, and one pooled entry for each `ratio` earlier
/// tokens or, with an indexer, the best of those entries.
struct Compression {
  int ratio = 0;  // 0: the window alone
  int q_rank = 0;
  int output_groups = 1;  // of heads, each with a low-rank output matrix of its own
  int output_rank = 0;

  bool operator==(const Compression&) const = default;
};

/// A norm on queries and keys: over each head, with weights that the heads share or with none, or over all heads at
/// once.
enum class QkNorm { none, per_head, whole, unweighted };
template <>
inline constexpr auto enum_names<QkNorm> = std::array{"none", "per_head", "whole", "unweighted"};

/// A matrix on the layer's input gates attention's output.
enum class OutputGate { none, per_head, per_value };
template <>
inline constexpr auto enum_names<OutputGate> = std::array{"none", "per_head", "per_value"};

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
  OutputGate output_gate = OutputGate::none;
  bool chunked = false;           // a window is a fixed chunk of the sequence, and does not slide
  bool shared_kv = false;         // it reads an earlier layer's keys and values, and neither makes nor caches any
  bool values_from_keys = false;  // one matrix makes both, which are normed and cached apart
  std::optional<Indexer> indexer;
  std::optional<Compression> compression;

  /// Its keys are picked or pooled, so no dense kernel and no ring serves it.
  bool is_sparse() const { return indexer || compression; }
  bool operator==(const Attention&) const = default;
};

}  // namespace ringsim
