#include "sim/workload/layers/attention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/part_kind.hpp"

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
  if (builder.sizes.positions > 0) return;
  if (builder.context.software.fuses()) {
    builder.elementwise(OpRole::rotary, elements, 4, 4, 2);
  } else {
    builder.elementwise(OpRole::rotary, elements, 20, 26, 10);  // two products, a negation, a concatenation and a sum
  }
}

void add_transposition(LayerBuilder& builder, double elements) {
  if (!builder.context.software.transposes_attention) return;
  builder.add(OpRole::transposition, Elementwise{4 * elements, 4 * elements},
              {saved("copy", element_bytes * elements)});
}

void add_latent_projections(LayerBuilder& builder, const Attention& attention) {
  const Latent& latent = *attention.latent;
  const std::int64_t heads = attention.heads;
  if (latent.q_rank > 0) {
    builder.project(OpRole::qkv_projection, {"KV latent", "query latent"});
  } else {
    builder.project(OpRole::qkv_projection, {"KV latent"});
  }
  builder.keep(OpRole::latent_norm, "input", element_bytes * builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder.norm(OpRole::latent_norm, builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder.project(OpRole::qkv_projection, {"query"});
  // In decode the same matrix is applied to the query and the output instead, at the same cost.
  builder.project(OpRole::qkv_projection, {"KV expansion"});
  add_rotary(builder, builder.tokens * (1.0 * heads / builder.tensor + 1) * latent.rope_dim);
  if (builder.context.workload.kind == WorkloadKind::decode) return;
  // Each head's key is put together from its own part and the shared rotary one.
  builder.elementwise(OpRole::transposition, builder.tokens * heads / builder.tensor * attention.dim_qk, 4, 4, 2);
}

void add_plain_projections(LayerBuilder& builder, const Attention& attention) {
  const std::int64_t queries = builder.weights["query"].outputs;
  const std::int64_t keys = builder.weights["key"].outputs;
  const Linear qkv = builder.product({"key", "value", "query"});
  builder.linear(OpRole::qkv_projection, qkv);
  builder.keep_product(1 - 1.0 * keys / qkv.outputs);  // Q and V
  const double rotated = builder.tokens * (queries + keys);
  if (attention.qk_norm != QkNorm::none) {
    // The norm's input is kept; its output is not, since the rotation needs none.
    const bool is_fused = builder.context.software.fuses();
    builder.add(OpRole::qk_norm,
                is_fused ? Elementwise{4 * rotated, 6 * rotated, 2} : Elementwise{36 * rotated, 88 * rotated, 16},
                {saved("input", (is_fused ? 2 : 6) * rotated)});
  }
  add_transposition(builder, builder.tokens * (qkv.outputs - queries));
  add_rotary(builder, rotated);
}

void add_output_projections(LayerBuilder& builder, const Attention& attention) {
  const double elements = builder.tokens * builder.weights["output"].inputs;
  // The output projection reads attention's own output, unless something lies between them. An all-to-all rearranges
  // it anyway, and with one sequence, batch-first and sequence-first are the same bytes.
  if (builder.context.layout.ulysses > 1) {
    builder.keep(OpRole::output_projection, "input", builder.product_input_bytes() * elements);
  } else if (builder.partition.micro_batch > 1) {
    add_transposition(builder, elements);
  }
  if (attention.mixture) {
    constexpr int gate_launches = 5;  // scores, top-k, scatter, softmax and the product
    builder.add(OpRole::head_gate, Elementwise{6 * elements, 8 * elements, gate_launches},
                {saved("gated heads", element_bytes * elements)});
  }
  builder.project(OpRole::output_projection, {"output"});
  if (attention.output_latent == 0) return;
  builder.keep(OpRole::latent_norm, "input", element_bytes * builder.own_tokens * attention.output_latent);
  builder.norm(OpRole::latent_norm, builder.own_tokens * attention.output_latent);
  builder.project(OpRole::output_projection, {"output expansion"});
  builder.collective(OpRole::output_projection, Collective::all_gather, builder.placement.along(Axis::tensor),
                     builder.sizes.sequence_parallel ? 0 : element_bytes * builder.tokens * builder.hidden,
                     Cause::tensor);
}

bool has_head_router(const Attention& attention) { return attention.mixture && attention.mixture->learned_router; }

void list_input_projections(const Attention& attention, const WeightContext& sizes, WeightList& weights) {
  const std::int64_t heads = attention.heads;
  std::int64_t query_inputs = sizes.hidden;
  std::int64_t biases = 0;
  if (const auto& latent = attention.latent) {
    const std::int64_t expanded = heads * (attention.dim_qk - latent->rope_dim + attention.dim_v);
    weights.add_matrix({"query latent", sizes.hidden, latent->q_rank, Split::none, Matrix::query_latent});
    weights.add_matrix({"KV latent", sizes.hidden, latent->kv_rank + latent->rope_dim, Split::none, Matrix::kv_latent});
    weights.add_vector("latent norms", sizes.norm_parameters(latent->q_rank + latent->kv_rank));
    weights.add_matrix({"KV expansion", latent->kv_rank, sizes.cut(expanded), Split::column, Matrix::kv_expansion});
    if (latent->q_rank > 0) query_inputs = latent->q_rank;
    biases = latent->q_rank + latent->kv_rank + latent->rope_dim;
  } else {
    const std::int64_t kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, sizes.tensor);
    weights.add_matrix({"key", sizes.hidden, kv_heads * attention.dim_qk, Split::column, Matrix::key});
    weights.add_matrix({"value", sizes.hidden, kv_heads * attention.dim_v, Split::column, Matrix::value});
    biases = heads * attention.dim_qk + kv_elements_per_token(attention);
  }
  // Ranking heads by their norms needs every query.
  weights.add_matrix({.name = "query",
                      .inputs = query_inputs,
                      .outputs = sizes.cut(heads * attention.dim_qk),
                      .split = Split::column,
                      .stored_as = Matrix::query,
                      .uses = has_head_router(attention) ? computed_head_share(attention) : 1});
  if (attention.qkv_bias) weights.add_vector("input biases", biases);
}

void list_output_projections(const Attention& attention, const WeightContext& sizes, WeightList& weights) {
  const int rank = attention.output_latent;
  weights.add_matrix({.name = "output",
                      .inputs = sizes.cut(std::int64_t{attention.heads} * attention.dim_v),
                      .outputs = rank > 0 ? rank : sizes.hidden,
                      .split = Split::row,
                      .stored_as = Matrix::output,
                      .uses = computed_head_share(attention)});
  weights.add_vector("output latent norm", sizes.norm_parameters(rank));
  // Under sequence parallelism each rank has few tokens and the whole matrix; otherwise, all tokens and a share of it.
  const std::int64_t expanded = sizes.sequence_parallel ? sizes.hidden : sizes.cut(sizes.hidden);
  weights.add_matrix({"output expansion", rank, expanded, Split::none, Matrix::output});
  if (attention.output_bias) weights.add_vector("output bias", sizes.hidden);
}

/// The tensor ranks that need the same keys and values.
int cache_copies(const LayerContext& context, const Attention& attention) {
  const int tensor = context.layout.tensor;
  const int kv_heads = attention.latent ? 1 : attention.kv_heads;
  return tensor % kv_heads == 0 ? tensor / kv_heads : 1;
}

class AttentionKind final : public PartKind<Attention> {
  void list_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights) const override {
    list_input_projections(attention, sizes, weights);
    list_output_projections(attention, sizes, weights);
    // A score for each head, and two that weigh the shared heads against the routed ones.
    if (has_head_router(attention)) weights.add_matrix({"head router", sizes.hidden, attention.heads + 2});
    if (attention.qk_norm != QkNorm::none) {
      const std::int64_t normed_heads = attention.qk_norm == QkNorm::whole ? attention.heads + attention.kv_heads : 2;
      weights.add_vector("QK norms", sizes.norm_parameters(normed_heads * attention.dim_qk));
    }
    if (attention.sinks) weights.add_vector("sinks", attention.heads);
  }

  void add_ops(const Attention& attention, LayerBuilder& builder) const override {
    if (attention.latent) {
      add_latent_projections(builder, attention);
    } else {
      add_plain_projections(builder, attention);
    }
    if (has_head_router(attention)) builder.project(OpRole::head_router, {"head router"});
    add_attention_core(builder, attention);
    builder.start(Recompute::keep_attention);
    add_output_projections(builder, attention);
  }

  PartFlops flops(const Attention& attention) const override {
    return {.per_pair = flops_per_pair(attention), .window = attention.window};
  }

  PartCache cache(const Attention& attention, std::int64_t /*hidden*/) const override {
    return {kv_elements_per_token(attention), attention.window};
  }

  double rank_cache_bytes(const Attention& attention, const LayerContext& context) const override {
    return cache_bytes(context, attention, context.workload.context);
  }

  DegreeLimits limits(const Attention& attention, const LayerContext& context) const override {
    return {.tensor = attention.heads,
            .tensor_ulysses = attention.heads,
            .kv_heads = attention.kv_heads,
            .cache_shards = cache_copies(context, attention)};
  }

  std::string describe(const Attention& attention) const override {
    std::string text = attention.latent
                           ? fmt::format("MLA, {} heads of {}, latent {} + {}", attention.heads, attention.dim_qk,
                                         attention.latent->kv_rank, attention.latent->rope_dim)
                           : fmt::format("attention, {} heads of {}, {} KV heads", attention.heads, attention.dim_qk,
                                         attention.kv_heads);
    if (attention.output_latent > 0) text += fmt::format(", output latent {}", attention.output_latent);
    if (attention.window > 0) text += ", window " + format_count(attention.window);
    if (const auto& mixture = attention.mixture) {
      text +=
          fmt::format(", MoH {} + {} ({})", mixture->shared, mixture->routed, mixture->sparse ? "sparse" : "masked");
    }
    return text;
  }

  PartRemarks remarks(const Attention& attention, const LayerContext& context) const override {
    PartRemarks remarks;
    if (attention.latent) remarks.mechanisms.emplace_back("MLA");
    if (attention.mixture) remarks.mechanisms.emplace_back("MoH");
    if (attention.window == 0 || attention.window >= context.workload.context) return remarks;
    remarks.mechanisms.emplace_back("sliding windows");
    if (context.layout.ring > 1 && context.workload.kind != WorkloadKind::decode) {
      remarks.notes.emplace_back(
          "Windowed layers send every block around the ring, though their kernels skip what the window hides.");
    }
    return remarks;
  }
};

}  // namespace

const PartKind<Attention>& kind_of(const Attention& /*part*/) {
  static constexpr AttentionKind kind;
  return kind;
}

double computed_head_share(const Attention& attention) {
  const auto& mixture = attention.mixture;
  return mixture && mixture->sparse ? static_cast<double>(mixture->shared + mixture->routed) / attention.heads : 1;
}

double flops_per_pair(const Attention& attention) {
  return 2.0 * attention.heads * computed_head_share(attention) * (attention.dim_qk + attention.dim_v);
}

std::int64_t kv_elements_per_token(const Attention& attention) {
  if (attention.latent) return attention.latent->kv_rank + attention.latent->rope_dim;
  return std::int64_t{attention.kv_heads} * (attention.dim_qk + attention.dim_v);
}

bool passes_latent(const Software& software, const Attention& attention, const AttentionScheme& scheme) {
  return software.pass_latent && attention.latent && scheme.exchange != Exchange::pass_q;
}

double travelling_kv_share(const Software& software, const Attention& attention, const AttentionScheme& scheme) {
  if (!passes_latent(software, attention, scheme)) return 1;
  const AttentionShape heads = kernel_heads(scheme);
  return 1.0 * kv_elements_per_token(attention) / (heads.kv_heads * (heads.dim_qk + heads.dim_v));
}

int cache_sharers(const LayerContext& context, const Attention& attention) {
  const Software& software = context.software;
  if (!software.shard_kv_cache) return 1;
  return software.kv_cache_shards > 0 ? software.kv_cache_shards : cache_copies(context, attention);
}

DecodeShape cache_shape(const LayerContext& context, const Attention& attention, std::int64_t tokens) {
  const int head_parts = context.layout.tensor * context.layout.ulysses;
  const int sharers = cache_sharers(context, attention);
  const std::int64_t kept = attention.window > 0 ? std::min(tokens, attention.window) : tokens;
  DecodeShape shape{.kv_len = ceil_div(kept, std::int64_t{context.layout.ring} * sharers),
                    .heads = attention.heads / head_parts * sharers,
                    .kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, head_parts),
                    .dim_qk = attention.dim_qk,
                    .dim_v = attention.dim_v,
                    .cache_type = context.cache_type};
  if (attention.latent) {
    shape.kv_heads = 1;
    shape.dim_qk = attention.latent->kv_rank + attention.latent->rope_dim;
    shape.dim_v = attention.latent->kv_rank;
    shape.values_in_keys = true;
  }
  return shape;
}

double cache_bytes(const LayerContext& context, const Attention& attention, std::int64_t tokens) {
  const DecodeShape shape = cache_shape(context, attention, tokens);
  const int elements = shape.kv_heads * (shape.dim_qk + (shape.values_in_keys ? 0 : shape.dim_v));
  return 1.0 * shape.kv_len * elements * bytes_of(shape.cache_type);
}

void add_attention_core(LayerBuilder& builder, const Attention& attention) {
  const LayerContext& context = builder.context;
  if (context.workload.kind == WorkloadKind::decode) {
    builder.add(OpRole::attention, &attention);
    return;
  }
  const AttentionScheme scheme = attention_scheme(context, builder.partition, attention);
  const bool has_backward = runs_backward(context.workload);
  // A prefill's last piece has the most keys.
  const CoreTensors own =
      core_tensors(scheme, std::max<std::int64_t>(context.workload.context - query_count(scheme.sequence), 0));
  const double travelling_share = travelling_kv_share(context.software, attention, scheme);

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
    if (heads.kv_heads < heads.heads && !context.software.ideal)
      builder.hold(temporary("unsummed dK and dV", own.q + own.out));
  } else if (is_inference(context.workload.kind)) {
    builder.hold(temporary("Q", own.q));
    builder.hold(temporary("output", own.out));
    // K and V are read in the cache, unless it holds a latent.
    if (attention.latent) builder.hold(temporary("expanded K and V", own.kv));
  }

  RingBuffers ring = ring_buffers(context.software, scheme, own, own.kv * travelling_share, has_backward);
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

}  // namespace ringsim
