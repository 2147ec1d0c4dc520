#include "sim/schedule/attention_schedule.hpp"

#include <algorithm>

namespace ringsim {
namespace {

/// Derives each instruction's waits from the buffers that it touches, so that a schedule cannot race.
class ScheduleBuilder {
 public:
  ScheduleBuilder(bool overlap, int expected_instructions) : overlap_(overlap) {
    instructions_.reserve(expected_instructions);
  }

  void use_stream(RingStream stream) { current_ = stream; }

  void kernel(Instruction&& instruction) {
    instruction.stream = current_;
    append(std::move(instruction), overlap_ ? none : last_);
  }

  /// As in PyTorch, a transfer waits for the kernels that were issued before it on the current stream.
  void transfer(Instruction&& instruction, RingStream stream = RingStream::transfer) {
    instruction.stream = stream;
    Latest waits = none;
    waits[static_cast<int>(current_)] = last_[static_cast<int>(current_)];
    append(std::move(instruction), waits);
  }

  void shift(Buffer from, Buffer to, RingOffset offset) {
    transfer({Action::shift, {from}, {to}, offset},
             offset.outer == 0 ? RingStream::transfer : RingStream::outer_transfer);
  }

  std::vector<Instruction> take() { return std::move(instructions_); }

 private:
  using Latest = std::array<int, ring_streams>;  // an instruction on each stream
  static constexpr Latest none{-1, -1, -1, -1};
  struct Uses {
    Latest written = none;
    Latest touched = none;
  };

  Uses& uses_of(const Buffer& buffer) {
    const auto tensor = static_cast<std::size_t>(buffer.tensor);
    if (tensor >= uses_.size()) uses_.resize(tensor + 1);
    if (buffer.slot >= std::ssize(uses_[tensor])) uses_[tensor].resize(buffer.slot + 1);
    return uses_[tensor][buffer.slot];
  }

  void append(Instruction&& instruction, Latest waits) {
    const int index = instructions_.size();
    const int own = static_cast<int>(instruction.stream);
    const auto wait_for = [&](const Latest& latest) {
      for (int stream = 0; stream < ring_streams; ++stream) waits[stream] = std::max(waits[stream], latest[stream]);
    };
    for (const Buffer& buffer : instruction.reads) {
      Uses& uses = uses_of(buffer);
      wait_for(uses.written);
      uses.touched[own] = index;
    }
    for (const Buffer& buffer : instruction.writes) {
      Uses& uses = uses_of(buffer);
      wait_for(uses.touched);
      uses.touched[own] = uses.written[own] = index;
    }
    for (int stream = 0; stream < ring_streams; ++stream) {
      if (stream == own || waits[stream] <= awaited_[own][stream]) continue;
      instruction.after.push_back(waits[stream]);
      awaited_[own][stream] = waits[stream];
    }
    last_[own] = index;
    instructions_.push_back(std::move(instruction));
  }

  bool overlap_;
  RingStream current_ = RingStream::compute;
  std::vector<Instruction> instructions_;
  std::vector<std::vector<Uses>> uses_;  // by tensor and slot
  Latest last_ = none;
  std::array<Latest, ring_streams> awaited_{none, none, none, none};
};

/// `work` carries the offset, head group and freshness.
void add_kernel(ScheduleBuilder& builder, const Instruction& work, Action action, std::vector<Buffer> reads,
                std::vector<Buffer> writes) {
  builder.kernel({action, std::move(reads), std::move(writes), work.offset, work.whole, work.fresh, work.head_group});
}

void attend(ScheduleBuilder& builder, Buffer keys, const Instruction& work) {
  add_kernel(builder, work, Action::attend, {{Tensor::q}, keys}, {{Tensor::partial_out}});
  add_kernel(builder, work, Action::merge, {{Tensor::partial_out}}, {{Tensor::out}});
}

void attend_backward(ScheduleBuilder& builder, Buffer keys, Buffer key_gradients, const Instruction& work) {
  add_kernel(builder, work, Action::attend_backward, {{Tensor::q}, keys, {Tensor::out}, {Tensor::d_out}},
             {{Tensor::partial_gradients}});
  add_kernel(builder, work, Action::accumulate, {{Tensor::partial_gradients}}, {{Tensor::dq}, key_gradients});
}

/// A flat ring alternates between slots 1 and 2, so that slot 0 keeps the rank's own block.
int visiting_slot(int step) { return step == 0 ? 0 : 1 + step % 2; }

/// Of a double ring's inner rings, or of the flat ring.
RingSteps inner_steps(const AttentionScheme& scheme) {
  return scheme.inner_ring > 0 ? RingSteps{scheme.inner_ring} : ring_steps(scheme);
}

/// From a step to the next, or from the last one home.
RingOffset hop_after(const RingSteps& steps, int step) { return {0, steps.offset(step + 1) - steps.offset(step)}; }

/// Passes K and V around, and calls visit(keys, offset, step of the inner ring) while the next block is on its way.
template <typename Visit>
void circulate_kv(ScheduleBuilder& builder, const AttentionScheme& scheme, Visit visit) {
  const RingSteps steps = inner_steps(scheme);
  const int outer_size = scheme.sequence.ranks / steps.ranks;
  const auto keys_at = [](int outer, int inner) {
    return Buffer{Tensor::kv, inner > 0 || outer == 0 ? visiting_slot(inner) : 3 + outer % 2};
  };
  for (int outer = 0; outer < outer_size; ++outer) {
    if (outer + 1 < outer_size) builder.shift(keys_at(outer, 0), keys_at(outer + 1, 0), {1, 0});
    for (int inner = 0; inner < steps.count(); ++inner) {
      if (inner + 1 < steps.count())
        builder.shift(keys_at(outer, inner), keys_at(outer, inner + 1), hop_after(steps, inner));
      visit(keys_at(outer, inner), RingOffset{outer, steps.offset(inner)}, inner);
    }
  }
}

void trailing_backward(ScheduleBuilder& builder, const AttentionScheme& scheme) {
  const RingSteps steps = inner_steps(scheme);
  const int outer_size = scheme.sequence.ranks / steps.ranks;
  int hops_left = (steps.count() > 1 ? outer_size * steps.count() : 0) + (outer_size > 1 ? outer_size : 0);
  const auto held = [&] { return Buffer{Tensor::dkv, hops_left % 2}; };
  const auto hop = [&](RingOffset offset) {
    const Buffer from = held();
    --hops_left;
    builder.shift(from, held(), offset);
  };
  circulate_kv(builder, scheme, [&](Buffer keys, RingOffset offset, int step) {
    attend_backward(builder, keys, held(), {.offset = offset, .fresh = offset == RingOffset{}});
    if (steps.count() > 1) hop(hop_after(steps, step));
    if (outer_size > 1 && step == steps.count() - 1) hop({1, 0});
  });
}

/// Two kernels may be reading keys while the next arrive, which takes three slots.
void alternating_forward(ScheduleBuilder& builder, const RingSteps& steps) {
  const auto keys_at = [](int step) { return Buffer{Tensor::kv, step == 0 ? 0 : 1 + step % 3}; };
  const auto begin = [&](int step) {
    builder.use_stream(step % 2 == 0 ? RingStream::compute : RingStream::second_compute);
    return Buffer{Tensor::partial_out, step % 2};
  };
  for (int step = 0; step <= steps.count(); ++step) {
    if (step < steps.count()) {
      const Buffer partial = begin(step);
      if (step + 1 < steps.count()) builder.shift(keys_at(step), keys_at(step + 1), hop_after(steps, step));
      builder.kernel({Action::attend, {{Tensor::q}, keys_at(step)}, {partial}, {0, steps.offset(step)}});
    }
    // One step late: in a GPU's one queue, a merge that waits for its kernel would hold up the next.
    if (step == 0) continue;
    builder.kernel({Action::merge, {begin(step - 1)}, {{Tensor::out}}, {0, steps.offset(step - 1)}, false, step == 1});
  }
}

/// It starts from the last of the `slots` that forward filled in turn.
void reversed_backward(ScheduleBuilder& builder, const RingSteps& steps, int slots) {
  const auto keys_at = [&](int step) { return Buffer{Tensor::kv, 1 + step % slots}; };
  const auto gradients_at = [](int step) { return Buffer{Tensor::dkv, step % 2}; };
  for (int step = steps.count() - 1; step >= 0; --step) {
    const bool first = step == steps.count() - 1;
    if (step > 0) builder.shift(keys_at(step), keys_at(step - 1), -hop_after(steps, step - 1));
    if (!first) builder.shift(gradients_at(step + 1), gradients_at(step), -hop_after(steps, step));
    attend_backward(builder, keys_at(step), gradients_at(step), {.offset = {0, steps.offset(step)}, .fresh = first});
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

void exchange_blocks(ScheduleBuilder& builder, const AttentionScheme& scheme, Pass pass, bool alternates) {
  const int ranks = scheme.sequence.ranks;
  const RingSteps steps = ring_steps(scheme);
  if (ranks > 1 && scheme.exchange == Exchange::all_gather) {
    scheme.decodes ? gather_queries(builder) : gather_keys(builder, scheme, pass);
  } else if (ranks > 1 && scheme.exchange == Exchange::pass_q) {
    if (pass == Pass::backward) throw InternalError("pass-Q has no backward pass");
    pass_queries(builder, ranks);
  } else if (pass == Pass::forward && alternates) {
    alternating_forward(builder, steps);
  } else if (pass == Pass::forward) {
    circulate_kv(builder, scheme, [&](Buffer keys, RingOffset offset, int /*step*/) {
      attend(builder, keys, {.offset = offset, .fresh = offset == RingOffset{}});
    });
  } else if (steps.count() > 1 && scheme.inner_ring == 0 && scheme.gradients == RingGradients::reversed) {
    reversed_backward(builder, steps, alternates ? 3 : 2);
  } else {
    trailing_backward(builder, scheme);
  }
}

}  // namespace

bool can_alternate_streams(const AttentionScheme& scheme) {
  return scheme.exchange == Exchange::pass_kv && scheme.sequence.ranks > 1 && scheme.inner_ring == 0 &&
         scheme.overlap && !scheme.decodes;
}

std::vector<Instruction> attention_schedule(const AttentionScheme& scheme, Pass pass, int compute_streams) {
  const bool alternates = compute_streams > 1 && can_alternate_streams(scheme);
  ScheduleBuilder builder(scheme.overlap, (pass == Pass::forward ? 3 : 4) * ring_steps(scheme).count());
  const auto exchange_heads = [&](Action action, Tensor from, Tensor to) {
    if (scheme.ulysses > 1) builder.transfer({action, {{from}}, {{to}}});
  };
  if (pass == Pass::forward) {
    const bool has_shards = scheme.cache_shards > 1;
    exchange_heads(Action::scatter_heads, Tensor::local_q, has_shards ? Tensor::shard_q : Tensor::q);
    if (!scheme.decodes) exchange_heads(Action::scatter_heads, Tensor::local_kv, Tensor::kv);
    if (has_shards) builder.transfer({Action::share_q, {{Tensor::shard_q}}, {{Tensor::q}}});
    exchange_blocks(builder, scheme, pass, alternates);
    if (has_shards)
      return_and_merge(builder, Action::return_shards, {{Tensor::out}}, {Tensor::returned_shards}, {Tensor::shard_out});
    exchange_heads(Action::gather_heads, has_shards ? Tensor::shard_out : Tensor::out, Tensor::local_out);
  } else {
    if (scheme.decodes) throw InternalError("decode has no backward pass");
    exchange_heads(Action::scatter_heads, Tensor::local_d_out, Tensor::d_out);
    exchange_blocks(builder, scheme, pass, alternates);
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
  const RingSteps steps = inner_steps(scheme);
  return tensor == Tensor::kv ? alternating(steps.count() - 1) + alternating(ranks / steps.ranks - 1) : 0;
}

}  // namespace ringsim
