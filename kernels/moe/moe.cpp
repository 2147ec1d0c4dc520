#include "kernels/moe/moe.hpp"

#include <limits>

#include "kernels/moe/steps.hpp"

namespace ringsim::cuda {

Moe::Moe(const MoeShape& shape) : shape_(shape) {
  if (shape.ffn_experts < 1) throw Unsupported("an MoE layer needs an FFN expert");
  if (shape.top_k > shape.experts()) throw Unsupported("a token cannot choose more experts than there are");
}

void Moe::route(std::int64_t tokens, const RouteOperands<Bf16>& operands, Stream stream) {
  gemm_.run({tokens, shape_.experts(), shape_.hidden}, {operands.x, operands.router, operands.logits, DataType::fp32},
            stream);
  choose_experts(shape_, tokens, operands, stream);
}

void Moe::permute(std::int64_t tokens, const PermuteOperands<Bf16>& operands, Stream stream) {
  if (tokens * shape_.top_k > std::numeric_limits<std::int32_t>::max()) throw Unsupported("too many tokens to route");
  sort_rows(shape_, tokens, operands, chunk_counts_.reserve(std::int64_t{sort_chunks + 1} * shape_.ffn_experts),
            stream);
}

void Moe::experts(const std::vector<std::int32_t>& offsets, const ExpertsOperands<Bf16>& operands, Stream stream) {
  const std::int64_t hidden = shape_.hidden;
  const std::int64_t width = shape_.width;
  const std::int64_t first = offsets.front();
  const std::int64_t rows = offsets.back() - first;
  const auto multiply = [&](const Bf16* x, const Bf16* weights, Bf16* y, std::int64_t n, std::int64_t k) {
    side_streams_.fork(stream);
    for (std::size_t expert = 0; expert + 1 < offsets.size(); ++expert, weights += n * k) {
      const std::int64_t row = offsets[expert] - first;
      const std::size_t side = expert % SideStreams::count;
      side_gemms_[side].run({offsets[expert + 1] - offsets[expert], n, k}, {x + row * k, weights, y + row * n},
                            side_streams_[side]);
    }
    side_streams_.join(stream);
  };
  multiply(operands.rows + first * hidden, operands.up, projected_.reserve(rows * 2 * width), 2 * width, hidden);
  swiglu(rows, shape_.width, projected_.data(), activated_.reserve(rows * width), stream);
  multiply(activated_.data(), operands.down, operands.out + first * hidden, hidden, width);
}

void Moe::combine(std::int64_t tokens, const CombineOperands<Bf16>& operands, Stream stream) {
  const std::int64_t mixes = std::int64_t{2} * shape_.constant_experts;
  gemm_.run({tokens, mixes, shape_.hidden},
            {operands.x, operands.constant_mix, mix_logits_.reserve(tokens * mixes), DataType::fp32}, stream);
  sum_slots(shape_, tokens, operands, mix_logits_.data(), stream);
}

void Moe::layer(std::int64_t tokens, const MoeOperands<Bf16>& operands, Stream stream) {
  const std::int64_t slots = tokens * shape_.top_k;
  std::int32_t* chosen = chosen_.reserve(slots);
  std::int32_t* row_of_slot = row_of_slot_.reserve(slots);
  std::int32_t* offsets = offsets_.reserve(shape_.ffn_experts + 1);
  float* gates = gates_.reserve(slots);
  Bf16* rows = rows_.reserve(slots * shape_.hidden);
  Bf16* out = expert_out_.reserve(slots * shape_.hidden);
  route(tokens,
        {operands.x, operands.router, operands.residual, operands.previous_logits, operands.logits, chosen, gates},
        stream);
  permute(tokens, {operands.x, chosen, offsets, row_of_slot, rows}, stream);
  experts(download(offsets, shape_.ffn_experts + 1, stream), {rows, operands.up, operands.down, out}, stream);
  combine(tokens,
          {operands.x, chosen, gates, row_of_slot, out, operands.constant_mix, operands.constant_vectors, operands.y},
          stream);
}

}  // namespace ringsim::cuda
