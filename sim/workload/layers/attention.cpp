#include "sim/workload/layers/attention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/attention_tensors.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {
namespace {

void add_rotary(LayerBuilder& builder, const Attention& attention, double elements) {
  if (builder.sizes.positions > 0) return;
  const ModuleFacts& facts = builder.facts;
  if (facts.is_fused) {
    builder.elementwise(OpRole::rotary, elements, 4, 4, 2);
  } else {
    builder.elementwise(OpRole::rotary, elements, 20, 26, 10);  // two products, a negation, a concatenation and a sum
  }
  if (!facts.trains || builder.context.software.ideal) return;
  // An fp32 angle for each value, or its 16-bit sine and cosine. torchtitan's Qwen3 has both of those in fp32.
  const double position_bytes = (facts.is_torchtitan && attention.qk_norm != QkNorm::none ? 8.0 : 4.0) *
                                (attention.latent ? attention.latent->rope_dim : attention.dim_qk);
  if (!facts.is_torchtitan) {
    builder.share_buffer(position_bytes * builder.tokens);
    return;
  }
  // torchtitan rotates in fp32, by a table of the whole context. Since 0.3 each layer has its own.
  builder.hold(temporary("fp32 values", 4 * elements));
  builder.hold(temporary("fp32 rotated values", 4 * elements));
  const double table_bytes = position_bytes * builder.partition.queries;
  if (facts.uses_flex_attention) {
    builder.hold(saved("its tokens' rotations", position_bytes * builder.tokens));
    builder.own_buffer(table_bytes);
  } else {
    builder.share_buffer(table_bytes);
  }
}

void add_transposition(LayerBuilder& builder, double elements) {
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
  builder.norm(OpRole::latent_norm, builder.own_tokens * (latent.q_rank + latent.kv_rank));
  builder.project(OpRole::qkv_projection, {"query"});
  // In decode the same matrix is applied to the query and the output instead, at the same cost.
  builder.project(OpRole::qkv_projection, {"KV expansion"});
  add_rotary(builder, attention, builder.tokens * (1.0 * heads / builder.tensor + 1) * latent.rope_dim);
  if (builder.context.workload.kind == WorkloadKind::decode) return;
  // Each head's key is put together from its own part and the shared rotary one.
  builder.elementwise(OpRole::transposition, builder.tokens * heads / builder.tensor * attention.dim_qk, 4, 4, 2);
  if (builder.facts.has_apart_matrices) {
    builder.hold(saved("the rest of the product that V is a view of",
                       element_bytes * builder.tokens * heads / builder.tensor * (attention.dim_qk - latent.rope_dim)));
  }
}

void add_plain_projections(LayerBuilder& builder, const Attention& attention) {
  const std::int64_t queries = builder.weights["query"].outputs;
  const std::int64_t keys = builder.weights["key"].outputs;
  const Linear qkv = builder.product({"key", "value", "query"});
  builder.linear(OpRole::qkv_projection, qkv);
  // Of three separate products, every second one is Q and V.
  builder.keep_product(builder.facts.uses_flex_attention ? 1 : 1 - 1.0 * keys / qkv.outputs);
  // Where tensor ranks outnumber the KV heads, Megatron gathers all of Q, K and V, and each rank takes its own.
  const Software& software = builder.context.software;
  if (builder.facts.trains && software.modules == Modules::transformer_engine && !software.ideal &&
      builder.tensor > attention.kv_heads) {
    const double width = 1.0 * attention.heads * attention.dim_qk + kv_elements_per_token(attention);
    builder.collective(OpRole::qkv_projection, Collective::all_gather, builder.placement.along(Axis::tensor),
                       element_bytes * builder.tokens * width, Cause::tensor);
  }
  const double rotated = builder.tokens * (queries + keys);
  if (attention.qk_norm != QkNorm::none) {
    // The rotation needs none of the norm's output.
    builder.norm(OpRole::qk_norm, rotated, {.saves_output = false}, Recompute::keep_attention);
  }
  if (software.transposes_attention) add_transposition(builder, builder.tokens * (qkv.outputs - queries));
  add_rotary(builder, attention, rotated);
}

void add_output_projections(LayerBuilder& builder, const Attention& attention) {
  const double elements = builder.tokens * builder.weights["output"].inputs;
  const Software& software = builder.context.software;
  // Megatron's tensors have the sequence first, and FlashAttention's the batch.
  const bool is_batch_first = builder.facts.trains && software.modules == Modules::transformer_engine &&
                              !software.ideal && software.attention_kernel != AttentionKernel::cudnn;
  // The output projection reads attention's own output, unless something lies between them. An all-to-all rearranges
  // it anyway, and with one sequence, batch-first and sequence-first are the same bytes.
  if (builder.context.layout.ulysses > 1 || builder.adapters_cast()) {
    builder.keep(OpRole::output_projection, "input", builder.product_input_bytes() * elements);
  } else if (builder.partition.micro_batch > 1 && (software.transposes_attention || is_batch_first)) {
    add_transposition(builder, elements);
  }
  if (attention.mixture) {
    constexpr int gate_launches = 5;  // scores, top-k, scatter, softmax and the product
    builder.add(OpRole::head_gate, Elementwise{6 * elements, 8 * elements, gate_launches},
                {saved("gated heads", element_bytes * elements)});
  }
  builder.project(OpRole::output_projection, {"output"});
  builder.keep_reduction();
  if (attention.output_latent == 0) return;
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

AttentionScheme decode_scheme(const LayerContext& context, const Partition& partition, const Attention& attention) {
  const Layout& layout = context.layout;
  const DecodeShape shape = cache_shape(context, attention, context.workload.context);
  const int shards = cache_sharers(context, attention);
  const bool is_flat = layout.inner_ring == layout.ring || layout.inner_ring == 1;
  // A window has already cut the cache short, so nothing is masked.
  return {.sequence = {.ranks = layout.ring,
                       .layout = TokenLayout::contiguous,
                       .mask = Mask::none,
                       .documents = {1},
                       .cached = shape.kv_len * layout.ring * shards},
          .heads = {.batch = partition.micro_batch,
                    .heads = shape.heads * layout.ulysses,
                    .kv_heads =
                        attention.latent ? 1 : kv_heads_per_part(attention.heads, attention.kv_heads, layout.tensor),
                    .dim_qk = shape.dim_qk,
                    .dim_v = shape.dim_v},
          .ulysses = layout.ulysses,
          .inner_ring = is_flat ? 0 : layout.inner_ring,
          .exchange = partition.exchange,
          .overlap = context.software.overlap_ring,
          .decodes = true,
          .cache_shards = shards};
}

double cache_bytes(const LayerContext& context, const Attention& attention, std::int64_t tokens) {
  const DecodeShape shape = cache_shape(context, attention, tokens);
  const int elements = shape.kv_heads * (shape.dim_qk + (shape.values_in_keys ? 0 : shape.dim_v));
  return 1.0 * shape.kv_len * elements * bytes_of(shape.cache_type);
}

void add_attention_core(LayerBuilder& builder, const Attention& attention) {
  if (builder.context.workload.kind == WorkloadKind::decode) {
    builder.add(OpRole::attention, &attention);
  } else {
    add_attention_kernels(builder, attention);
  }
}

}  // namespace ringsim
