#include "sim/workload/layers/residual.hpp"

#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {
namespace {

constexpr OpRole mixing = OpRole::stream_mixing;

/// A weighted sum of `sources` vectors for each token, whose weights come from those vectors once they are normed.
/// Plain operators keep `kept_sources` of them in fp32, before and after that norm.
void add_weighted_streams(LayerBuilder& builder, double sources, double kept_sources, int plain_launches) {
  const double elements = builder.own_tokens * builder.hidden;
  if (!builder.facts.has_plain_norms) {
    // Backward reads the sources and the output's gradient, and adds to each source's gradient.
    builder.add(mixing,
                Elementwise{element_bytes * (sources + 1) * elements, element_bytes * (3 * sources + 1) * elements, 2},
                {temporary("streams", element_bytes * builder.sizes.residual_streams * elements)});
    return;
  }
  // For each element of a source: widening (6 bytes), the norm (20), the weighting (6) and the sum (4).
  const double forward_bytes = (36 * sources + 10) * elements;
  const double wide_bytes = 4 * kept_sources * elements;
  builder.add(mixing, Elementwise{forward_bytes, 2 * forward_bytes, plain_launches},
              {saved("fp32 streams", wide_bytes), saved("normed streams", wide_bytes),
               temporary("weighted streams", wide_bytes)});
}

void read_hyper_connection(LayerBuilder& builder, StreamReader reader) {
  // Each of Sinkhorn's 20 iterations has two sums, two additions and two divisions. The head has none.
  const int plain_launches = 16 + (reader == StreamReader::head ? 0 : 20 * 6);
  builder.project(mixing, {"stream mixing"});
  add_weighted_streams(builder, builder.sizes.residual_streams, builder.sizes.residual_streams, plain_launches);
}

/// A part mixes its own block's sum with the embedding and each finished block. All layers are charged the mean number,
/// so that they stay alike; but the last are the first to be recomputed, and decide the memory then.
void read_block_sums(LayerBuilder& builder, StreamReader reader) {
  const WeightContext& sizes = builder.sizes;
  const double most = ceil_div(sizes.layers, sizes.residual_block) + 1;
  const double sources = reader == StreamReader::head ? most : (2 + most) / 2;
  const bool is_recomputed = builder.context.recompute >= Recompute::keep_attention || !builder.facts.trains;
  constexpr int plain_launches = 14;
  add_weighted_streams(builder, sources, is_recomputed ? most : sources, plain_launches);
}

}  // namespace

void list_mixing_weights(StreamReader reader, const WeightContext& sizes, WeightList& weights, double copies) {
  if (sizes.residual_block > 0)
    weights.add_vector({.name = "residual query and norm", .outputs = 2 * sizes.hidden, .copies = copies});
  const std::int64_t streams = sizes.residual_streams;
  if (streams == 1) return;
  // A weight for reading each stream. A part also has one for writing each, and one for each pair.
  const bool is_head = reader == StreamReader::head;
  const std::int64_t mixes = is_head ? streams : streams * (2 + streams);
  weights.add_matrix({.name = "stream mixing", .inputs = streams * sizes.hidden, .outputs = mixes, .copies = copies});
  weights.add_vector({.name = "mixing biases and scales", .outputs = mixes + (is_head ? 1 : 3), .copies = copies});
}

void add_stream_read(LayerBuilder& builder, StreamReader reader) {
  const WeightContext& sizes = builder.sizes;
  if (!mixes_streams(sizes)) return;
  const double bytes = element_bytes * builder.own_tokens * builder.hidden * sizes.residual_streams;
  LayerOp& keeper = builder.add(mixing, {}, {saved("streams", bytes)});
  if (reader == StreamReader::first_part) keeper.repeated_from = std::nullopt;
  sizes.residual_block > 0 ? read_block_sums(builder, reader) : read_hyper_connection(builder, reader);
}

void add_stream_write(LayerBuilder& builder) {
  const double elements = builder.own_tokens * builder.hidden;
  const double streams = builder.sizes.residual_streams;
  if (streams == 1 && builder.facts.norms_add_residual) return;
  if (streams == 1) return builder.elementwise(OpRole::residual, elements, 6, 6);
  // One kernel reads the streams and the part's output, and writes the streams. Plain operators spread the output, mix
  // the streams, and add the two.
  const double bytes = element_bytes * elements;
  const Elementwise work = builder.facts.has_plain_norms
                               ? Elementwise{(6 * streams + 1) * bytes, (12 * streams + 2) * bytes, 5}
                               : Elementwise{(2 * streams + 1) * bytes, (3 * streams + 2) * bytes};
  builder.add(mixing, work, {saved("part's output", bytes), temporary("new streams", streams * bytes)});
}

}  // namespace ringsim
