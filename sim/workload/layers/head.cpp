#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/loss.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "sim/workload/layers/residual.hpp"

namespace ringsim {
namespace {

/// Multi-token prediction looks tokens up too, so Megatron gives the last stage a copy of the embedding.
bool copies_table(const WeightContext& sizes) {
  return sizes.mtp_layers > 0 && sizes.pipeline > 1 && !sizes.tied_embeddings;
}

}  // namespace

WeightList head_weights(const WeightContext& sizes) {
  WeightList weights;
  const double readers = 1 + sizes.mtp_layers;
  weights.add_vector({.name = "final norm", .outputs = sizes.norm_parameters(sizes.hidden), .copies = readers});
  list_mixing_weights(StreamReader::head, sizes, weights, readers);
  // A tied head is the embedding's own table, unless a pipeline puts them on two GPUs.
  const double copies = sizes.tied_embeddings && sizes.pipeline == 1 ? 0 : 1;
  weights.add_matrix({.name = "head",
                      .inputs = sizes.hidden,
                      .outputs = sizes.cut(sizes.vocab),
                      .split = Split::column,
                      .stored_as = Matrix::head,
                      .copies = copies});
  if (copies_table(sizes)) {
    weights.add_matrix({.name = "tokens",
                        .inputs = sizes.hidden,
                        .outputs = sizes.cut(sizes.vocab),
                        .stored_as = Matrix::embedding,
                        .uses = 0});
  }
  return weights;
}

void add_head(LayerBuilder& builder) {
  const WorkloadKind workload = builder.context.workload.kind;
  builder.reserve(8);
  builder.start(std::nullopt);
  add_stream_read(builder, StreamReader::head);
  builder.norm(OpRole::final_norm, builder.own_tokens * builder.hidden);
  if (builder.sizes.vocab == 0) return;
  if (copies_table(builder.sizes)) builder.read_weights({"tokens"}, builder.stored[Matrix::embedding]);

  Linear head = builder.product({"head"});
  // A prefill needs the logits of each sequence's last token only.
  if (workload == WorkloadKind::prefill) head.rows = builder.partition.micro_batch;
  if (workload == WorkloadKind::train) {
    add_loss(builder, head);
  } else {
    builder.add(OpRole::logits, head, {temporary("input", element_bytes * head.rows * builder.hidden)});
    const double logit_bytes = 4 * head.rows * builder.sizes.vocab;
    builder.collective(OpRole::sampling, Collective::all_gather, builder.placement.along(Axis::tensor), logit_bytes / 2,
                       Cause::tensor);
    builder.add(OpRole::sampling, Elementwise{2 * logit_bytes, 0, 2}, {temporary("logits", logit_bytes)});
  }
}

}  // namespace ringsim
