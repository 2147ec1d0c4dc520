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

/// What context parallelism holds beside one rank's own tensors, in bytes.
struct RingBuffers {
  double queries = 0;  // or, in backward, their gradient
  double kv_blocks = 0;
  double kv_gradients = 0;
  double partial_outputs = 0;
  double expanded_kv = 0;  // from a visiting latent

  double total() const { return queries + kv_blocks + kv_gradients + partial_outputs + expanded_kv; }
};

/// As counted from the allocations of Transformer Engine and ring-flash-attention. `block`: one rank's travelling keys.
RingBuffers ring_buffers(const Software& software, const AttentionScheme& scheme, const CoreTensors& own, double block,
                         bool has_backward) {
  const double ranks = scheme.sequence.ranks;
  if (ranks == 1) return {};
  if (scheme.exchange == Exchange::pass_q) return {.queries = 2 * own.q, .partial_outputs = 2 * ranks * own.out};
  if (scheme.exchange == Exchange::all_gather) {
    const int groups = head_groups(scheme);
    const double gathered = ranks * block / groups;
    return {.kv_blocks = groups > 1 ? 2 * gathered : gathered, .kv_gradients = has_backward ? gathered : 0};
  }
  const double outer_blocks = scheme.inner_ring > 0 ? 2 * block : 0;
  const RingBuffers forward{
      .kv_blocks = outer_blocks + (software.keeps_ring_blocks ? ranks - 1 : std::min(ranks - 1, 2.0)) * block,
      .partial_outputs = (software.keeps_ring_blocks ? ranks : 3) * own.out};
  // Beyond the gradients that a single kernel needs too.
  const double widening = scheme.fp32_gradients ? 2 : 1;
  const RingBuffers backward{
      .queries = widening * own.q, .kv_blocks = outer_blocks + 2 * block, .kv_gradients = widening * 2 * block};
  return has_backward && backward.total() > forward.total() ? backward : forward;
}

void add_rotary(LayerBuilder& builder, double elements) {
  if (builder.job.model.positions > 0) return;
  if (builder.job.software.fused_elementwise) {
    builder.elementwise(OpRole::rotary, elements, 4, 4, 2);
  } else {
    builder.elementwise(OpRole::rotary, elements, 20, 26, 10);  // two products, a negation, a concatenation and a sum
  }
}

void add_transposition(LayerBuilder& builder, double elements) {
  if (!builder.job.software.transposes_attention) return;
  builder.add(OpRole::transposition, Elementwise{4 * elements, 4 * elements},
              {saved("copy", element_bytes * elements)});
}

void add_latent_projections(LayerBuilder& builder, const Attention& attention, double query_share) {
  const Latent& latent = *attention.latent;
  const std::int64_t heads = attention.heads;
  const std::int64_t expanded = heads * (attention.dim_qk - latent.rope_dim + attention.dim_v);
  const WeightStorage& stored = builder.stored;
  const int latents = latent.q_rank + latent.kv_rank + latent.rope_dim;
  builder.linear(OpRole::qkv_projection, builder.hidden, latents, Split::none,
                 fused(stored[Matrix::kv_latent], stored[Matrix::query_latent], 1.0 * latent.q_rank / latents));
  builder.keep(OpRole::latent_norm, "input", element_bytes * builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder.norm(OpRole::latent_norm, builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder
      .linear(OpRole::qkv_projection, latent.q_rank > 0 ? latent.q_rank : builder.hidden, heads * attention.dim_qk,
              Split::column, stored[Matrix::query])
      .used_share = query_share;
  // In decode the same matrix is applied to the query and the output instead, at the same cost.
  builder.linear(OpRole::qkv_projection, latent.kv_rank, expanded, Split::column, stored[Matrix::kv_expansion]);
  add_rotary(builder, builder.tokens * (1.0 * heads / builder.tensor + 1) * latent.rope_dim);
  if (builder.job.workload.kind == WorkloadKind::decode) return;
  // Each head's key is put together from its own part and the shared rotary one.
  builder.elementwise(OpRole::transposition, builder.tokens * heads / builder.tensor * attention.dim_qk, 4, 4, 2);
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
  builder
      .linear(OpRole::qkv_projection, {builder.tokens, builder.hidden, width, Split::column, storage},
              builder.hidden * whole_width)
      .used_share = 1 - (1 - query_share) * queries / width;
  builder.keep_product(1 - 1.0 * kv_heads * attention.dim_qk / width);  // Q and V
  const double rotated = builder.tokens * (queries + kv_heads * attention.dim_qk);
  if (attention.qk_norm != QkNorm::none) {
    // The norm's input is kept; its output is not, since the rotation needs none.
    const bool is_fused = builder.job.software.fused_elementwise;
    builder.add(OpRole::qk_norm,
                is_fused ? Elementwise{4 * rotated, 6 * rotated, 2} : Elementwise{36 * rotated, 88 * rotated, 16},
                {saved("input", (is_fused ? 2 : 6) * rotated)});
  }
  add_transposition(builder, builder.tokens * (width - queries));
  add_rotary(builder, rotated);
}

}  // namespace

void add_attention_core(LayerBuilder& builder, const Attention& attention) {
  const Job& job = builder.job;
  if (job.workload.kind == WorkloadKind::decode) {
    builder.add(OpRole::attention, &attention);
    return;
  }
  const AttentionScheme scheme = attention_scheme(job, builder.partition, attention);
  const bool has_backward = job.workload.kind == WorkloadKind::train ||
                            (job.workload.kind == WorkloadKind::attention && job.workload.backward);
  // A prefill's last piece has the most keys.
  const CoreTensors own =
      core_tensors(scheme, std::max<std::int64_t>(job.workload.context - query_count(scheme.sequence), 0));
  const double travelling_share = travelling_kv_share(job.software, attention, scheme);

  builder.add(OpRole::attention, {}, {saved("Q", own.q), saved("K and V", own.kv)});
  builder.start(Recompute::full);
  builder.add(OpRole::attention, &attention, {saved("output", own.out), saved("log-sum-exp", own.log_sum_exp)});
  if (has_backward) {
    builder.hold(temporary("dO", own.out));
    builder.hold(temporary("dQ", own.q));
    builder.hold(temporary("fp32 sum for dQ", 2 * own.q));
    builder.hold(temporary("dK and dV", own.kv));
    // Real kernels write dK and dV for each query head, and then sum those that share a KV head.
    const AttentionShape heads = kernel_heads(scheme);
    if (heads.kv_heads < heads.heads && !job.software.ideal)
      builder.hold(temporary("unsummed dK and dV", own.q + own.out));
  } else if (is_inference(job.workload.kind)) {
    builder.hold(temporary("Q", own.q));
    builder.hold(temporary("output", own.out));
    // K and V are read in the cache, unless it holds a latent.
    if (attention.latent) builder.hold(temporary("expanded K and V", own.kv));
  }

  RingBuffers ring = ring_buffers(job.software, scheme, own, own.kv * travelling_share, has_backward);
  if (travelling_share != 1 && scheme.sequence.ranks > 1) ring.expanded_kv = own.kv;
  // Ulysses's exchanges come before and after the ring, so only the larger of the two counts.
  if (scheme.ulysses > 1 && 2 * own.q > ring.total()) {
    builder.hold(buffer("exchanged heads", 2 * own.q));
    return;
  }
  builder.hold(buffer("Q or dQ", ring.queries));
  builder.hold(buffer("visiting K and V", ring.kv_blocks));
  builder.hold(buffer("visiting dK and dV", ring.kv_gradients));
  builder.hold(buffer("partial outputs", ring.partial_outputs));
  builder.hold(buffer("expanded visiting K and V", ring.expanded_kv));
}

void add_attention(LayerBuilder& builder, const Attention& attention) {
  const double head_share = computed_head_share(attention);
  const bool has_router = attention.mixture && attention.mixture->learned_router;
  const std::int64_t outputs = std::int64_t{attention.heads} * attention.dim_v;
  const double output_elements = builder.tokens * outputs / builder.tensor;

  builder.start(Recompute::keep_attention);
  if (attention.latent) {
    add_latent_projections(builder, attention, has_router ? head_share : 1);
  } else {
    add_plain_projections(builder, attention, has_router ? head_share : 1);
  }
  if (has_router)
    builder.linear(OpRole::head_router, builder.hidden, attention.heads + 2, Split::none, builder.stored.wide())
        .low_precision = false;
  add_attention_core(builder, attention);

  builder.start(Recompute::keep_attention);
  // The output projection reads attention's own output, unless something lies between them. An all-to-all rearranges
  // it anyway, and with one sequence, batch-first and sequence-first are the same bytes.
  if (builder.job.layout.ulysses > 1) {
    builder.keep(OpRole::output_projection, "input", builder.product_input_bytes() * output_elements);
  } else if (builder.partition.micro_batch > 1) {
    add_transposition(builder, output_elements);
  }
  if (attention.mixture) {
    constexpr int gate_launches = 5;  // scores, top-k, scatter, softmax and the product
    builder.add(OpRole::head_gate, Elementwise{6 * output_elements, 8 * output_elements, gate_launches},
                {saved("gated heads", element_bytes * output_elements)});
  }
  const Storage storage = builder.stored[Matrix::output];
  builder
      .linear(OpRole::output_projection, outputs,
              attention.output_latent > 0 ? attention.output_latent : builder.hidden, Split::row, storage)
      .used_share = head_share;
  if (attention.output_latent > 0) {
    builder.keep(OpRole::latent_norm, "input", element_bytes * builder.own_tokens * attention.output_latent);
    builder.norm(OpRole::latent_norm, builder.own_tokens * attention.output_latent);
    // Under sequence parallelism each rank has few tokens and the whole matrix; otherwise, all tokens and a share of
    // it.
    const int parts = builder.job.software.sequence_parallel ? 1 : builder.tensor;
    builder.linear(OpRole::output_projection,
                   {builder.own_tokens, attention.output_latent, ceil_div(builder.hidden, parts), Split::none, storage},
                   1.0 * attention.output_latent * builder.hidden);
    builder.collective(OpRole::output_projection, Collective::all_gather, builder.placement.along(Axis::tensor),
                       parts > 1 ? element_bytes * builder.tokens * builder.hidden : 0, Cause::tensor);
  }
}

}  // namespace ringsim
