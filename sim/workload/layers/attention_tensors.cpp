#include "sim/workload/layers/attention_tensors.hpp"

#include <algorithm>

#include "sim/workload/layers/attention.hpp"

namespace ringsim {
namespace {

/// One rank's tensors as its kernels see them, in bytes.
struct CoreTensors {
  double q = 0;
  double kv = 0;
  double out = 0;
  double log_sum_exp = 0;
  double unsummed_dkv = 0;  // kernels write dK and dV for each query head, and then sum those that share a KV head
};

CoreTensors core_tensors(const AttentionScheme& scheme, std::int64_t cached) {
  const AttentionShape heads = kernel_heads(scheme);
  const double copies = 1.0 * heads.batch * head_groups(scheme) / scheme.sequence.ranks;
  const double queries = copies * query_count(scheme.sequence);
  const double keys = queries + copies * cached;
  const double head_bytes = element_bytes * keys * (heads.dim_qk + heads.dim_v);
  return {element_bytes * queries * heads.heads * heads.dim_qk, head_bytes * heads.kv_heads,
          element_bytes * queries * heads.heads * heads.dim_v, 4 * queries * heads.heads,
          heads.kv_heads < heads.heads ? head_bytes * heads.heads : 0};
}

/// Adds to the attention op the buffers that the schedule's instructions name, as each framework allocates them.
class RingBuffers {
 public:
  /// `block_bytes`: one rank's keys and values as they travel.
  RingBuffers(LayerBuilder& builder, const AttentionScheme& scheme, const CoreTensors& own, double block_bytes)
      : builder_(builder),
        software_(builder.context.software),
        scheme_(scheme),
        own_(own),
        ranks_(scheme.sequence.ranks),
        block_bytes_(block_bytes) {}

  void add() {
    if (scheme_.exchange == Exchange::pass_kv) {
      pass_blocks();
    } else if (scheme_.exchange == Exchange::all_gather) {
      gather_blocks();
    } else {
      hold(in_forward("visiting Q", own_.q), slots(Tensor::q));
      hold(in_forward("partial outputs", ranks_ * own_.out));
      hold(in_forward("returned outputs", ranks_ * own_.out));
    }
  }

 private:
  int slots(Tensor tensor) const { return visiting_slots(scheme_, tensor); }

  void hold(const LayerTensor& tensor, int copies = 1) {
    builder_.hold(tensor.times(copies).as(MemoryItem::ring_buffers));
  }

  void pass_blocks() {
    // Transformer Engine packs K and V, receives each hop into a new tensor, and merges all outputs at the end.
    const bool keeps = software_.keeps_ring_blocks;
    const int steps = ring_steps(scheme_).count();
    hold(in_forward("visiting K and V", block_bytes_), keeps ? steps : slots(Tensor::kv));
    hold(in_forward("partial outputs", own_.out), keeps ? steps : 3);  // else one, and their fp32 sum
    hold(in_forward("partial log-sum-exps", own_.log_sum_exp * (keeps ? steps : 1)));
    hold(in_backward("visiting K and V", block_bytes_), steps > 1 ? std::max(slots(Tensor::kv), 2) : 0);
    trail_gradients();
  }

  void trail_gradients() {
    if (scheme_.heads.type == DataType::fp8 && software_.keeps_ring_blocks) {
      // fp8 values cannot be summed as they travel, so Transformer Engine keeps every step's until the last.
      hold(in_backward("each step's dQ", ranks_ * own_.q / element_bytes));
      hold(in_backward("each step's dK and dV", ranks_ * block_bytes_), 2);
      return;
    }
    const double widening = scheme_.fp32_gradients ? 2 : 1;
    hold(in_backward("sum of dQ", widening * own_.q));
    hold(in_backward("visiting dK and dV", widening * block_bytes_), 2);
  }

  void gather_blocks() {
    const double gathered = ranks_ * block_bytes_ / head_groups(scheme_);
    const ModuleFacts& facts = builder_.facts;
    if (facts.uses_flex_attention && runs_backward(builder_.context.workload)) {
      // The gathered K and V are saved. Each is reordered into a copy.
      hold(in_forward("K or V as gathered", gathered / 2));
      hold(in_backward("gathered dK or dV", gathered / 2), 2);
      return;
    }
    hold(in_forward("gathered K and V", gathered), slots(Tensor::gathered_kv));
    hold(in_backward("gathered K and V", gathered), slots(Tensor::gathered_kv));
    if (scheme_.gathered_kv_heads > 0 || software_.ideal) {
      hold(in_backward("gathered dK and dV", gathered));
    } else if (software_.modules != Modules::transformer_engine) {
      // PyTorch still takes the blocks one at a time.
      hold(in_forward("partial outputs", own_.out), 3);
      trail_gradients();
    } else {
      // Transformer Engine runs a kernel for each of a rank's two chunks, and keeps both outputs beside their copy. In
      // backward, one chunk's gradients and the kernel's unsummed ones cover every key.
      builder_.hold(saved("chunks' outputs", own_.out));
      hold(in_forward("reordered K or V", gathered / 2));
      hold(in_backward("gathered dK and dV", gathered));
      hold(in_backward("chunks' dK and dV", gathered));
      hold(in_backward("unsummed or reordered dK and dV", std::max((ranks_ - 1) * own_.unsummed_dkv, gathered / 2)));
    }
  }

  LayerBuilder& builder_;
  const Software& software_;
  const AttentionScheme& scheme_;
  const CoreTensors& own_;
  int ranks_;
  double block_bytes_;
};

/// Recomputing MLA's up projections frees their own outputs, but no copy of them: a cast, exchanged heads, or the
/// block of K and V that a ring received last. Returns the bytes that it frees.
double save_inputs(LayerBuilder& builder, const Attention& attention, const AttentionScheme& scheme, double q_bytes,
                   double kv_bytes) {
  const bool frees_q = attention.latent && builder.repeats(RecomputedModule::mla_up_proj) && scheme.ulysses == 1 &&
                       scheme.heads.type != DataType::fp8;
  const bool frees_kv = frees_q && scheme.sequence.ranks == 1;
  builder.keep(OpRole::attention, "Q", q_bytes);
  if (frees_q) builder.last_op().repeated_from = Recompute::none;
  if (frees_q && !frees_kv) {
    builder.hold(saved("K and V as projected", kv_bytes));
    builder.add(OpRole::attention, {});
  }
  builder.hold(saved("K", kv_bytes / 2));
  builder.hold(saved("V", kv_bytes / 2));
  return (frees_q ? q_bytes : 0) + (frees_kv ? kv_bytes : 0);
}

}  // namespace

void add_attention_kernels(LayerBuilder& builder, const Attention& attention) {
  const LayerContext& context = builder.context;
  const ModuleFacts& facts = builder.facts;
  const AttentionScheme scheme = attention_scheme(context, builder.partition, attention);
  const double ranks = scheme.sequence.ranks;
  // A prefill's last piece has the most keys.
  const std::int64_t most_cached = attention.window > 0 ? attention.window : context.workload.context;
  const std::int64_t cached =
      std::clamp<std::int64_t>(context.workload.context - query_count(scheme.sequence), 0, most_cached);
  const CoreTensors own = core_tensors(scheme, runs_backward(context.workload) ? 0 : cached);
  const double travelling_share = travelling_kv_share(context.software, attention, scheme);

  // Uncompiled, FlexAttention is one operator to selective checkpointing, which then keeps what it saves.
  if (facts.uses_flex_attention && !facts.is_compiled && context.recompute == Recompute::selective)
    builder.start(Recompute::full);
  const bool saves_gathered = facts.uses_flex_attention && scheme.exchange == Exchange::all_gather;
  // Shared K and V are the earlier layer's tensors, unless they are expanded or exchanged again.
  const bool borrows_kv = attention.shared_kv && !attention.latent && scheme.ulysses == 1;
  const double saved_kv = saves_gathered ? ranks * own.kv : (borrows_kv ? 0 : own.kv);
  // An fp8 kernel's tensors are cast on their way in and out, and the casts are what is saved and sent.
  const double cast_share = scheme.heads.type == DataType::fp8 ? 1 / element_bytes : 1;
  if (cast_share < 1)
    builder.elementwise(OpRole::transposition,
                        (own.q + (runs_backward(context.workload) ? own.kv : 0) + own.out) / element_bytes, 3, 3, 2);
  const double freed_bytes = save_inputs(builder, attention, scheme, cast_share * own.q, cast_share * saved_kv);
  builder.start(Recompute::full);
  builder.add(OpRole::attention, &attention, {saved("output", own.out), saved("log-sum-exp", own.log_sum_exp)});
  if (runs_backward(context.workload)) {
    // Megatron copies what it has recomputed into the tensors that it freed, and keeps both.
    builder.hold(in_backward("recomputed Q, K and V", freed_bytes));
    builder.hold(in_backward("dO", own.out));
    builder.hold(in_backward("dQ", own.q));
    builder.hold(in_backward("dK and dV", own.kv));
    if (!facts.uses_flex_attention) {
      builder.hold(in_backward("fp32 sum for dQ", 2 * own.q));
      if (!context.software.ideal) builder.hold(in_backward("unsummed dK and dV", own.unsummed_dkv));
    }
  } else if (is_inference(context.workload.kind)) {
    builder.hold(in_forward("Q", own.q));
    builder.hold(in_forward("output", own.out));
    // K and V are read in the cache, unless it holds a latent.
    if (attention.latent) builder.hold(in_forward("expanded K and V", own.kv));
  }
  if (facts.trains && context.software.modules == Modules::transformer_engine && !context.software.ideal)
    builder.hold(in_forward("Q, K and V as projected", own.q + own.kv));
  if (facts.trains && facts.uses_flex_attention) {
    // A rank keeps its own rows of the mask's four tables. A pipeline makes those of all micro-batches at the start.
    const double masks = context.layout.pipeline > 1 ? builder.partition.micro_batches : 1;
    builder.share_buffer(masks * 4 * block_table_bytes(builder.partition) / ranks);
  }

  if (ranks > 1) {
    const double block_bytes = ring_copies_cache(context) ? core_tensors(scheme, 0).kv : own.kv;
    RingBuffers(builder, scheme, own, cast_share * block_bytes * travelling_share).add();
    if (travelling_share != 1)
      builder.hold(temporary("expanded visiting K and V", own.kv).as(MemoryItem::ring_buffers));
  }
  if (scheme.ulysses == 1) return;
  // An exchange reorders its tensors before and after it sends them. In backward that is of dQ, dK and dV, once the
  // kernel's workspace is free.
  const double exchanged_bytes = 3 * (own.q + own.kv) - 2 * own.q - own.unsummed_dkv;
  builder.hold(in_forward("exchanged heads", ranks == 1 ? 2 * own.q : 0).as(MemoryItem::ring_buffers));
  builder.hold(in_backward("exchanged heads", std::max(exchanged_bytes, 0.0)).as(MemoryItem::ring_buffers));
}

double block_table_bytes(const Partition& partition) {
  const double blocks = 1.0 * partition.queries / flex_block_tokens;
  return 4 * partition.micro_batch * blocks * blocks;
}

}  // namespace ringsim
