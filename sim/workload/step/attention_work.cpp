#include "sim/workload/step/attention_work.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

constexpr std::size_t most_remembered_pairs = 1 << 20;

/// A quick test that spares most steps of a long ring under a narrow window.
bool out_of_sight(const RingSequence& sequence, const std::vector<Segment>& queries, const std::vector<Segment>& keys) {
  constexpr std::size_t most_comparisons = 16;
  if (queries.size() * keys.size() > most_comparisons) return false;
  const auto last_of = [](const Segment& segment) { return segment.start + (segment.count - 1) * segment.stride; };
  for (const Segment& query : queries) {
    for (const Segment& key : keys) {
      const bool hidden = key.document_start != query.document_start ||
                          (sequence.mask == Mask::causal && key.start > last_of(query)) ||
                          (sequence.window > 0 && last_of(key) <= query.start - sequence.window);
      if (!hidden) return false;
    }
  }
  return true;
}

/// An inference kernel with few queries and many keys packs the heads that share keys into one tile and splits the keys
/// over the SMs, as FlashAttention-3's pack_gqa and num_splits do. A second kernel sums the fp32 partial outputs.
KernelWork with_split_keys(KernelTimer& timer, std::vector<AttentionShape> shapes, int splits) {
  constexpr std::int64_t many_rows = 1 << 17;  // a thousand tiles fill any GPU
  constexpr std::int64_t least_keys = 512;     // in each split
  double partial_bytes = 0;
  for (AttentionShape& shape : shapes) {
    const bool has_few_queries = shape.batch * shape.q_len * shape.heads < many_rows && shape.kv_len >= 4 * shape.q_len;
    if (!has_few_queries || shape.kv_len < splits * least_keys || shape.window > 0 || shape.heads % shape.kv_heads != 0)
      return {HUGE_VAL};
    partial_bytes += 8.0 * splits * shape.batch * shape.q_len * shape.heads * shape.dim_v;
    shape.kv_len = std::ceil(unmasked_pairs(shape) / shape.q_len / splits);
    shape.batch *= splits;
    shape.q_len *= shape.heads / shape.kv_heads;
    shape.heads = shape.kv_heads;
    shape.mask = Mask::none;
  }
  return timer.packed_attention(shapes, Pass::forward) + timer.time(MemoryShape{partial_bytes});
}

bool sees_all_keys(const AttentionScheme& scheme) {
  return scheme.sequence.ranks > 1 && scheme.exchange == Exchange::all_gather &&
         scheme.sequence.layout != TokenLayout::striped;
}

/// A tile is a block of queries of one head in forward, and of keys in backward. Each takes an SM.
double last_wave_share(const Gpu& gpu, const std::vector<AttentionShape>& shapes, Pass pass) {
  double tiles = 0;
  for (const AttentionShape& shape : shapes) {
    const double rows = pass == Pass::forward ? shape.q_len : shape.kv_len;
    tiles += std::ceil(rows / gpu.tile_rows) * shape.heads * shape.batch;
  }
  return 1 / std::max(1.0, std::ceil(tiles / std::max(gpu.sms, 1)));
}

}  // namespace

AttentionWork::AttentionWork(const std::vector<AttentionScheme>& schemes, Pass pass, double computed_share,
                             const Software& software, const Gpu& gpu, KernelTimer& timer)
    : pass_(pass),
      whole_(sees_all_keys(schemes.front())),
      computed_share_(computed_share),
      fused_merge_(software.fused_merge),
      copies_results_(software.copies_attention_results),
      splits_waves_(!software.ring_priority),
      gpu_(&gpu),
      timer_(&timer) {
  for (const AttentionScheme& scheme : schemes) {
    Draw& draw = draws_.emplace_back(Draw{scheme});
    if (whole_ || !depends_on_order_alone(scheme.sequence)) continue;
    const int last = scheme.sequence.ranks - 1;
    const auto between = [&](int q, int kv) {
      return parts_of(scheme, attention_blocks(scheme.sequence, q, kv)).seconds();
    };
    draw.by_order = {between(last, 0), between(0, 0), between(0, last)};
  }
}

bool AttentionWork::depends_on_rank() const {
  return draws_.front().scheme.sequence.ranks > 1 && std::ranges::any_of(draws_, [](const Draw& draw) {
           return !draw.by_order || draw.by_order->front() != draw.by_order->back();
         });
}

double AttentionWork::last_rank_seconds() const {
  Draw& draw = draws_.front();
  const int last = draw.scheme.sequence.ranks - 1;
  if (whole_) return seconds_at(draw, {last, all_ranks}).attend;
  const int parts = draw.scheme.exchange == Exchange::pass_q ? attend : attend | combine;
  const auto at_step = [&](int step) {
    return seconds_at(draw, owners_at(draw.scheme, {0, step}, false, last)).of(parts);
  };
  if (draw.by_order) return at_step(0) + last * at_step(1);
  double seconds = 0;
  const RingSteps steps = ring_steps(draw.scheme);
  for (int step = 0; step < steps.count() && draw.scheme.inner_ring == 0; ++step)
    seconds += at_step(steps.offset(step));
  return seconds;
}

void AttentionWork::add_seconds(const Operation& operation, std::span<const RankPosition> positions,
                                std::span<double> seconds) const {
  const AttentionScheme& scheme = draws_.front().scheme;
  if (draws_.size() == 1 && draws_.front().by_order && scheme.inner_ring == 0) {
    // On a flat ring, the visitor comes from an earlier rank wherever the offset does not wrap.
    const auto& by_order = *draws_.front().by_order;
    const int offset = operation.offset.inner;
    const int from_earlier = scheme.exchange == Exchange::pass_q ? 2 : 0;
    const double unwrapped_s = by_order[offset == 0 ? 1 : from_earlier].of(operation.parts);
    const double wrapped_s = by_order[2 - from_earlier].of(operation.parts);
#pragma omp simd
    for (std::size_t i = 0; i < positions.size(); ++i)
      seconds[i] += positions[i].ring >= offset ? unwrapped_s : wrapped_s;
    return;
  }
  for (std::size_t i = 0; i < positions.size(); ++i) {
    Draw& draw = draws_[positions[i].sample % draws_.size()];
    seconds[i] += seconds_at(draw, owners_at(scheme, operation.offset, whole_, positions[i].ring)).of(operation.parts);
  }
}

AttentionWork::Seconds AttentionWork::seconds_at(Draw& draw, Owners owners) const {
  if (draw.by_order) return (*draw.by_order)[(owners.kv >= owners.q ? 1 : 0) + (owners.kv > owners.q ? 1 : 0)];
  const RingSequence& sequence = draw.scheme.sequence;
  draw.queries.resize(sequence.ranks);
  draw.keys.resize(sequence.ranks + 1);
  std::vector<Segment>& queries = draw.queries[owners.q];
  std::vector<Segment>& keys = draw.keys[owners.kv - all_ranks];
  if (queries.empty()) queries = query_segments(sequence, owners.q);
  if (keys.empty()) keys = key_segments(sequence, owners.kv);
  if (out_of_sight(sequence, queries, keys)) return {};
  const std::int64_t pair = std::int64_t{owners.kv} * sequence.ranks + owners.q;
  if (const auto known = draw.by_owners.find(pair); known != draw.by_owners.end()) return known->second;
  const Seconds seconds = parts_of(draw.scheme, attention_blocks(sequence, queries, keys)).seconds();
  if (draw.by_owners.size() * draws_.size() < most_remembered_pairs) draw.by_owners.emplace(pair, seconds);
  return seconds;
}

std::vector<Kernel> AttentionWork::kernels(const Operation& operation, RankPosition position) const {
  const AttentionScheme& scheme = draws_[position.sample % draws_.size()].scheme;
  const Owners owners = owners_at(scheme, operation.offset, whole_, position.ring);
  const Parts parts = parts_of(scheme, attention_blocks(scheme.sequence, owners.q, owners.kv));
  KernelWork work;
  if (const double share = parts.seconds().attend_share(operation.parts); share > 0) work += share * parts.attend;
  if ((operation.parts & combine) != 0) work += parts.combine;
  for (Kernel& kernel : work.kernels) kernel.role = OpRole::attention;
  return work.kernels;
}

AttentionWork::Parts AttentionWork::parts_of(const AttentionScheme& scheme,
                                             const std::vector<AttentionBlock>& blocks) const {
  if (blocks.empty()) return {};
  const AttentionShape heads = kernel_heads(scheme);
  std::vector<AttentionShape> shapes;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  for (const AttentionBlock& block : blocks) {
    shapes.push_back(shape_of(block, heads));
    queries += block.q_len;
    keys += block.kv_len;
  }
  KernelWork quickest = timer_->packed_attention(shapes, pass_);
  constexpr int most_splits = 32;
  for (int splits = 2; splits <= most_splits && scheme.sequence.cached > 0; splits *= 2) {
    KernelWork split = with_split_keys(*timer_, shapes, splits);
    if (split.seconds < quickest.seconds) quickest = std::move(split);
  }
  Parts parts{computed_share_ * std::move(quickest)};
  if (splits_waves_) parts.last_wave_share = last_wave_share(*gpu_, shapes, pass_);
  const double gradient_elements =
      1.0 * queries * heads.heads * heads.dim_qk + 1.0 * keys * heads.kv_heads * (heads.dim_qk + heads.dim_v);
  if (copies_results_) {
    const double elements = pass_ == Pass::forward ? 1.0 * queries * heads.heads * heads.dim_v : gradient_elements;
    parts.attend += timer_->time(MemoryShape{2.0 * bytes_of(heads.type) * heads.batch * elements});
  }
  if (scheme.sequence.ranks == 1 || whole_) return parts;
  if (pass_ == Pass::forward) {
    parts.combine = timer_->merge({heads.batch, queries, heads.heads, heads.dim_v}, fused_merge_);
    // Plain operators make a new tensor, which is copied back where it is only a slice of the sum.
    if (!fused_merge_ && queries < query_count(scheme.sequence) / scheme.sequence.ranks) {
      parts.combine += timer_->time(MemoryShape{8.0 * heads.batch * queries * heads.heads * heads.dim_v});
    }
  } else {
    // Reads the 16-bit partial gradients, and reads and writes their sums.
    const double bytes_per_element = 2 + 2 * (scheme.fp32_gradients ? 4 : 2);
    parts.combine = timer_->time(MemoryShape{bytes_per_element * heads.batch * gradient_elements});
  }
  return parts;
}

}  // namespace ringsim
