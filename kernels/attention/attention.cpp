#include "kernels/attention/attention.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/attention/one_pair.hpp"
#include "kernels/attention/statistics.hpp"
#include "kernels/device/packs.cuh"
#include "kernels/elementwise/blocks.hpp"

namespace ringsim::cuda {
namespace {

/// Takes the leading queries that see no key, which cuDNN refuses, out of the shape and returns their count. Also drops
/// a mask that hides nothing.
std::int64_t simplify(AttentionShape& shape) {
  const bool bounded = shape.mask == Mask::causal || shape.kv_len == 0;
  const std::int64_t blind_queries = bounded ? std::max<std::int64_t>(0, shape.q_len - shape.kv_len) : 0;
  shape.q_len -= blind_queries;
  if (shape.window >= shape.kv_len) shape.window = 0;
  if (shape.q_len == 1 && shape.window == 0) shape.mask = Mask::none;
  shape.type = DataType::bf16;
  return blind_queries;
}

/// cuDNN has no window over more queries than keys. Without a causal mask the extra ones come first and see every key,
/// so the block is an unmasked one above a square.
struct TallWindow {
  AttentionShape above, square;

  static bool describes(const AttentionShape& shape) { return shape.window > 0 && shape.q_len > shape.kv_len; }

  explicit TallWindow(const AttentionShape& shape) : above(shape), square(shape) {
    above.q_len -= shape.kv_len;
    above.window = 0;
    square.q_len = shape.kv_len;
  }
};

AttentionOperands<Bf16> from_query(const AttentionOperands<Bf16>& all, std::int64_t first) {
  return {all.q.from(first), all.k, all.v, all.out.from(first), all.lse.from(first)};
}

AttentionBackwardOperands<Bf16> from_query(const AttentionBackwardOperands<Bf16>& all, std::int64_t first) {
  return {all.q.from(first),  all.k,  all.v, all.out.from(first), all.d_out.from(first), all.lse.from(first),
          all.dq.from(first), all.dk, all.dv};
}

template <typename Operands>
Operands from_block(const Operands& all, const AttentionBlock& block) {
  Operands own = from_query(all, block.q_begin);
  own.k = all.k.from(block.kv_begin);
  own.v = all.v.from(block.kv_begin);
  return own;
}

struct SdpaCall {
  SdpaProblem problem;
  SdpaPointers pointers{};

  void bind(SdpaProblem::Tensor tensor, View<const Bf16> view, std::int64_t tokens) {
    // One sequence has no batch stride to speak of, so ranges of different buffers can share a plan.
    if (problem.shape.batch == 1) view.batch_stride = tokens * view.token_stride;
    require_packs<bf16_pack>("attention", problem.shape.dim_qk | problem.shape.dim_v, view);
    problem.strides[tensor] = {view.batch_stride, view.token_stride};
    pointers[tensor] = view.data;
  }

  /// The tensors that every kind has; the queries start at `first_query`.
  template <typename Operands>
  SdpaCall(SdpaProblem::Kind kind, const AttentionShape& shape, const Operands& operands, std::int64_t first_query)
      : problem{kind, shape} {
    bind(SdpaProblem::q, operands.q.from(first_query), shape.q_len);
    bind(SdpaProblem::k, operands.k, shape.kv_len);
    bind(SdpaProblem::v, operands.v, shape.kv_len);
    bind(SdpaProblem::out, operands.out.from(first_query), shape.q_len);
  }
};

}  // namespace

Attention::Attention(SdpaLayout ragged_layout) : ragged_layout_(ragged_layout) {}

void Attention::forward(AttentionShape shape, const AttentionOperands<Bf16>& operands, Stream stream) {
  const std::int64_t blind = simplify(shape);
  fill({shape.batch, blind, shape.heads, shape.dim_v}, operands.out, 0, stream);
  fill({shape.batch, blind, shape.heads}, operands.lse, -INFINITY, stream);
  const Extent rows{shape.batch, shape.q_len, shape.heads};
  if (rows.elements() == 0) return;
  if (TallWindow::describes(shape)) {
    const TallWindow parts(shape);
    forward(parts.above, operands, stream);
    return forward(parts.square, from_query(operands, parts.above.q_len), stream);
  }

  SdpaCall call(SdpaProblem::forward, shape, operands, blind);
  call.pointers[SdpaProblem::statistics] = statistics_.reserve(rows.elements());
  sdpa_.run(call.problem, call.pointers, stream);
  from_statistics(rows, operands.lse.from(blind), statistics_.data(), stream);
}

void Attention::backward(AttentionShape shape, const AttentionBackwardOperands<Bf16>& operands, Stream stream) {
  const std::int64_t blind = simplify(shape);
  fill({shape.batch, blind, shape.heads, shape.dim_qk}, operands.dq, 0, stream);
  const Extent rows{shape.batch, shape.q_len, shape.heads};
  const Extent keys{shape.batch, shape.kv_len, shape.kv_heads, shape.dim_qk};
  const Extent values{shape.batch, shape.kv_len, shape.kv_heads, shape.dim_v};
  if (rows.elements() == 0) {
    fill(keys, operands.dk, 0, stream);
    return fill(values, operands.dv, 0, stream);
  }
  if (shape.q_len == 1 && shape.kv_len == 1) {
    return one_pair_backward({shape.batch, shape.heads, shape.kv_heads, shape.dim_qk, shape.dim_v},
                             from_query(operands, blind), stream);
  }
  if (TallWindow::describes(shape)) {
    const TallWindow parts(shape);
    AttentionBackwardOperands<Bf16> square = from_query(operands, parts.above.q_len);
    square.dk = packed(second_gradients_.reserve(keys.elements() + values.elements()), keys.tokens, keys.width());
    square.dv = packed(square.dk.data + keys.elements(), values.tokens, values.width());
    backward(parts.above, operands, stream);
    backward(parts.square, square, stream);
    accumulate(keys, operands.dk, square.dk, stream);
    return accumulate(values, operands.dv, square.dv, stream);
  }

  SdpaCall call(SdpaProblem::backward, shape, operands, blind);
  call.bind(SdpaProblem::d_out, operands.d_out.from(blind), shape.q_len);
  call.bind(SdpaProblem::dq, operands.dq.from(blind), shape.q_len);
  call.bind(SdpaProblem::dk, operands.dk, shape.kv_len);
  call.bind(SdpaProblem::dv, operands.dv, shape.kv_len);
  if (call.problem.strides[SdpaProblem::out] != call.problem.strides[SdpaProblem::d_out]) {
    // cuDNN's kernels address the output and its gradient alike.
    const Extent extent{shape.batch, shape.q_len, shape.heads, shape.dim_v};
    Bf16* free = staging_.reserve(2 * extent.elements());
    for (const auto& [tensor, view] :
         {std::pair(SdpaProblem::out, operands.out), std::pair(SdpaProblem::d_out, operands.d_out)}) {
      const View<Bf16> staged = packed(free, extent.tokens, extent.width());
      copy(extent, staged, view.from(blind), stream);
      call.bind(tensor, staged, shape.q_len);
      free += extent.elements();
    }
  }
  to_statistics(rows, statistics_.reserve(rows.elements()), operands.lse.from(blind), stream);
  call.pointers[SdpaProblem::statistics] = statistics_.data();
  sdpa_.run(call.problem, call.pointers, stream);
}

const Attention::KnownBlocks& Attention::known(const AttentionShape& heads, std::span<const AttentionBlock> blocks) {
  const auto found = std::ranges::find_if(known_blocks_, [&](const KnownBlocks& other) {
    return other.heads == heads && std::ranges::equal(other.blocks, blocks);
  });
  if (found != known_blocks_.end()) return *found;
  AttentionLaunches launches = launches_of(heads, blocks, ragged_layout_);
  KnownBlocks added{heads, {blocks.begin(), blocks.end()}, std::move(launches.dense)};
  for (const RaggedBatch& batch : launches.ragged) added.ragged.emplace_back(batch, heads.batch);
  return known_blocks_.emplace_back(std::move(added));
}

void Attention::forward(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
                        const AttentionOperands<Bf16>& operands, Stream stream) {
  const KnownBlocks& launches = known(heads, blocks);
  for (const RaggedLaunch& launch : launches.ragged) launch.forward(operands, sdpa_, ragged_scratch_, stream);
  for (const PlacedBlock& block : launches.dense) {
    forward(shape_of(block, heads), from_block(operands, block), stream);
  }
}

void Attention::backward(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
                         const AttentionBackwardOperands<Bf16>& operands, Stream stream) {
  const KnownBlocks& launches = known(heads, blocks);
  for (const RaggedLaunch& launch : launches.ragged) launch.backward(operands, sdpa_, ragged_scratch_, stream);
  for (const PlacedBlock& block : launches.dense) {
    AttentionBackwardOperands<Bf16> own = from_block(operands, block);
    own.dk = own.dk.from(block.gradient_begin);
    own.dv = own.dv.from(block.gradient_begin);
    backward(shape_of(block, heads), own, stream);
  }
}

void Attention::decode(const DecodeShape& shape, const AttentionOperands<Bf16>& operands, Stream stream) {
  if (bytes_of(shape.cache_type) != 2) throw Unsupported("decode attention has only a 16-bit cache");
  if (shape.values_in_keys && shape.kv_heads != 1) throw Unsupported("values within the keys need one KV head");
  const SdpaCall call(SdpaProblem::inference,
                      {shape.batch, 1, shape.kv_len, shape.heads, shape.kv_heads, shape.dim_qk, shape.dim_v}, operands,
                      0);
  sdpa_.run(call.problem, call.pointers, stream);
}

}  // namespace ringsim::cuda
