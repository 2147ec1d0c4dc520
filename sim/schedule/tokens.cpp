#include "sim/schedule/tokens.hpp"

#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// The rank's share of `length` tokens from `start`, taken as one document.
void append_share(std::vector<Segment>& segments, TokenLayout layout, std::int64_t ranks, int rank, std::int64_t start,
                  std::int64_t length) {
  const std::int64_t share = length / ranks;
  const auto append = [&](std::int64_t first, std::int64_t stride, std::int64_t count) {
    segments.push_back({start + first, stride, count, start, start + length});
  };
  if (rank == all_ranks || ranks == 1) {
    append(0, 1, length);
  } else if (layout == TokenLayout::striped) {
    append(rank, ranks, share);
  } else if (layout == TokenLayout::contiguous) {
    append(rank * share, 1, share);
  } else {
    append(rank * (share / 2), 1, share / 2);
    append((2 * ranks - 1 - rank) * (share / 2), 1, share / 2);
  }
}

std::vector<Segment> cut_at_documents(const std::vector<Segment>& shares, const RingSequence& sequence) {
  std::vector<Segment> segments;
  for (const Segment& share : shares) {
    const auto tokens_before = [&](std::int64_t position) {
      return std::min(ceil_div(std::max<std::int64_t>(position - share.start, 0), share.stride), share.count);
    };
    std::int64_t start = sequence.cached;
    for (const std::int64_t length : sequence.documents) {
      const std::int64_t first = tokens_before(start);
      const std::int64_t count = tokens_before(start + length) - first;
      if (count > 0)
        segments.push_back({share.start + first * share.stride, share.stride, count, start, start + length});
      start += length;
    }
  }
  return segments;
}

}  // namespace

RingSequence padded(RingSequence sequence, std::int64_t sharers) {
  const std::int64_t multiple = token_multiple(sequence.ranks, sequence.layout);
  if (sequence.splits_documents) {
    for (std::int64_t& length : sequence.documents) length = round_up(length, multiple);
  }
  const std::int64_t total = query_count(sequence);
  sequence.documents.back() += round_up(total, std::lcm(multiple, sequence.ranks * sharers)) - total;
  sequence.cached = round_up(sequence.cached, sequence.ranks);
  return sequence;
}

std::int64_t query_count(const RingSequence& sequence) {
  return std::accumulate(sequence.documents.begin(), sequence.documents.end(), std::int64_t{0});
}

RingSteps steps_in_window(const RingSequence& sequence) {
  const int ranks = sequence.ranks;
  // Every rank holds a part of a cache.
  if (sequence.window == 0 || sequence.mask != Mask::causal || sequence.cached > 0) return {ranks};
  const bool slices_start_documents = sequence.splits_documents || sequence.documents.size() == 1;
  const auto slices_seen = [&](std::int64_t length) {
    const std::int64_t slice =
        sequence.layout == TokenLayout::striped ? 1 : length / token_multiple(ranks, sequence.layout);
    // A slice starts a multiple of this many tokens into a chunk.
    const std::int64_t alignment = sequence.chunked && slices_start_documents ? std::gcd(slice, sequence.window) : 1;
    return ceil_div(sequence.window - alignment, slice);
  };
  std::int64_t slices = 0;
  if (sequence.splits_documents) {
    for (const std::int64_t length : sequence.documents) slices = std::max(slices, slices_seen(length));
  } else {
    slices = slices_seen(query_count(sequence));
  }
  // A zigzag's second half runs through the ranks backwards.
  const std::int64_t ahead = sequence.layout == TokenLayout::zigzag ? slices : 0;
  if (slices + ahead >= ranks - 1) return {ranks};
  return {ranks, static_cast<int>(slices), static_cast<int>(ahead)};
}

std::vector<Segment> query_segments(const RingSequence& sequence, int rank) {
  std::vector<Segment> segments;
  if (sequence.splits_documents) {
    std::int64_t start = sequence.cached;
    for (const std::int64_t length : sequence.documents) {
      append_share(segments, sequence.layout, sequence.ranks, rank, start, length);
      start += length;
    }
  } else {
    append_share(segments, sequence.layout, sequence.ranks, rank, sequence.cached, query_count(sequence));
    segments = cut_at_documents(segments, sequence);
  }
  for (Segment& segment : segments) {
    if (segment.document_start == sequence.cached) segment.document_start = 0;
  }
  return segments;
}

std::vector<Segment> key_segments(const RingSequence& sequence, int rank) {
  std::vector<Segment> segments;
  if (sequence.cached > 0) {
    const TokenLayout layout = sequence.layout == TokenLayout::zigzag ? TokenLayout::contiguous : sequence.layout;
    append_share(segments, layout, sequence.ranks, rank, 0, sequence.cached);
    segments.back().document_end += sequence.documents.front();
  }
  const std::vector<Segment> fresh = query_segments(sequence, rank);
  segments.insert(segments.end(), fresh.begin(), fresh.end());
  return segments;
}

}  // namespace ringsim
