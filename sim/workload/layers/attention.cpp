#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/model/counts.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/step/attention_lowering.hpp"

namespace ringsim {
namespace {

/// One rank's tensors as its kernels see them, in bytes.
struct CoreTensors {
  double q = 0;
  double kv = 0;
  double out = 0;
  double log_sum_exp = 0;
};

CoreTensors core_tensors(const AttentionScheme& scheme, std::int64_t cached) {
  const AttentionShape heads = kernel_heads(scheme);
  const double copies = 1.0 * heads.batch * head_groups(scheme) / scheme.sequence.ranks;
  const double queries = copies * query_count(scheme.sequence);
  const double keys = queries + copies * cached;
  return {element_bytes * queries * heads.heads * heads.dim_qk,
          element_bytes * keys * heads.kv_heads * (heads.dim_qk + heads.dim_v),
          element_bytes * queries * heads.heads * heads.dim_v, 4 * queries * heads.heads};
}

/// As counted from the allocations of Transformer Engine and ring-flash-attention. `block`: one rank's travelling keys.
double ring_buffer_bytes(const Software& software, const AttentionScheme& scheme, const CoreTensors& own, double block,
                         bool has_backward) {
  const double ranks = scheme.sequence.ranks;
  if (ranks == 1) return 0;
  if (scheme.exchange == Exchange::pass_q) return 2 * own.q + 2 * ranks * own.out;
  if (scheme.exchange == Exchange::all_gather) {
    const int groups = head_groups(scheme);
    return ranks * block / groups * (1 + (groups > 1 ? 1 : 0) + (has_backward ? 1 : 0));
  }
  const double outer_blocks = scheme.inner_ring > 0 ? 2 * block : 0;
  const double forward = software.keeps_ring_blocks ? (ranks - 1) * block + ranks * own.out
                                                    : std::min(ranks - 1, 2.0) * block + 3 * own.out;
  // Beyond the gradients that a single kernel needs too.
  const double backward = scheme.fp32_gradients ? 6 * block + 2 * own.q : 4 * block + own.q;
  return outer_blocks + std::max(forward, has_backward ? backward : 0);
}

void add_rotary(LayerBuilder& builder, double elements) {
  if (builder.job.model.positions > 0) return;
  if (builder.job.software.fused_elementwise) {
    builder.elementwise(elements, 4, 4, 2);
  } else {
    builder.elementwise(elements, 20, 26, 10);  // two products, a negation, a concatenation and a sum
  }
}

void add_transposition(LayerBuilder& builder, double elements) {
  if (!builder.job.software.transposes_attention) return;
  builder.add(Elementwise{4 * elements, 4 * elements}, element_bytes * elements);
}

void add_latent_projections(LayerBuilder& builder, const Attention& attention, double query_share) {
  const Latent& latent = *attention.latent;
  const std::int64_t heads = attention.heads;
  const std::int64_t expanded = heads * (attention.dim_qk - latent.rope_dim + attention.dim_v);
  const WeightStorage& stored = builder.stored;
  const int latents = latent.q_rank + latent.kv_rank + latent.rope_dim;
  builder.linear(builder.hidden, latents, Split::none,
                 fused(stored[Matrix::kv_latent], stored[Matrix::query_latent], 1.0 * latent.q_rank / latents));
  builder.keep(element_bytes * builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder.norm(builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder
      .linear(latent.q_rank > 0 ? latent.q_rank : builder.hidden, heads * attention.dim_qk, Split::column,
              stored[Matrix::query])
      .used_share = query_share;
  // In decode the same matrix is applied to the query and the output instead, at the same cost.
  builder.linear(latent.kv_rank, expanded, Split::column, stored[Matrix::kv_expansion]);
  add_rotary(builder, builder.tokens * (1.0 * heads / builder.tensor + 1) * latent.rope_dim);
  if (builder.job.workload.kind == WorkloadKind::decode) return;
  // Each head's key is put together from its own part and the shared rotary one.
  builder.elementwise(builder.tokens * heads / builder.tensor * attention.dim_qk, 4, 4, 2);
}

void add_plain_projections(LayerBuilder& builder, const Attention& attention, double query_share) {
  const std::int64_t queries = std::int64_t{attention.heads} / builder.tensor * attention.dim_qk;
  const std::int64_t kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, builder.tensor);
  const std::int64_t width = queries + kv_heads * (attention.dim_qk + attention.dim_v);
  const double whole_width =
      1.0 * attention.heads * attention.dim_qk + 1.0 * attention.kv_heads * (attention.dim_qk + attention.dim_v);
  const WeightStorage& stored = builder.stored;
  const Storage of_kv =
      fused(stored[Matrix::key], stored[Matrix::value], 1.0 * attention.dim_v / (attention.dim_qk + attention.dim_v));
  const Storage storage = fused(of_kv, stored[Matrix::query], 1.0 * queries / width);
  builder.linear({builder.tokens, builder.hidden, width, Split::column, storage}, builder.hidden * whole_width)
      .used_share = 1 - (1 - query_share) * queries / width;
  builder.keep_product(1 - 1.0 * kv_heads * attention.dim_qk / width);  // Q and V
  const double rotated = builder.tokens * (queries + kv_heads * attention.dim_qk);
  if (attention.qk_norm != QkNorm::none) {
    // The norm's input is kept; its output is not, since the rotation needs none.
    const bool is_fused = builder.job.software.fused_elementwise;
    builder.add(is_fused ? Elementwise{4 * rotated, 6 * rotated, 2} : Elementwise{36 * rotated, 88 * rotated, 16},
                (is_fused ? 2 : 6) * rotated);
  }
  add_transposition(builder, builder.tokens * (width - queries));
  add_rotary(builder, rotated);
}

}  // namespace

void add_attention_core(LayerBuilder& builder, const Attention& attention) {
  const Job& job = builder.job;
  if (job.workload.kind == WorkloadKind::decode) {
    builder.add(&attention);
    return;
  }
  const AttentionScheme scheme = attention_scheme(job, builder.partition, attention);
  const bool has_backward = job.workload.kind == WorkloadKind::train ||
                            (job.workload.kind == WorkloadKind::attention && job.workload.backward);
  // A prefill's last piece has the most keys.
  const CoreTensors own =
      core_tensors(scheme, std::max<std::int64_t>(job.workload.context - query_count(scheme.sequence), 0));
  const double travelling_share = travelling_kv_share(job.software, attention, scheme);

  builder.keep(own.q + own.kv);
  builder.start("attention", Recompute::full);
  // Backward holds dO, dQ, dK and dV, and the kernel's fp32 sum for dQ. Inference reads K and V in the cache, unless
  // it must expand a latent.
  const double forward_bytes = own.q + own.out + (attention.latent ? own.kv : 0);
  const double inference_bytes = is_inference(job.workload.kind) ? forward_bytes : 0;
  // Real kernels write dK and dV for each query head, and then sum those that share a KV head.
  const AttentionShape heads = kernel_heads(scheme);
  const double unsummed_bytes = heads.kv_heads < heads.heads && !job.software.ideal ? own.q + own.out : 0;
  const double backward_bytes = own.out + 3 * own.q + own.kv + unsummed_bytes;
  LayerOp& core = builder.add(&attention, own.out + own.log_sum_exp, has_backward ? backward_bytes : inference_bytes);
  core.buffer_bytes = ring_buffer_bytes(job.software, scheme, own, own.kv * travelling_share, has_backward);
  if (travelling_share != 1 && scheme.sequence.ranks > 1) core.buffer_bytes += own.kv;
  if (scheme.ulysses > 1) core.buffer_bytes = std::max(core.buffer_bytes, 2 * own.q);
}

void add_attention(LayerBuilder& builder, const Attention& attention) {
  const double head_share = computed_head_share(attention);
  const bool has_router = attention.mixture && attention.mixture->learned_router;
  const std::int64_t outputs = std::int64_t{attention.heads} * attention.dim_v;
  const double output_elements = builder.tokens * outputs / builder.tensor;

  builder.start("projections", Recompute::keep_attention);
  if (attention.latent) {
    add_latent_projections(builder, attention, has_router ? head_share : 1);
  } else {
    add_plain_projections(builder, attention, has_router ? head_share : 1);
  }
  if (has_router)
    builder.linear(builder.hidden, attention.heads + 2, Split::none, builder.stored.wide()).low_precision = false;
  add_attention_core(builder, attention);

  builder.start("projections", Recompute::keep_attention);
  // The output projection reads attention's own output, unless something lies between them. An all-to-all rearranges
  // it anyway, and with one sequence, batch-first and sequence-first are the same bytes.
  if (builder.job.layout.ulysses > 1) {
    builder.keep(builder.product_input_bytes() * output_elements);
  } else if (builder.partition.micro_batch > 1) {
    add_transposition(builder, output_elements);
  }
  if (attention.mixture) {
    constexpr int gate_launches = 5;  // scores, top-k, scatter, softmax and the product
    builder.add(Elementwise{6 * output_elements, 8 * output_elements, gate_launches}, element_bytes * output_elements);
  }
  const Storage storage = builder.stored[Matrix::output];
  builder.linear(outputs, attention.output_latent > 0 ? attention.output_latent : builder.hidden, Split::row, storage)
      .used_share = head_share;
  if (attention.output_latent > 0) {
    builder.keep(element_bytes * builder.own_tokens * attention.output_latent);
    builder.norm(builder.own_tokens * attention.output_latent);
    // Under sequence parallelism each rank has few tokens and the whole matrix; otherwise, all tokens and a share of
    // it.
    const int parts = builder.job.software.sequence_parallel ? 1 : builder.tensor;
    builder.linear({builder.own_tokens, attention.output_latent, ceil_div(builder.hidden, parts), Split::none, storage},
                   1.0 * attention.output_latent * builder.hidden);
    builder.collective(Collective::all_gather, builder.placement.along(Axis::tensor),
                       parts > 1 ? element_bytes * builder.tokens * builder.hidden : 0, Cause::tensor);
  }
}

}  // namespace ringsim
