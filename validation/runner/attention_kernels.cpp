#include "validation/runner/attention_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "sim/schedule/attention_blocks.hpp"

namespace ringsim::runner {
namespace {

std::vector<AttentionBlock> blocks_of(const Instruction& instruction, const AttentionBuffers& buffers) {
  const Owners owners = owners_at(buffers.scheme(), instruction.offset, instruction.whole, buffers.ring_rank());
  if (!buffers.scheme().decodes) return attention_blocks(buffers.scheme().sequence, owners.q, owners.kv);
  // The rows of the owner's sequences. Each query sees only its own sequence's part of those keys.
  const SequenceRange sequences = decoded_sequences(buffers.scheme(), owners.q);
  const std::int64_t keys = decoded_keys(buffers.scheme());
  if (sequences.count == 0) return {};
  return {{0, sequences.count, sequences.first * keys, sequences.count * keys}};
}

Slab partial_key_gradients(AttentionBuffers& buffers, std::int64_t tokens = 0) {
  const AttentionShape heads = kernel_heads(buffers.scheme());
  return buffers.sized({Tensor::partial_gradients}, Part::key_rows, heads.type, tokens,
                       std::int64_t{heads.kv_heads} * (heads.dim_qk + heads.dim_v));
}

using Work = std::function<void(Kernels&)>;

class KernelWriter {
 public:
  /// `is_lone`: the instruction's queries meet all their keys in one kernel, whose results then need no merge or sum.
  KernelWriter(const Instruction& instruction, AttentionBuffers& buffers, bool is_lone)
      : instruction_(instruction), buffers_(buffers), blocks_(blocks_of(instruction, buffers)), is_lone_(is_lone) {}

  Work attend() {
    const Buffer partial = instruction_.writes[0];
    AttentionSlabs slabs = inputs();
    slabs.out = is_lone_ ? own_heads({Tensor::out}) : buffers_.at(partial);
    slabs.lse = is_lone_ ? own_heads({Tensor::out}, Part::lse) : buffers_.at(partial, Part::lse);
    if (buffers_.scheme().decodes) return attend_to_caches(slabs);
    // Pass-Q sends whole partial outputs, so the queries that saw no key here must say so.
    const bool travels = buffers_.scheme().exchange == Exchange::pass_q;
    return [heads = kernel_heads(buffers_.scheme()), blocks = blocks_, slabs, travels](Kernels& kernels) {
      if (travels) kernels.fill(slabs.lse, -INFINITY);
      if (!blocks.empty()) kernels.attention(heads, blocks, slabs, Pass::forward);
    };
  }

  /// The `last` merge of a head group also rounds the output to the layer's type.
  Work merge(bool last) {
    if (is_lone_ && instruction_.reads[0].tensor == Tensor::partial_out) return [](Kernels&) {};
    const Buffer merged = instruction_.writes[0];
    const Slab running = own_heads(merged, Part::running);
    const Slab lse = own_heads(merged, Part::lse);
    const Buffer source = instruction_.reads[0];
    const Slab source_out = buffers_.at(source);
    const Slab source_lse = buffers_.at(source, Part::lse);
    // Returned outputs answer the same queries, one rank's after the other's.
    std::vector<std::vector<RowRun>> merges;
    if (source.tensor == Tensor::partial_out) merges = {query_runs()};
    for (std::int64_t first = 0; source.tensor != Tensor::partial_out && first < source_out.tokens;
         first += running.tokens)
      merges.push_back({{0, first, running.tokens}});
    return [=, fresh = instruction_.fresh, out = own_heads(merged)](Kernels& kernels) {
      if (fresh) kernels.fill(lse, -INFINITY);
      for (const std::vector<RowRun>& runs : merges) kernels.merge_rows(running, lse, source_out, source_lse, runs);
      if (last) kernels.copy(out, running);
    };
  }

  Work attend_backward() {
    if (blocks_.empty()) return [](Kernels&) {};
    AttentionSlabs slabs = inputs();
    const KeyValues gradients =
        buffers_.split(writes_dkv() ? buffers_.at({Tensor::dkv}) : partial_key_gradients(buffers_));
    slabs.out = own_heads({Tensor::out});
    slabs.lse = own_heads({Tensor::out}, Part::lse);
    slabs.d_out = own_heads({Tensor::d_out});
    slabs.dq = writes_dq() ? own_heads({Tensor::dq}) : buffers_.at({Tensor::partial_gradients});
    slabs.dk = gradients.k;
    slabs.dv = gradients.v;
    return [heads = kernel_heads(buffers_.scheme()), blocks = blocks_, slabs](Kernels& kernels) {
      kernels.attention(heads, blocks, slabs, Pass::backward);
    };
  }

  /// The `first` of a pass also zeroes dQ.
  Work accumulate(bool first) {
    std::vector<Slab> zeroed;
    if (first && !writes_dq()) zeroed.push_back(buffers_.at({Tensor::dq}));
    if (instruction_.fresh && !writes_dkv()) zeroed.push_back(buffers_.at(instruction_.writes[1]));
    std::vector<std::tuple<Slab, Slab, std::vector<RowRun>>> sums;
    if (!blocks_.empty() && !writes_dq())
      sums.emplace_back(own_heads({Tensor::dq}), buffers_.at({Tensor::partial_gradients}), query_runs());
    if (!blocks_.empty() && !writes_dkv())
      sums.emplace_back(keys_in(instruction_.writes[1]), partial_key_gradients(buffers_), key_runs());
    return [zeroed, sums](Kernels& kernels) {
      for (const Slab& slab : zeroed) kernels.fill(slab, 0);
      for (const auto& [to, from, runs] : sums) kernels.accumulate_rows(to, from, runs);
    };
  }

 private:
  /// One kernel, on a batch of sequences with one query each.
  Work attend_to_caches(AttentionSlabs slabs) const {
    if (blocks_.empty()) return [](Kernels&) {};
    const AttentionBlock& rows = blocks_.front();
    AttentionShape heads = kernel_heads(buffers_.scheme());
    heads.batch = rows.q_len;
    for (Slab* slab : {&slabs.q, &slabs.out, &slabs.lse}) *slab = queries_of(rows, *slab).as_sequences(heads.batch);
    for (Slab* slab : {&slabs.k, &slabs.v}) *slab = slab->rows(rows.kv_begin, rows.kv_len).as_sequences(heads.batch);
    return [heads, slabs](Kernels& kernels) {
      kernels.attention(heads, std::array{AttentionBlock{0, 1, 0, slabs.k.tokens}}, slabs, Pass::forward);
    };
  }

  Slab own_heads(Buffer buffer, Part part = Part::values) {
    return buffers_.at(buffer, part).column_part(instruction_.head_group, head_groups(buffers_.scheme()));
  }

  static Slab queries_of(const AttentionBlock& block, const Slab& slab) {
    return slab.rows(block.q_begin, block.q_len);
  }

  /// Those of the owner that the blocks are for.
  Slab keys_in(Buffer buffer) {
    const bool gathered = buffer.tensor == Tensor::gathered_kv || buffer.tensor == Tensor::gathered_dkv;
    const int owner = owners_at(buffers_.scheme(), instruction_.offset, instruction_.whole, buffers_.ring_rank()).kv;
    const Slab all = buffers_.at(buffer);
    return gathered && owner != all_ranks ? all.rows(owner * buffers_.keys(), buffers_.keys()) : all;
  }

  AttentionSlabs inputs() {
    const KeyValues keys = buffers_.split(keys_in(instruction_.reads[1]));
    return {own_heads(instruction_.reads[0]), keys.k, keys.v};
  }

  std::vector<RowRun> query_runs() const {
    std::vector<RowRun> runs;
    for (const AttentionBlock& block : blocks_) append_run(runs, {block.q_begin, block.q_begin, block.q_len});
    return runs;
  }

  /// From the partial dK and dV to the keys.
  std::vector<RowRun> key_runs() const {
    std::vector<RowRun> runs;
    for (std::int64_t row = 0; const AttentionBlock& block : blocks_) {
      append_run(runs, {block.kv_begin, row, block.kv_len});
      row += block.kv_len;
    }
    return runs;
  }

  /// Whether the backward kernel writes the result itself. A gathered dKV may still be in transit as it runs.
  bool writes_dq() const { return is_lone_ && !buffers_.scheme().fp32_gradients; }
  bool writes_dkv() const {
    const std::vector<RowRun> runs = key_runs();
    return writes_dq() && !instruction_.whole && runs.size() == 1 && runs[0].count == buffers_.keys();
  }

  const Instruction& instruction_;
  AttentionBuffers& buffers_;
  std::vector<AttentionBlock> blocks_;
  bool is_lone_;
};

}  // namespace

void reserve_partial_gradients(std::span<const Instruction> schedule, AttentionBuffers& buffers) {
  std::int64_t most = 0;
  for (const Instruction& instruction : schedule) {
    if (instruction.action != Action::attend_backward) continue;
    std::int64_t keys = 0;
    for (const AttentionBlock& block : blocks_of(instruction, buffers)) keys += block.kv_len;
    most = std::max(most, keys);
  }
  if (most > 0) partial_key_gradients(buffers, most);
}

Task kernel_task(std::span<const Instruction> schedule, std::size_t index, AttentionBuffers& buffers) {
  const Instruction& instruction = schedule[index];
  const AttentionScheme& scheme = buffers.scheme();
  KernelWriter writer(instruction, buffers, scheme.sequence.ranks == 1 || (instruction.whole && !scheme.decodes));
  const auto same_action = [&](const Instruction& other) { return other.action == instruction.action; };
  const auto same_group = [&](const Instruction& other) {
    return same_action(other) && other.head_group == instruction.head_group && other.writes == instruction.writes;
  };
  const RingStream stream = instruction.stream;
  switch (instruction.action) {
    case Action::attend:
      return {"attend", stream, writer.attend()};
    case Action::merge:
      return {"merge", stream, writer.merge(std::ranges::none_of(schedule.subspan(index + 1), same_group))};
    case Action::attend_backward:
      return {"attend_backward", stream, writer.attend_backward()};
    case Action::accumulate:
      return {"accumulate", stream, writer.accumulate(std::ranges::none_of(schedule.first(index), same_action))};
    default:
      throw InternalError("a transfer was taken for a kernel");
  }
}

}  // namespace ringsim::runner
