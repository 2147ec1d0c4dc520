#include "sim/schedule/attention_blocks.hpp"

#include <algorithm>
#include <optional>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// The stored keys [begin, end) that a stored query sees. Both ends rise with the query, by at most one a query.
struct View {
  std::int64_t query = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool operator==(const View&) const = default;
};

View view_in(const AttentionBlock& block, std::int64_t query) {
  const std::int64_t diagonal = query - block.q_begin + block.kv_len - block.q_len;
  const std::int64_t begin = block.window > 0 ? std::max<std::int64_t>(diagonal - block.window + 1, 0) : 0;
  return {query, block.kv_begin + begin, block.kv_begin + (block.mask == Mask::causal ? diagonal + 1 : block.kv_len)};
}

AttentionBlock block_between(const View& first, const View& last) {
  return {.q_begin = first.query,
          .q_len = last.query - first.query + 1,
          .kv_begin = first.begin,
          .kv_len = last.end - first.begin,
          .mask = last.end > first.end ? Mask::causal : Mask::none,
          .window = last.begin > first.begin ? last.end - last.begin : 0};
}

/// One block in place of two, if it shows every query the same keys. The ends of each decide that.
std::optional<AttentionBlock> joined(const AttentionBlock& upper, const AttentionBlock& lower) {
  if (upper.q_begin + upper.q_len != lower.q_begin) return std::nullopt;
  const std::array views{view_in(upper, upper.q_begin), view_in(upper, lower.q_begin - 1),
                         view_in(lower, lower.q_begin), view_in(lower, lower.q_begin + lower.q_len - 1)};
  const AttentionBlock both = block_between(views.front(), views.back());
  const bool same = std::ranges::all_of(views, [&](const View& view) { return view_in(both, view.query) == view; });
  return same ? std::optional(both) : std::nullopt;
}

std::int64_t count_before(const Segment& segment, std::int64_t position) {
  const std::int64_t depth = std::max<std::int64_t>(position - segment.start, 0);
  return std::min(segment.stride == 1 ? depth : ceil_div(depth, segment.stride), segment.count);
}

/// The keys of one document: segments [first, last), after `stored_before` keys of earlier documents.
struct DocumentKeys {
  std::vector<Segment>::const_iterator first, last;
  std::int64_t stored_before = 0;

  std::int64_t before(std::int64_t position) const {
    std::int64_t count = stored_before;
    for (auto key = first; key != last; ++key) count += count_before(*key, position);
    return count;
  }
};

void append_blocks(std::vector<AttentionBlock>& blocks, const RingSequence& sequence, const Segment& queries,
                   std::int64_t first_query, const DocumentKeys& keys) {
  const auto view_of = [&](std::int64_t i) {
    const std::int64_t position = queries.start + i * queries.stride;
    if (sequence.chunked) {
      const std::int64_t chunk = position - (position - queries.document_start) % sequence.window;
      return View{first_query + i, keys.before(chunk),
                  keys.before(sequence.mask == Mask::causal ? position + 1 : chunk + sequence.window)};
    }
    return View{first_query + i, keys.before(sequence.window > 0 ? position - sequence.window + 1 : 0),
                keys.before(sequence.mask == Mask::causal ? position + 1 : queries.document_end)};
  };
  // Between these cuts, each end of the view either stands still or moves by one key a query.
  std::vector<std::int64_t> cuts;
  cuts.reserve(2 + 4 * (keys.last - keys.first));
  cuts.assign({0, queries.count});
  const auto cut_at = [&](std::int64_t position) {
    if (const std::int64_t before = count_before(queries, position); before > 0 && before < queries.count)
      cuts.push_back(before);
  };
  for (auto key = keys.first; key != keys.last; ++key) {
    for (const std::int64_t edge : {key->start, key->start + key->count * key->stride}) {
      cut_at(edge);
      if (sequence.window > 0) cut_at(edge + sequence.window);
    }
  }
  for (std::int64_t i = 0; sequence.chunked && i < queries.count;) {
    const std::int64_t depth = queries.start + i * queries.stride - queries.document_start;
    i = count_before(queries, queries.document_start + round_up(depth + 1, sequence.window));
    cuts.push_back(i);
  }
  std::ranges::sort(cuts);
  for (std::size_t cut = 1; cut < cuts.size(); ++cut) {
    std::int64_t first = cuts[cut - 1];
    std::int64_t last = cuts[cut] - 1;
    const auto blind = [&](std::int64_t i) { return view_of(i).begin >= view_of(i).end; };
    if (first <= last && blind(first)) ++first;
    if (first <= last && blind(last)) --last;
    if (first > last || blind(first)) continue;
    const AttentionBlock block = block_between(view_of(first), view_of(last));
    if (const auto both = blocks.empty() ? std::nullopt : joined(blocks.back(), block)) {
      blocks.back() = *both;
    } else {
      blocks.push_back(block);
    }
  }
}

}  // namespace

std::vector<AttentionBlock> attention_blocks(const RingSequence& sequence, const std::vector<Segment>& queries,
                                             const std::vector<Segment>& keys) {
  std::vector<AttentionBlock> blocks;
  DocumentKeys document{keys.begin(), keys.begin()};
  std::int64_t first_query = 0;
  for (const Segment& segment : queries) {
    while (document.first != keys.end() && document.first->document_start < segment.document_start) {
      document.stored_before += (document.first++)->count;
    }
    document.last = std::find_if(document.first, keys.end(),
                                 [&](const Segment& key) { return key.document_start > segment.document_start; });
    if (document.first != document.last) append_blocks(blocks, sequence, segment, first_query, document);
    first_query += segment.count;
  }
  return blocks;
}

std::vector<AttentionBlock> attention_blocks(const RingSequence& sequence, int q_owner, int kv_owner) {
  return attention_blocks(sequence, query_segments(sequence, q_owner), key_segments(sequence, kv_owner));
}

bool depends_on_order_alone(const RingSequence& sequence) {
  // Each chunk of whole stripes is like a document.
  const bool repeats =
      sequence.chunked && sequence.layout == TokenLayout::striped && sequence.window % sequence.ranks == 0;
  return (sequence.window == 0 || repeats) && (sequence.splits_documents || sequence.documents.size() == 1);
}

AttentionShape shape_of(const AttentionBlock& block, AttentionShape heads) {
  heads.q_len = block.q_len;
  heads.kv_len = block.kv_len;
  heads.mask = block.mask;
  heads.window = block.window;
  return heads;
}

}  // namespace ringsim
