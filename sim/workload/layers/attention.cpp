#include "sim/workload/layers/attention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layers/attention_tensors.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/sparse_attention.hpp"
#include "sim/workload/layers/sparse_projections.hpp"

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
  if (attention.shared_kv) {
    if (latent.q_rank > 0) builder.project(OpRole::qkv_projection, {"query latent"});
  } else if (latent.q_rank > 0) {
    builder.project(OpRole::qkv_projection, {"KV latent", "query latent"});
  } else {
    builder.project(OpRole::qkv_projection, {"KV latent"});
  }
  // Megatron's up projections have the latents' norms inside them, and run up to attention's own inputs.
  builder.norm(OpRole::latent_norm, builder.own_tokens * (latent.q_rank + (attention.shared_kv ? 0 : latent.kv_rank)),
               {}, builder.dropping(RecomputedModule::mla_up_proj, Recompute::keep_attention));
  builder.project(OpRole::qkv_projection, {"query"});
  // In decode and in sparse attention the same matrix is applied to the query and the output instead, at the same cost.
  builder.project(OpRole::qkv_projection, {"KV expansion"});
  add_rotary(builder, attention, builder.tokens * (1.0 * heads / builder.tensor + 1) * latent.rope_dim);
  if (builder.context.workload.kind == WorkloadKind::decode) return;
  if (attention.is_sparse()) {
    // Q is written at the latent's width and joined to its rotary part, and the output is read at that width.
    builder.elementwise(OpRole::transposition, builder.tokens * heads / builder.tensor * latent.kv_rank, 8, 8, 2);
    builder.keep(OpRole::qkv_projection, "Q before it is absorbed",
                 element_bytes * builder.tokens * builder.weights["query"].outputs);
    return;
  }
  // Each head's key is put together from its own part and the shared rotary one.
  builder.elementwise(OpRole::transposition, builder.tokens * heads / builder.tensor * attention.dim_qk, 4, 4, 2);
  if (builder.facts.has_apart_matrices) {
    builder.hold(saved("the rest of the product that V is a view of",
                       element_bytes * builder.tokens * heads / builder.tensor * (attention.dim_qk - latent.rope_dim)));
  }
}

Linear qkv_product(LayerBuilder& builder, const Attention& attention) {
  if (attention.shared_kv) return builder.product({"query"});
  return attention.values_from_keys ? builder.product({"key", "query"}) : builder.product({"key", "value", "query"});
}

void add_output_gate(LayerBuilder& builder, const Attention& attention, double elements) {
  Linear gate = builder.product({"output gate"});
  // The query's product has gathered the same input, unless it reads a latent.
  if (query_rank(attention) == 0) gate.split = Split::none;
  builder.linear(OpRole::head_gate, gate);
  builder.add(OpRole::head_gate,
              Elementwise{4 * elements + 2 * gate.rows * gate.outputs, 6 * elements + 4 * gate.rows * gate.outputs, 2},
              {saved("gate", element_bytes * gate.rows * gate.outputs),
               saved("gated heads", builder.product_input_bytes() * elements)});
}

void add_plain_projections(LayerBuilder& builder, const Attention& attention) {
  const std::int64_t queries = builder.weights["query"].outputs;
  const std::int64_t keys = attention.shared_kv ? 0 : builder.weights["key"].outputs;
  const Linear qkv = qkv_product(builder, attention);
  builder.linear(OpRole::qkv_projection, qkv);
  // Of three separate products, every second one is Q and V.
  builder.keep_product(builder.facts.uses_flex_attention ? 1 : 1 - 1.0 * keys / qkv.outputs);
  // Where tensor ranks outnumber the KV heads, Megatron gathers all of Q, K and V, and each rank takes its own.
  const Software& software = builder.context.software;
  if (builder.facts.trains && software.modules == Modules::transformer_engine && !software.ideal &&
      builder.tensor > attention.kv_heads && !attention.shared_kv) {
    const double width = 1.0 * attention.heads * attention.dim_qk + kv_elements_per_token(attention);
    builder.collective(OpRole::qkv_projection, Collective::all_gather, builder.placement.along(Axis::tensor),
                       element_bytes * builder.tokens * width, Cause::tensor);
  }
  const double rotated = builder.tokens * (queries + keys);
  if (attention.qk_norm != QkNorm::none) {
    // The rotation needs none of the norm's output.
    builder.norm(OpRole::qk_norm, rotated, {.saves_output = false}, Recompute::keep_attention);
  }
  if (attention.qk_norm == QkNorm::whole && !builder.facts.trains && !software.ideal) {
    // The heads lie on all the tensor ranks, which add up each token's two fp32 sums of squares.
    builder.collective(OpRole::qk_norm, Collective::all_reduce, builder.placement.along(Axis::tensor),
                       8 * builder.tokens, Cause::tensor);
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
  const bool is_absorbed = attention.latent && attention.indexer;
  if (builder.context.layout.ulysses > 1 || builder.adapters_cast() || is_absorbed) {
    builder.keep(OpRole::output_projection, "input", builder.product_input_bytes() * elements);
  } else if (builder.partition.micro_batch > 1 && (software.transposes_attention || is_batch_first)) {
    add_transposition(builder, elements);
  }
  if (attention.mixture) {
    constexpr int gate_launches = 5;  // scores, top-k, scatter, softmax and the product
    builder.add(OpRole::head_gate, Elementwise{6 * elements, 8 * elements, gate_launches},
                {saved("gated heads", element_bytes * elements)});
  }
  if (attention.output_gate != OutputGate::none) add_output_gate(builder, attention, elements);
  if (attention.compression) add_grouped_output(builder);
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
  const std::int64_t own = attention.shared_kv ? 0 : 1;  // of keys and values
  if (const auto& latent = attention.latent) {
    const std::int64_t expanded = heads * (attention.dim_qk - latent->rope_dim + attention.dim_v);
    weights.add_matrix({"query latent", sizes.hidden, latent->q_rank, Split::none, Matrix::query_latent});
    weights.add_matrix(
        {"KV latent", sizes.hidden, own * (latent->kv_rank + latent->rope_dim), Split::none, Matrix::kv_latent});
    weights.add_vector("latent norms", sizes.norm_parameters(latent->q_rank + own * latent->kv_rank));
    weights.add_matrix({"KV expansion", latent->kv_rank, sizes.cut(expanded), Split::column, Matrix::kv_expansion});
    if (latent->q_rank > 0) query_inputs = latent->q_rank;
    biases = latent->q_rank + own * (latent->kv_rank + latent->rope_dim);
  } else {
    const std::int64_t kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, sizes.tensor);
    weights.add_matrix({"key", sizes.hidden, own * kv_heads * attention.dim_qk, Split::column, Matrix::key});
    const std::int64_t dim_v = attention.values_from_keys ? 0 : attention.dim_v;
    weights.add_matrix({"value", sizes.hidden, own * kv_heads * dim_v, Split::column, Matrix::value});
    biases = heads * attention.dim_qk + own * attention.kv_heads * (attention.dim_qk + dim_v);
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
  const std::int64_t values = std::int64_t{attention.heads} * attention.dim_v;
  if (attention.output_gate != OutputGate::none) {
    const std::int64_t gates = attention.output_gate == OutputGate::per_head ? attention.heads : values;
    weights.add_matrix({"output gate", sizes.hidden, sizes.cut(gates), Split::column, Matrix::output_gate});
  }
  const auto& compression = attention.compression;
  weights.add_matrix(
      {.name = "output",
       .inputs = sizes.cut(compression ? std::int64_t{compression->output_groups} * compression->output_rank : values),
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

/// The ring's ranks that split the cache by position.
int ring_cache_parts(const LayerContext& context) { return ring_copies_cache(context) ? 1 : context.layout.ring; }

class AttentionKind final : public PartKind<Attention> {
  void list_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights) const override {
    if (attention.compression) {
      list_compressed_weights(attention, sizes, weights);
    } else {
      list_input_projections(attention, sizes, weights);
    }
    if (own_indexer(attention) != nullptr) list_indexer_weights(attention, sizes, weights);
    list_output_projections(attention, sizes, weights);
    // A score for each head, and two that weigh the shared heads against the routed ones.
    if (has_head_router(attention)) weights.add_matrix({"head router", sizes.hidden, attention.heads + 2});
    if (attention.qk_norm == QkNorm::per_head || attention.qk_norm == QkNorm::whole) {
      const bool is_whole = attention.qk_norm == QkNorm::whole;
      const std::int64_t key_heads = attention.shared_kv ? 0 : (is_whole ? attention.kv_heads : 1);
      const std::int64_t normed_heads = (is_whole ? attention.heads : 1) + key_heads;
      weights.add_vector("QK norms", sizes.norm_parameters(normed_heads * attention.dim_qk));
    }
    if (attention.sinks) weights.add_vector("sinks", attention.heads);
  }

  void add_ops(const Attention& attention, LayerBuilder& builder) const override {
    if (attention.compression) {
      add_compressed_inputs(builder, attention);
    } else if (attention.latent) {
      add_latent_projections(builder, attention);
      builder.start(Recompute::keep_attention);
    } else {
      add_plain_projections(builder, attention);
    }
    if (has_head_router(attention)) builder.project(OpRole::head_router, {"head router"});
    if (own_indexer(attention) != nullptr) add_indexer_projections(builder, attention);
    add_attention_core(builder, attention);
    builder.start(Recompute::keep_attention);
    add_output_projections(builder, attention);
  }

  PartFlops flops(const Attention& attention) const override {
    if (attention.is_sparse()) return sparse_flops(attention);
    return {.attention = {{{flops_per_pair(attention), {attention.window, attention.chunked}}}}};
  }

  PartCache cache(const Attention& attention, std::int64_t /*hidden*/) const override {
    if (attention.is_sparse()) return sparse_cache(attention);
    const std::int64_t elements = attention.shared_kv ? 0 : kv_elements_per_token(attention);
    if (attention.window > 0) return {.windowed_elements_per_token = elements, .window = attention.window};
    return {.elements_per_token = static_cast<double>(elements)};
  }

  double rank_cache_bytes(const Attention& attention, const LayerContext& context) const override {
    const std::int64_t tokens = context.workload.context;
    if (!attention.is_sparse()) return attention.shared_kv ? 0 : cache_bytes(context, attention, tokens);
    return sparse_cache_bytes(context, attention, tokens,
                              ring_cache_parts(context) * cache_sharers(context, attention));
  }

  DegreeLimits limits(const Attention& attention, const LayerContext& context) const override {
    DegreeLimits limits{.tensor = attention.heads,
                        .tensor_ulysses = attention.heads,
                        .kv_heads = attention.kv_heads,
                        .cache_shards = cache_copies(context, attention),
                        .gathers_keys = attention.is_sparse(),
                        .uses_exchange = !attention.is_sparse()};
    if (attention.is_sparse()) limits.refuses_ulysses = "sparse attention gathers its keys, and exchanges no heads";
    if (const auto& compression = attention.compression) {
      limits.tensor = compression->output_groups;
      limits.refuses_stripes = "compressed attention pools runs of tokens";
      limits.slice_multiple = std::max(1, compression->ratio);
    }
    return limits;
  }

  std::string describe(const Attention& attention) const override {
    std::string text = attention.latent
                           ? fmt::format("MLA, {} heads of {}, latent {} + {}", attention.heads, attention.dim_qk,
                                         attention.latent->kv_rank, attention.latent->rope_dim)
                           : fmt::format("attention, {} heads of {}, {} KV heads", attention.heads, attention.dim_qk,
                                         attention.kv_heads);
    if (attention.output_latent > 0) text += fmt::format(", output latent {}", attention.output_latent);
    if (attention.window > 0)
      text += (attention.chunked ? ", chunks of " : ", window ") + format_count(attention.window);
    if (attention.compression && attention.compression->ratio > 0)
      text += fmt::format(", pooled by {}", attention.compression->ratio);
    if (const auto& indexer = attention.indexer) {
      text += fmt::format(", top {}{}", format_count(indexer->top_k), indexer->shared ? " as picked earlier" : "");
    }
    if (attention.shared_kv) text += ", shared KV";
    if (attention.output_gate != OutputGate::none) text += ", gated";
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
    if (attention.indexer) remarks.mechanisms.emplace_back("sparse attention");
    if (attention.compression) remarks.mechanisms.emplace_back("compressed attention");
    if (attention.shared_kv) remarks.mechanisms.emplace_back("KV shared between layers");
    if (attention.is_sparse()) {
      if (runs_backward(context.workload)) {
        remarks.notes.emplace_back(
            "Sparse attention's backward pass has no timings, so it is derived from the forward pass by the work "
            "done.");
      }
      return remarks;
    }
    if (attention.window == 0 || attention.window >= context.workload.context) return remarks;
    remarks.mechanisms.emplace_back(attention.chunked ? "chunked attention" : "sliding windows");
    if (context.layout.ring > 1 && !context.software.window_stops_ring &&
        context.workload.kind != WorkloadKind::decode) {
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
  const bool is_cached_as_sent = software.ring_copies_cache && scheme.exchange == Exchange::all_gather;
  return (software.pass_latent || is_cached_as_sent) && attention.latent && scheme.exchange != Exchange::pass_q;
}

double travelling_kv_share(const Software& software, const Attention& attention, const AttentionScheme& scheme) {
  if (!passes_latent(software, attention, scheme)) return 1;
  const AttentionShape heads = kernel_heads(scheme);
  return 1.0 * kv_elements_per_token(attention) / (heads.kv_heads * (heads.dim_qk + heads.dim_v));
}

bool ring_copies_cache(const LayerContext& context) {
  const Layout& layout = context.layout;
  return context.software.ring_copies_cache && is_inference(context.workload.kind) && layout.ring > 1 &&
         layout.inner_ring == 0 && layout.exchange.value_or(context.software.exchange) == Exchange::all_gather;
}

std::int64_t attended_sequences(const LayerContext& context, const Partition& partition) {
  // vLLM gives each request to one rank. In SGLang every rank repeats the work.
  const bool has_owners = ring_copies_cache(context) && context.software.engine == ServingEngine::vllm;
  return ceil_div(partition.micro_batch, std::int64_t{has_owners ? context.layout.ring : 1});
}

double travelling_key_share(const LayerContext& context, const RingSequence& sequence) {
  if (!ring_copies_cache(context)) return 1;
  const double fresh = query_count(sequence);
  return fresh / (fresh + sequence.cached);
}

int cache_sharers(const LayerContext& context, const Attention& attention) {
  const Software& software = context.software;
  if (!software.shard_kv_cache) return 1;
  return software.kv_cache_shards > 0 ? software.kv_cache_shards : cache_copies(context, attention);
}

DecodeShape cache_shape(const LayerContext& context, const Attention& attention, std::int64_t tokens) {
  const int head_parts = context.layout.tensor * context.layout.ulysses;
  const int sharers = cache_sharers(context, attention);
  std::int64_t kept = attention.window > 0 ? std::min(tokens, attention.window) : tokens;
  if (attention.is_sparse()) kept = attended_keys(attention, tokens);
  DecodeShape shape{.kv_len = ceil_div(kept, std::int64_t{ring_cache_parts(context)} * sharers),
                    .heads = attention.heads / head_parts * sharers,
                    .kv_heads = kv_heads_per_part(attention.heads, attention.kv_heads, head_parts),
                    .dim_qk = attention.dim_qk,
                    .dim_v = attention.dim_v,
                    .cache_type = context.cache_type};
  if (attention.latent) {
    shape.kv_heads = 1;
    shape.dim_qk = attention.latent->kv_rank + attention.latent->rope_dim;
    shape.dim_v = attention.latent->kv_rank;
  }
  shape.values_in_keys = attention.latent || attention.compression;
  return shape;
}

AttentionScheme decode_scheme(const LayerContext& context, const Partition& partition, const Attention& attention) {
  const Layout& layout = context.layout;
  const DecodeShape shape = cache_shape(context, attention, context.workload.context);
  const int shards = cache_sharers(context, attention);
  const int ranks = ring_cache_parts(context);
  const bool is_flat = layout.inner_ring == layout.ring || layout.inner_ring == 1;
  // A window has already cut the cache short, so nothing is masked.
  return {.sequence = {.ranks = ranks,
                       .layout = TokenLayout::contiguous,
                       .mask = Mask::none,
                       .documents = {1},
                       .cached = shape.kv_len * ranks * shards},
          .heads = {.batch = attended_sequences(context, partition),
                    .heads = shape.heads * layout.ulysses,
                    .kv_heads =
                        attention.latent ? 1 : kv_heads_per_part(attention.heads, attention.kv_heads, layout.tensor),
                    .dim_qk = shape.dim_qk,
                    .dim_v = shape.dim_v},
          .ulysses = layout.ulysses,
          .inner_ring = is_flat || attention.is_sparse() ? 0 : layout.inner_ring,
          .exchange = attention.is_sparse() ? Exchange::all_gather : partition.exchange,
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
  if (attention.is_sparse()) {
    add_sparse_kernels(builder, attention);
  } else if (builder.context.workload.kind == WorkloadKind::decode) {
    builder.add(OpRole::attention, &attention);
  } else {
    add_attention_kernels(builder, attention);
  }
}

}  // namespace ringsim
