#include "kernels/attention/launches.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "sim/core/arithmetic.hpp"

namespace ringsim::cuda {
namespace {

/// One document leaves up to two blocks of a mask, under zigzag. Those keep the dense kernels that ringsim-bench times.
constexpr std::size_t most_dense_blocks = 2;

/// The next power of two from `least`, and beyond `step` the next multiple of that.
std::int64_t rounded_up(std::int64_t count, std::int64_t least, std::int64_t step) {
  if (count > step) return ceil_div(count, step) * step;
  return std::max<std::int64_t>(least, std::bit_ceil(static_cast<std::uint64_t>(count)));
}

// Transformer Engine's sizes (get_max_batch_size and get_max_tokens).
std::int64_t rounded_sequences(std::int64_t count) { return rounded_up(count, 32, 512); }
std::int64_t rounded_tokens(std::int64_t count) { return rounded_up(count, 1024, 32768); }

std::int64_t rounded_length(const AttentionBlock& block) { return rounded_tokens(std::max(block.q_len, block.kv_len)); }

bool has_diagonal(const AttentionBlock& block) { return block.mask == Mask::causal || block.window > 0; }

SdpaProblem ragged_problem(AttentionShape shape, const std::vector<PlacedBlock>& blocks, SdpaLayout layout) {
  const std::int64_t sequences = shape.batch * std::ssize(blocks);
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  bool squares = true;
  for (const PlacedBlock& block : blocks) {
    queries += shape.batch * block.q_len;
    keys += shape.batch * block.kv_len;
    squares = squares && block.q_len == block.kv_len;
  }
  const bool padded = layout == SdpaLayout::ragged_with_padded_statistics;
  shape.batch = padded ? rounded_up(sequences, 1, 512) : rounded_sequences(sequences);
  shape.q_len = padded ? rounded_length(blocks[0]) : rounded_tokens(queries);
  shape.kv_len = padded ? shape.q_len : rounded_tokens(keys);
  shape.mask = blocks[0].mask;
  shape.window = blocks[0].window;
  shape.type = DataType::bf16;
  SdpaProblem problem = packed_problem(SdpaProblem::forward, shape);
  problem.layout = layout;
  problem.bottom_right = has_diagonal(blocks[0]) && !squares;
  return problem;
}

}  // namespace

AttentionLaunches launches_of(const AttentionShape& heads, std::span<const AttentionBlock> blocks, SdpaLayout layout) {
  AttentionLaunches launches;
  std::map<std::tuple<Mask, std::int64_t, std::int64_t>, std::vector<PlacedBlock>> alike;
  std::int64_t gradient_begin = 0;
  for (const AttentionBlock& block : blocks) {
    // With padded statistics, cuDNN's workspace is as if every sequence were the longest. So lengths must be alike too.
    const std::int64_t length = layout == SdpaLayout::ragged ? 0 : rounded_length(block);
    const bool cudnn_takes_it = block.q_len > 0 && block.kv_len >= (has_diagonal(block) ? block.q_len : 1);
    (cudnn_takes_it ? alike[{block.mask, block.window, length}] : launches.dense).push_back({block, gradient_begin});
    gradient_begin += block.kv_len;
  }
  for (auto& [key, group] : alike) {
    if (group.size() > most_dense_blocks) {
      launches.ragged.push_back({ragged_problem(heads, group, layout), std::move(group)});
    } else {
      launches.dense.insert(launches.dense.end(), group.begin(), group.end());
    }
  }
  return launches;
}

}  // namespace ringsim::cuda
