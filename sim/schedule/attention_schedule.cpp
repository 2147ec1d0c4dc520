#include "sim/schedule/attention_schedule.hpp"

#include <algorithm>
#include <map>

namespace ringsim {
namespace {

constexpr int ring_streams = 3;

/// Derives each instruction's waits from the buffers that it touches, so that a schedule cannot race.
class ScheduleBuilder {
 public:
  explicit ScheduleBuilder(bool overlap) : overlap_(overlap) {}

  void kernel(Instruction instruction) { append(std::move(instruction), overlap_ ? none : last_); }

  /// As in PyTorch, a transfer waits for the kernels that were issued before it.
  void transfer(Instruction instruction, RingStream stream = RingStream::transfer) {
    instruction.stream = stream;
    append(std::move(instruction), {last_[0], -1, -1});
  }

  void shift(Buffer from, Buffer to, RingOffset offset) {
    transfer({Action::shift, {from}, {to}, offset},
             offset.outer == 0 ? RingStream::transfer : RingStream::outer_transfer);
  }

  std::vector<Instruction> take() { return std::move(instructions_); }

 private:
  using Latest = std::array<int, ring_streams>;  // an instruction on each stream
  static constexpr Latest none{-1, -1, -1};
  struct Uses {
    Latest written = none;
    Latest touched = none;
  };

  void append(Instruction instruction, Latest waits) {
    const int index = instructions_.size();
    const int own = static_cast<int>(instruction.stream);
    for (int stream = 0; stream < ring_streams; ++stream) {
      int& wait = waits[stream];
      for (const Buffer& buffer : instruction.reads) wait = std::max(wait, uses_[buffer].written[stream]);
      for (const Buffer& buffer : instruction.writes) wait = std::max(wait, uses_[buffer].touched[stream]);
      if (stream == own || wait <= awaited_[own][stream]) continue;
      instruction.after.push_back(wait);
      awaited_[own][stream] = wait;
    }
    for (const Buffer& buffer : instruction.reads) uses_[buffer].touched[own] = index;
    for (const Buffer& buffer : instruction.writes) uses_[buffer].touched[own] = uses_[buffer].written[own] = index;
    last_[own] = index;
    instructions_.push_back(std::move(instruction));
  }

  bool overlap_;
  std::vector<Instruction> instructions_;
  std::map<Buffer, Uses> uses_;
  Latest last_ = none;
  std::array<Latest, ring_streams> awaited_{none, none, none};
};

/// `work` carries the offset, head group and freshness.
void attend(ScheduleBuilder& builder, Buffer keys, Instruction work) {
  work.action = Action::attend;
  work.reads = {{Tensor::q}, keys};
  work.writes = {{Tensor::partial_out}};
  builder.kernel(work);
  work.action = Action::merge;
  work.reads = work.writes;
  work.writes = {{Tensor::out}};
  builder.kernel(std::move(work));
}

void attend_backward(ScheduleBuilder& builder, Buffer keys, Buffer key_gradients, Instruction work) {
  work.action = Action::attend_backward;
  work.reads = {{Tensor::q}, keys, {Tensor::out}, {Tensor::d_out}};
  work.writes = {{Tensor::partial_gradients}};
  builder.kernel(work);
  work.action = Action::accumulate;
  work.reads = work.writes;
  work.writes = {{Tensor::dq}, key_gradients};
  builder.kernel(std::move(work));
}

/// A flat ring alternates between slots 1 and 2, so that slot 0 keeps the rank's own block.
int visiting_slot(int step) { return step == 0 ? 0 : 1 + step % 2; }

/// Passes K and V around, and calls visit(keys, offset, step) while the next block is on its way.
template <typename Visit>
void circulate_kv(ScheduleBuilder& builder, const AttentionScheme& scheme, Visit visit) {
  const int inner_size = scheme.inner_ring > 0 ? scheme.inner_ring : scheme.sequence.ranks;
  const int outer_size = scheme.sequence.ranks / inner_size;
  const auto keys_at = [](int outer, int inner) {
    return Buffer{Tensor::kv, inner > 0 || outer == 0 ? visiting_slot(inner) : 3 + outer % 2};
  };
  for (int outer = 0; outer < outer_size; ++outer) {
    if (outer + 1 < outer_size) builder.shift(keys_at(outer, 0), keys_at(outer + 1, 0), {1, 0});
    for (int inner = 0; inner < inner_size; ++inner) {
      if (inner + 1 < inner_size) builder.shift(keys_at(outer, inner), keys_at(outer, inner + 1), {0, 1});
      visit(keys_at(outer, inner), RingOffset{outer, inner}, outer * inner_size + inner);
    }
  }
}

void trailing_backward(ScheduleBuilder& builder, const AttentionScheme& scheme) {
  const int ranks = scheme.sequence.ranks;
  const int inner_size = scheme.inner_ring > 0 ? scheme.inner_ring : ranks;
  int hops_left = (inner_size > 1 ? ranks : 0) + (inner_size < ranks ? ranks / inner_size : 0);
  const auto held = [&] { return Buffer{Tensor::dkv, hops_left % 2}; };
  const auto hop = [&](RingOffset offset) {
    const Buffer from = held();
    --hops_left;
    builder.shift(from, held(), offset);
  };
  circulate_kv(builder, scheme, [&](Buffer keys, RingOffset offset, int step) {
    attend_backward(builder, keys, held(), {.offset = offset, .fresh = step == 0});
    if (inner_size > 1) hop({0, 1});
    if (inner_size < ranks && offset.inner == inner_size - 1) hop({1, 0});
  });
}

void reversed_backward(ScheduleBuilder& builder, int ranks) {
  const auto keys_at = [](int step) { return Buffer{Tensor::kv, 1 + step % 2}; };
  const auto gradients_at = [](int step) { return Buffer{Tensor::dkv, step % 2}; };
  for (int step = ranks - 1; step >= 0; --step) {
    const bool first = step == ranks - 1;
    if (step > 0) builder.shift(keys_at(step), keys_at(step - 1), {0, -1});
    if (!first) builder.shift(gradients_at(step + 1), gradients_at(step), {0, -1});
    attend_backward(builder, keys_at(step), gradients_at(step), {.offset = {0, step}, .fresh = first});
  }
}

/// Sends partial outputs to the ranks whose queries they answer, which merge them.
void return_and_merge(ScheduleBuilder& builder, Action action, std::vector<Buffer> partials, Buffer returned,
                      Buffer merged) {
  builder.transfer({action, std::move(partials), {returned}});
  builder.kernel({.action = Action::merge, .reads = {returned}, .writes = {merged}, .fresh = true});
}

void pass_queries(ScheduleBuilder& builder, int ranks) {
  std::vector<Buffer> partials;
  for (int step = 0; step < ranks; ++step) {
    const Buffer queries{Tensor::q, visiting_slot(step)};
    if (step + 1 < ranks) builder.shift(queries, {Tensor::q, visiting_slot(step + 1)}, {0, 1});
    partials.push_back({Tensor::partial_out, step});
    builder.kernel({Action::attend, {queries, {Tensor::kv}}, {partials.back()}, {0, step}});
  }
  return_and_merge(builder, Action::return_outputs, std::move(partials), {Tensor::returned_out}, {Tensor::out});
}

void gather_queries(ScheduleBuilder& builder) {
  builder.transfer({Action::gather_q, {{Tensor::q}}, {{Tensor::gathered_q}}});
  builder.kernel({.action = Action::attend,
                  .reads = {{Tensor::gathered_q}, {Tensor::kv}},
                  .writes = {{Tensor::gathered_out}},
                  .whole = true});
  return_and_merge(builder, Action::return_outputs, {{Tensor::gathered_out}}, {Tensor::returned_out}, {Tensor::out});
}

void gather_keys(ScheduleBuilder& builder, const AttentionScheme& scheme, Pass pass) {
  const int groups = head_groups(scheme);
  // Striped queries have no kernel against keys in order of position, so they take them rank by rank.
  const bool whole = scheme.sequence.layout != TokenLayout::striped;
  const auto keys_of = [](int group) { return Buffer{Tensor::gathered_kv, group % 2}; };
  const auto gather = [&](int group) {
    builder.transfer(
        {.action = Action::gather_kv, .reads = {{Tensor::kv}}, .writes = {keys_of(group)}, .head_group = group});
  };
  gather(0);
  for (int group = 0; group < groups; ++group) {
    if (group + 1 < groups) gather(group + 1);
    for (int step = 0; step < (whole ? 1 : scheme.sequence.ranks); ++step) {
      const Instruction work{.offset = {0, step}, .whole = whole, .fresh = step == 0, .head_group = group};
      if (pass == Pass::forward) {
        attend(builder, keys_of(group), work);
      } else {
        attend_backward(builder, keys_of(group), {Tensor::gathered_dkv}, work);
      }
    }
    if (pass == Pass::forward) continue;
    builder.transfer({.action = Action::reduce_dkv,
                      .reads = {{Tensor::gathered_dkv}},
                      .writes = {{Tensor::dkv}},
                      .head_group = group});
  }
}

void exchange_blocks(ScheduleBuilder& builder, const AttentionScheme& scheme, Pass pass) {
  const int ranks = scheme.sequence.ranks;
  if (ranks > 1 && scheme.exchange == Exchange::all_gather) {
    scheme.decodes ? gather_queries(builder) : gather_keys(builder, scheme, pass);
  } else if (ranks > 1 && scheme.exchange == Exchange::pass_q) {
    if (pass == Pass::backward) throw InternalError("pass-Q has no backward pass");
    pass_queries(builder, ranks);
  } else if (pass == Pass::forward) {
    circulate_kv(builder, scheme, [&](Buffer keys, RingOffset offset, int step) {
      attend(builder, keys, {.offset = offset, .fresh = step == 0});
    });
  } else if (ranks > 1 && scheme.inner_ring == 0 && scheme.gradients == RingGradients::reversed) {
    reversed_backward(builder, ranks);
  } else {
    trailing_backward(builder, scheme);
  }
}

}  // namespace

std::vector<Instruction> attention_schedule(const AttentionScheme& scheme, Pass pass) {
  ScheduleBuilder builder(scheme.overlap);
  const auto exchange_heads = [&](Action action, Tensor from, Tensor to) {
    if (scheme.ulysses > 1) builder.transfer({action, {{from}}, {{to}}});
  };
  if (pass == Pass::forward) {
    const bool has_shards = scheme.cache_shards > 1;
    exchange_heads(Action::scatter_heads, Tensor::local_q, has_shards ? Tensor::shard_q : Tensor::q);
    if (!scheme.decodes) exchange_heads(Action::scatter_heads, Tensor::local_kv, Tensor::kv);
    if (has_shards) builder.transfer({Action::share_q, {{Tensor::shard_q}}, {{Tensor::q}}});
    exchange_blocks(builder, scheme, pass);
    if (has_shards)
      return_and_merge(builder, Action::return_shards, {{Tensor::out}}, {Tensor::returned_shards}, {Tensor::shard_out});
    exchange_heads(Action::gather_heads, has_shards ? Tensor::shard_out : Tensor::out, Tensor::local_out);
  } else {
    if (scheme.decodes) throw InternalError("decode has no backward pass");
    exchange_heads(Action::scatter_heads, Tensor::local_d_out, Tensor::d_out);
    exchange_blocks(builder, scheme, pass);
    exchange_heads(Action::gather_heads, Tensor::dkv, Tensor::local_dkv);
    exchange_heads(Action::gather_heads, Tensor::dq, Tensor::local_dq);
  }
  return builder.take();
}

int visiting_slots(const AttentionScheme& scheme, Tensor tensor) {
  const int ranks = scheme.sequence.ranks;
  const auto alternating = [](int hops) { return std::min(hops, 2); };
  if (ranks == 1) return 0;
  if (scheme.exchange == Exchange::pass_q) return tensor == Tensor::q ? alternating(ranks - 1) : 0;
  if (scheme.exchange == Exchange::all_gather)
    return tensor == Tensor::gathered_kv ? alternating(head_groups(scheme)) : 0;
  const int inner_size = scheme.inner_ring > 0 ? scheme.inner_ring : ranks;
  return tensor == Tensor::kv ? alternating(inner_size - 1) + alternating(ranks / inner_size - 1) : 0;
}

}  // namespace ringsim
