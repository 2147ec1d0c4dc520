#include "sim/workload/step/attention_lowering.hpp"

#include <algorithm>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/precision.hpp"
#include "sim/workload/step/ring_copies.hpp"

namespace ringsim {
namespace {

// Kernels that the host launches.
constexpr int backward_attention_launches = 3;  // the row sums, the products, and the cast of dQ
constexpr int accumulate_launches = 3;

/// torchtitan gathers K and V outside the attention kernel, so autograd saves them whole, or a whole layer's
/// recomputation has just gathered them.
bool has_gathered_keys(const Software& software, Pass pass) {
  return pass == Pass::backward && software.modules == Modules::torchtitan &&
         (software.recompute == Recompute::none || software.recompute == Recompute::full);
}

/// With Ulysses around a ring, Transformer Engine saves the output as it returned it, and sends it back with its
/// gradient.
bool sends_output_again(const Software& software, const AttentionScheme& scheme) {
  return software.modules == Modules::transformer_engine && !software.ideal && scheme.sequence.ranks > 1 &&
         software.keeps_ring_blocks;
}

const char* transfer_name(const Instruction& instruction) {
  if (peers_of(instruction.action) == Peers::ulysses) return "exchange heads";
  switch (instruction.reads.front().tensor) {
    case Tensor::q:
    case Tensor::shard_q:
      return "Q";
    case Tensor::kv:
      return "K and V";
    case Tensor::dkv:
    case Tensor::gathered_dkv:
      return "dK and dV";
    default:
      return "partial outputs";
  }
}

bool attends(const Instruction& instruction) {
  return instruction.action == Action::attend || instruction.action == Action::attend_backward;
}

Instruction gradient_hop() { return {Action::shift, {{Tensor::dkv}}, {}, {0, 1}}; }

/// Turns cached and visiting latents into K and V, and in backward also their gradients into those of the latent and
/// the matrix.
KernelWork latent_expansion(KernelTimer& timer, const Latent& latent, const AttentionScheme& scheme,
                            const Instruction& instruction, bool latents_travel) {
  const AttentionShape heads = kernel_heads(scheme);
  const RingSequence& sequence = scheme.sequence;
  const bool sees_own = instruction.offset == RingOffset{};
  const int visitors = instruction.whole ? sequence.ranks - 1 : (sees_own ? 0 : 1);
  const std::int64_t visiting = latents_travel ? visitors * (query_count(sequence) + sequence.cached) : 0;
  const std::int64_t keys = heads.batch * (visiting + (sees_own ? sequence.cached : 0)) / sequence.ranks;
  if (keys == 0) return {};
  const std::int64_t width = std::int64_t{heads.heads} * (heads.dim_qk - latent.rope_dim + heads.dim_v);
  const int products = instruction.action == Action::attend ? 1 : 3;
  return products * timer.time(GemmShape{keys, width, latent.kv_rank, 1, wide_type(heads.type)});
}

}  // namespace

Pattern pattern_of(const Placement& placement, const AttentionScheme& scheme, const Instruction& instruction,
                   RingSends sends) {
  constexpr std::array axes{Axis::ring, Axis::ulysses, Axis::tensor};
  const Peers peers = peers_of(instruction.action);
  Pattern pattern{*collective_of(instruction.action), placement.along(axes[static_cast<int>(peers)])};
  pattern.group.size = peer_count(scheme, peers);
  if (instruction.action == Action::shift) {
    pattern.offset = instruction.offset;
    pattern.inner_ring = scheme.inner_ring;
    if (sends != RingSends::apart || scheme.exchange != Exchange::pass_q) pattern.sends = sends;
  }
  return pattern;
}

int add_transfer(BlockBuilder& builder, const Placement& placement, const AttentionScheme& scheme,
                 const Instruction& instruction, double bytes, std::span<const int> after, RingSends sends) {
  constexpr std::array causes{Cause::ring, Cause::ulysses, Cause::tensor};
  return builder.transfer(transfer_name(instruction), pattern_of(placement, scheme, instruction, sends), bytes,
                          causes[static_cast<int>(peers_of(instruction.action))],
                          instruction.stream == RingStream::outer_transfer ? Stream::outer_transfer : Stream::transfer,
                          after);
}

void AttentionLowering::lower(BlockBuilder& builder, const Attention& attention, Pass pass, int variant) {
  const Prepared& schedule = prepared(builder.machine(), attention, pass, variant);
  // A step's stall holds up its transfer as much as its kernel, so they can all come first.
  if (schedule.scheme.sequence.ranks > 1 && schedule.scheme.exchange != Exchange::all_gather) {
    builder.stall(ring_steps(schedule.scheme).count() * context_.software.ring_step_stall_s);
  }
  if (step_->is_sketch && schedule.scheme.sequence.ranks > 1) {
    lower_sketch(builder, attention, schedule, pass);
  } else {
    lower_instructions(builder, attention, schedule, pass);
  }
}

void AttentionLowering::lower_instructions(BlockBuilder& builder, const Attention& attention, const Prepared& schedule,
                                           Pass pass) {
  const std::vector<Instruction>& instructions = *schedule.instructions;
  std::vector<int> operations(instructions.size(), -1);  // of each instruction
  std::array<int, 3> last{-1, -1, -1};                   // on each of the schedule's streams
  std::vector<int> after;
  const auto issue = [&](std::size_t index, int attend_parts = AttentionWork::attend) {
    const Instruction& instruction = instructions[index];
    after.clear();
    for (const int earlier : instruction.after) after.push_back(operations[earlier]);
    operations[index] = last[static_cast<int>(instruction.stream)] =
        lower_instruction(builder, attention, schedule, pass, instruction, after, attend_parts);
  };
  const bool starts_late = hops_start_late(context_.software);
  std::vector<std::size_t> late;  // hops that wait for the next kernel's last wave
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    const Instruction& instruction = instructions[index];
    if (starts_late && instruction.action == Action::shift && instruction.reads.front().tensor != Tensor::dkv) {
      late.push_back(index);
      continue;
    }
    const bool is_split = !late.empty() && attends(instruction);
    if (is_split) issue(index, AttentionWork::first_waves);
    for (const std::size_t hop : late) issue(hop);
    late.clear();
    issue(index, is_split ? AttentionWork::last_wave : AttentionWork::attend);
  }
  for (const int operation : last) builder.wait(operation);
}

int AttentionLowering::lower_instruction(BlockBuilder& builder, const Attention& attention, const Prepared& schedule,
                                         Pass pass, const Instruction& instruction, std::span<const int> after,
                                         int attend_parts) {
  const AttentionScheme& scheme = schedule.scheme;
  const Action action = instruction.action;
  const bool passes_gradients = steps_through_gathered_keys(context_.software, scheme);
  if (action == Action::attend_backward && passes_gradients) {
    // These hops run beside the ring's kernels, which may be timed as one. The last hop stands for the reduction.
    const int hops = instruction.whole ? scheme.sequence.ranks - 1 : (instruction.fresh ? 0 : 1);
    for (int hop = 0; hop < hops; ++hop) lower_transfer(builder, attention, scheme, gradient_hop(), {});
  }
  if (action == Action::scatter_heads && pass == Pass::backward && sends_output_again(context_.software, scheme))
    lower_transfer(builder, attention, scheme, instruction, after);
  if (!collective_of(action)) return lower_kernel(builder, attention, schedule, instruction, after, attend_parts);
  if (action == Action::gather_kv && has_gathered_keys(context_.software, pass)) return -1;
  if (action == Action::reduce_dkv && passes_gradients)
    return lower_transfer(builder, attention, scheme, gradient_hop(), after);
  return lower_transfer(builder, attention, scheme, instruction, after);
}

void AttentionLowering::lower_sketch(BlockBuilder& builder, const Attention& attention, const Prepared& schedule,
                                     Pass pass) {
  const AttentionScheme& scheme = schedule.scheme;
  for (const Tensor tensor : {Tensor::local_q, Tensor::local_kv, Tensor::out}) {
    if (scheme.ulysses > 1) lower_transfer(builder, attention, scheme, {Action::scatter_heads, {{tensor}}}, {});
  }
  double kernel_s = head_groups(scheme) * schedule.work->last_rank_seconds();
  double host_s = 0;
  if (scheme.exchange == Exchange::all_gather) {
    if (!has_gathered_keys(context_.software, pass))
      builder.wait(lower_transfer(builder, attention, scheme, {Action::gather_kv, {{Tensor::kv}}}, {}));
  } else if (scheme.inner_ring == 0 && context_.layout.pipeline == 1) {  // another stage may have quicker hops
    const int direction = pass == Pass::backward && scheme.gradients == RingGradients::reversed ? -1 : 1;
    const Instruction hop{
        Action::shift, {{scheme.exchange == Exchange::pass_q ? Tensor::q : Tensor::kv}}, {}, {0, direction}};
    const double bytes = transfer_bytes(scheme, hop) * travelling_kv_share(context_.software, attention, scheme);
    const RingSteps steps = ring_steps(scheme);
    // The hop that skips ranks has other links, which may be quicker.
    const int hops = (steps.behind + std::max(steps.ahead - 1, 0)) * (pass == Pass::backward ? 2 : 1);
    const double hops_s =
        hops * builder.transfer_seconds(pattern_of(step_->placement, scheme, hop, context_.software.ring_sends), bytes);
    kernel_s = std::max(kernel_s, hops_s / builder.typical_slowdown());  // a slow GPU does not slow its links
    host_s = steps.count() * context_.software.ring_step_host_time_s;
  }
  builder.kernel(OpRole::attention, {kernel_s}, Cause::attention);
  builder.add_host_seconds(host_s);  // the host prepares each step while the one before runs
}

void AttentionLowering::lower_head_exchanges(BlockBuilder& builder, const Attention& attention, int variant) {
  const Prepared& schedule = prepared(builder.machine(), attention, Pass::forward, variant);
  if (schedule.instructions == nullptr) return;
  for (const Instruction& instruction : *schedule.instructions) {
    if (peers_of(instruction.action) != Peers::ulysses) continue;
    builder.wait(lower_transfer(builder, attention, schedule.scheme, instruction, {}));
  }
}

const AttentionLowering::Prepared& AttentionLowering::prepared(Machine& machine, const Attention& attention, Pass pass,
                                                               int variant) {
  const auto [entry, is_new] = prepared_.try_emplace({&attention, pass, variant});
  if (!is_new) return entry->second;
  std::vector<AttentionScheme> schemes;
  schemes.reserve(partition_->draws);
  for (int draw = 0; draw < partition_->draws; ++draw) {
    schemes.push_back(attention_scheme(context_, *partition_, attention, variant * partition_->draws + draw));
  }
  auto work = std::make_unique<AttentionWork>(schemes, pass, computed_head_share(attention), context_.software,
                                              machine.cluster().gpu, *step_->kernels);
  if (work->depends_on_rank()) step_->positions_matter.ring = 1;
  if (partition_->draws > 1) step_->positions_matter.sample = 1;
  entry->second = {schemes.front(), {}, work.get()};
  if (!step_->is_sketch || context_.layout.ring == 1)
    entry->second.instructions = machine.schedule(schemes.front(), pass);
  step_->uneven_work.push_back(std::move(work));
  return entry->second;
}

int AttentionLowering::lower_transfer(BlockBuilder& builder, const Attention& attention, const AttentionScheme& scheme,
                                      const Instruction& instruction, std::span<const int> after) {
  const double bytes = transfer_bytes(scheme, instruction);
  if (peers_of(instruction.action) == Peers::ulysses) {
    // One copy lays the tensor out by receiver, and another puts what arrives in order.
    builder.kernel(OpRole::head_transposition, 2 * builder.timer().time(MemoryShape{2 * bytes}), Cause::compute, 2);
    const int exchange = add_transfer(builder, step_->placement, scheme, instruction, bytes, after);
    builder.wait(exchange);
    return exchange;
  }
  const double share =
      travelling_kv_share(context_.software, attention, scheme) * travelling_key_share(context_, scheme.sequence);
  return add_transfer(builder, step_->placement, scheme, instruction, bytes * share, after,
                      context_.software.ring_sends);
}

int AttentionLowering::lower_kernel(BlockBuilder& builder, const Attention& attention, const Prepared& schedule,
                                    const Instruction& instruction, std::span<const int> after, int attend_parts) {
  const AttentionScheme& scheme = schedule.scheme;
  const Software& software = context_.software;
  const bool is_ring = scheme.sequence.ranks > 1 && !instruction.whole;
  const bool is_forward = instruction.action == Action::attend || instruction.action == Action::merge;
  Operation operation{.cause = Cause::attention,
                      .group = is_forward ? OpGroup::attention : OpGroup::attention_backward,
                      .uneven = schedule.work,
                      .offset = instruction.offset,
                      .parts = AttentionWork::combine};
  KernelWork work;  // that every rank does alike
  int launches = 0;
  if (attend_parts == AttentionWork::last_wave) {
    operation.parts = attend_parts;  // all else came with the first waves
  } else if (attends(instruction)) {
    operation.parts = attend_parts;
    work = ring_copies(builder.timer(), software, scheme, instruction);
    launches = is_forward ? 1 : backward_attention_launches;
    if (is_ring) builder.add_host_seconds(software.ring_step_host_time_s);
    if (attention.latent) {
      work += latent_expansion(builder.timer(), *attention.latent, scheme, instruction,
                               passes_latent(software, attention, scheme));
    }
  } else if (instruction.reads.front().tensor == Tensor::returned_out) {
    const AttentionShape heads = kernel_heads(scheme);
    const int ranks = scheme.sequence.ranks;
    const MergeShape merge{heads.batch, query_count(scheme.sequence) / ranks, heads.heads, heads.dim_v};
    const double output_bytes = 2.0 * merge.batch * merge.tokens * merge.heads * merge.dim;
    operation.uneven = nullptr;
    // One kernel reads all the partial outputs; plain operators take them one at a time.
    work = software.fused_merge ? builder.timer().time(MemoryShape{(ranks + 1) * output_bytes})
                                : ranks * builder.timer().merge(merge, false);
    launches = software.fused_merge ? 1 : ranks * unfused_merge_launches;
  } else if (is_ring) {
    const int merge_launches = software.fused_merge ? 1 : unfused_merge_launches;
    launches = is_forward ? merge_launches : accumulate_launches;
  }
  return builder.kernel(operation, OpRole::attention, std::move(work), launches, after);
}

}  // namespace ringsim
