#pragma once

#include <cstdint>
#include <vector>

#include "sim/core/kernel_shapes.hpp"
#include "sim/schedule/schemes.hpp"

namespace ringsim {

/// One sequence and how it lies over a ring. Positions count from the first cached token.
struct RingSequence {
  int ranks = 1;
  TokenLayout layout = TokenLayout::zigzag;
  Mask mask = Mask::causal;
  std::int64_t window = 0;              // hides the keys more than window - 1 before a query; 0: none
  std::vector<std::int64_t> documents;  // lengths of the tokens that have queries; attention stays inside each
  bool splits_documents = true;         // each document is laid out over the ring on its own
  std::int64_t cached = 0;              // keys without queries, at the head of the first document
  bool chunked = false;                 // the window is fixed: each document is cut into chunks that attend apart

  bool operator==(const RingSequence&) const = default;
};

/// What lengths must be a multiple of for each rank to own as many tokens.
constexpr std::int64_t token_multiple(int ranks, TokenLayout layout) {
  return layout == TokenLayout::zigzag && ranks > 1 ? 2 * std::int64_t{ranks} : ranks;
}

/// Lengthens the sequence until it divides evenly, also among `sharers` ranks that split each ring rank's tokens.
RingSequence padded(RingSequence sequence, std::int64_t sharers = 1);

std::int64_t query_count(const RingSequence& sequence);

/// The steps of a flat ring. At each, a rank holds the block of the rank `offset` behind it.
struct RingSteps {
  int ranks = 1;
  int behind = ranks - 1;  // the nearest ranks behind whose blocks come, one after the other
  int ahead = 0;           // and then the nearest ranks ahead, once one long hop has skipped the rest

  int count() const { return 1 + behind + ahead; }
  bool skips_ranks() const { return count() < ranks; }
  int offset(int step) const { return step <= behind ? step : step + ranks - count(); }
};

/// Those that the window needs. The sequence is padded.
RingSteps steps_in_window(const RingSequence& sequence);

/// Tokens start, start + stride, ... of one document.
struct Segment {
  std::int64_t start = 0;
  std::int64_t stride = 1;
  std::int64_t count = 0;
  std::int64_t document_start = 0;
  std::int64_t document_end = 0;
};

/// As an owner of keys: every rank, with the keys in order of position. Not for striped tokens.
inline constexpr int all_ranks = -1;

/// A rank's tokens in the order in which it stores them, which is that of their positions. The sequence is padded.
std::vector<Segment> query_segments(const RingSequence& sequence, int rank);
std::vector<Segment> key_segments(const RingSequence& sequence, int rank);

}  // namespace ringsim
