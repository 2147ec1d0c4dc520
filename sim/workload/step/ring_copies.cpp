#include "sim/workload/step/ring_copies.hpp"

namespace ringsim {
namespace {

/// A ring rank's tensors.
struct BlockBytes {
  explicit BlockBytes(const AttentionScheme& scheme)
      : q(of(scheme, Tensor::q)), kv(of(scheme, Tensor::kv)), dkv(of(scheme, Tensor::dkv)), dq(q * dkv / kv) {}

  static double of(const AttentionScheme& scheme, Tensor tensor) {
    return transfer_bytes(scheme, {Action::shift, {{tensor}}});
  }

  double q, kv, dkv, dq;
};

/// torch/distributed/tensor/experimental/_context_parallel/_attention.py joins K and V, and dK and dV, at every step.
/// Under a zigzag, a step adds to half of dQ or of dK and dV, and then joins the halves.
double concatenated_bytes(const BlockBytes& block, bool is_forward, bool is_halved) {
  if (is_forward) return 2 * block.kv;
  return 2 * (block.kv + block.dkv) + (is_halved ? block.dq + block.dkv : 0);
}

/// Transformer Engine's context_parallel.py copies half of each packed document: of K and V on half of the steps, and
/// on the others of Q, and in backward also of the output and its gradient.
double halved_document_bytes(const BlockBytes& block, bool is_forward) {
  return (block.kv + (is_forward ? 1 : 3) * block.q) / 2;
}

/// What the schedule of an all-gather lacks, as it has one kernel: a step's merge, or its sums of gradients.
KernelWork gathered_step_combination(KernelTimer& timer, const Software& software, const AttentionScheme& scheme,
                                     bool is_forward) {
  const double share = scheme.sequence.layout == TokenLayout::zigzag ? 0.75 : 1;  // of the rows, on average
  const AttentionShape heads = kernel_heads(scheme);
  const std::int64_t queries = query_count(scheme.sequence) / scheme.sequence.ranks;
  if (is_forward) return share * timer.merge({heads.batch, queries, heads.heads, heads.dim_v}, software.fused_merge);
  const BlockBytes block(scheme);
  return timer.time(MemoryShape{share * (block.q + block.kv + 2 * (block.dq + block.dkv))});
}

}  // namespace

bool steps_through_gathered_keys(const Software& software, const AttentionScheme& scheme) {
  return scheme.exchange == Exchange::all_gather && scheme.sequence.ranks > 1 &&
         software.modules != Modules::torchtitan && software.sharding == Sharding::fsdp2;
}

KernelWork ring_copies(KernelTimer& timer, const Software& software, const AttentionScheme& scheme,
                       const Instruction& instruction) {
  if (scheme.sequence.ranks == 1 || software.ideal) return {};
  const bool is_forward = instruction.action == Action::attend;
  const bool is_zigzag = scheme.sequence.layout == TokenLayout::zigzag && scheme.sequence.mask == Mask::causal;
  const bool is_halved = is_zigzag && (instruction.whole || instruction.offset != RingOffset{});
  const bool passes_kv = scheme.exchange == Exchange::pass_kv;
  if (software.ring_sends == RingSends::concatenated && (passes_kv || steps_through_gathered_keys(software, scheme))) {
    KernelWork step = timer.time(MemoryShape{concatenated_bytes(BlockBytes(scheme), is_forward, is_halved)});
    if (!instruction.whole) return step;
    return scheme.sequence.ranks * (step + gathered_step_combination(timer, software, scheme, is_forward));
  }
  if (software.ring_sends == RingSends::pairs && passes_kv && is_halved && scheme.sequence.documents.size() > 1)
    return timer.time(MemoryShape{halved_document_bytes(BlockBytes(scheme), is_forward)});
  return {};
}

}  // namespace ringsim
