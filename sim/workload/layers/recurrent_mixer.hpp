#pragma once

// What Mamba and linear attention share: a recurrence over the tokens, whose heads are independent.

#include <cstdint>

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layout/degree_limits.hpp"

namespace ringsim {

/// One rank's share of a recurrence. The context ranks split its heads, or its tokens, or in decode the sequences.
struct RecurrenceShare {
  explicit RecurrenceShare(const LayerBuilder& builder);

  Group ranks;  // the context ranks
  bool exchanges_heads;
  bool passes_state;
  int head_parts;  // with those of tensor parallelism
  std::int64_t batch;
  std::int64_t length;

  double tokens() const { return 1.0 * batch * length; }
};

/// Trades tokens for heads or back, if the ranks do. `width`: of a token, for the rank's share of the heads.
void exchange_recurrent_heads(LayerBuilder& builder, const RecurrenceShare& share, double width);

/// What one GPU holds of a sequence's state.
double rank_state_bytes(const LayerContext& context, double state_bytes);

/// The words that explain one kind's limits.
struct RecurrenceText {
  SequenceLimitText exchanged_heads;
  const char* needs_runs;
};

/// `text` must outlive the limits.
DegreeLimits recurrence_limits(const LayerContext& context, int heads, const RecurrenceText& text);

}  // namespace ringsim
