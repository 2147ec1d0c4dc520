#include "sim/workload/layers/sparse_projections.hpp"

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/sparse_attention.hpp"

namespace ringsim {
namespace {

/// A compressor makes a value and a gate for each channel. Under an indexer, a token counts towards two entries.
void list_compressor(std::string_view name, const Attention& attention, std::int64_t width, const WeightContext& sizes,
                     WeightList& weights) {
  const std::int64_t channels = (attention.indexer ? 2 : 1) * width;
  weights.add_matrix({name, sizes.hidden, 2 * channels});
  weights.add_vector("position bias and norm", attention.compression->ratio * channels + width);
}

/// Every tensor rank multiplies all the tokens, since each needs the whole result.
void project_on_every_rank(LayerBuilder& builder, OpRole role, LayerBuilder::WeightNames names) {
  Linear linear = builder.product(names);
  linear.rows = builder.tokens;
  builder.linear(role, linear);
}

/// Under sequence parallelism, for products that every tensor rank runs on all tokens.
void gather_tokens(LayerBuilder& builder, OpRole role, std::int64_t width) {
  if (builder.own_tokens == builder.tokens) return;
  builder.collective(role, Collective::all_gather, builder.placement.along(Axis::tensor),
                     element_bytes * builder.tokens * width, Cause::tensor);
}

void add_compressor(LayerBuilder& builder, OpRole role, std::string_view name) {
  project_on_every_rank(builder, role, {name});
  const double elements = builder.tokens * builder.weights[name].outputs;
  constexpr int pooling_launches = 3;  // the weighted sum, the norm and the rotation
  builder.add(role, Elementwise{4 * elements, 8 * elements, pooling_launches},
              {saved("fp32 values and gates", 4 * elements)});
}

}  // namespace

int query_rank(const Attention& attention) {
  if (attention.compression) return attention.compression->q_rank;
  return attention.latent ? attention.latent->q_rank : 0;
}

void list_indexer_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights) {
  const Indexer& indexer = *attention.indexer;
  const bool by_blocks = indexer.block > 1;
  const std::int64_t inputs = query_rank(attention) > 0 ? query_rank(attention) : sizes.hidden;
  const std::int64_t queries = std::int64_t{indexer_heads(attention, sizes.tensor)} * indexer.dim;
  weights.add_matrix({"indexer query", inputs, queries, Split::none, Matrix::indexer_query});
  weights.add_matrix({"indexer head weights", sizes.hidden, by_blocks ? 0 : indexer.heads});
  if (attention.compression) {
    list_compressor("indexer compressor", attention, indexer.dim, sizes, weights);
    return;
  }
  weights.add_matrix({"indexer key", sizes.hidden, indexer.dim, Split::none, Matrix::indexer_key});
  // A LayerNorm on the key or, by blocks, an RMSNorm on each of query and key.
  weights.add_vector("indexer norms", std::int64_t{2} * indexer.dim);
}

void add_indexer_projections(LayerBuilder& builder, const Attention& attention) {
  // With a query latent, no product has gathered the layer's input. A compressor has.
  if (query_rank(attention) > 0 && !attention.compression) gather_tokens(builder, OpRole::indexer, builder.hidden);
  project_on_every_rank(builder, OpRole::indexer, {"indexer query"});
  if (attention.indexer->block == 1) project_on_every_rank(builder, OpRole::indexer, {"indexer head weights"});
  if (attention.compression) {
    add_compressor(builder, OpRole::indexer, "indexer compressor");
  } else {
    project_on_every_rank(builder, OpRole::indexer, {"indexer key"});
  }
  const double elements = builder.tokens * builder.weights["indexer query"].outputs;
  constexpr int launches = 4;  // the key's norm, the rotation, the Hadamard transform and the rounding
  builder.add(OpRole::indexer, Elementwise{11 * elements, 8 * elements, launches},
              {saved("queries", element_bytes * elements)});
}

void list_compressed_weights(const Attention& attention, const WeightContext& sizes, WeightList& weights) {
  const Compression& compression = *attention.compression;
  const std::int64_t queries = std::int64_t{attention.heads} * attention.dim_qk;
  weights.add_matrix({"query latent", sizes.hidden, compression.q_rank, Split::none, Matrix::query_latent});
  weights.add_matrix({"key", sizes.hidden, attention.dim_qk, Split::none, Matrix::kv_latent});
  weights.add_vector("latent norms", compression.q_rank + attention.dim_qk);
  weights.add_matrix({"query", compression.q_rank, sizes.cut(queries), Split::column, Matrix::query});
  if (compression.ratio > 0) list_compressor("compressor", attention, attention.dim_qk, sizes, weights);
  weights.add_matrix({"output groups", queries / compression.output_groups,
                      sizes.cut(std::int64_t{compression.output_groups} * compression.output_rank), Split::none,
                      Matrix::output_groups});
}

void add_compressed_inputs(LayerBuilder& builder, const Attention& attention) {
  builder.project(OpRole::qkv_projection, {"key", "query latent"});
  builder.norm(OpRole::latent_norm, builder.own_tokens * (attention.compression->q_rank + attention.dim_qk));
  builder.project(OpRole::qkv_projection, {"query"});
  builder.norm(OpRole::qk_norm, builder.tokens * builder.weights["query"].outputs, {.saves_output = false},
               Recompute::keep_attention);
  gather_tokens(builder, OpRole::qkv_projection, attention.dim_qk);
  if (attention.compression->ratio == 0) return;
  gather_tokens(builder, OpRole::compressor, builder.hidden);
  add_compressor(builder, OpRole::compressor, "compressor");
}

void add_grouped_output(LayerBuilder& builder) {
  project_on_every_rank(builder, OpRole::output_projection, {"output groups"});
  builder.keep(OpRole::output_projection, "input",
               builder.product_input_bytes() * builder.tokens * builder.weights["output groups"].outputs);
}

}  // namespace ringsim
