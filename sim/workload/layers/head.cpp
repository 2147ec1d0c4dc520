#include <algorithm>

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {

WeightList head_weights(const WeightContext& sizes) {
  WeightList weights;
  weights.add_vector("final norm", sizes.norm_parameters(sizes.hidden));
  // A tied head is the embedding's own table, unless a pipeline puts them on two GPUs.
  const double copies = sizes.tied_embeddings && sizes.pipeline == 1 ? 0 : 1;
  weights.add_matrix({.name = "head",
                      .inputs = sizes.hidden,
                      .outputs = sizes.cut(sizes.vocab),
                      .split = Split::column,
                      .stored_as = Matrix::head,
                      .copies = copies});
  return weights;
}

void add_head(LayerBuilder& builder) {
  const Software& software = builder.context.software;
  const WorkloadKind workload = builder.context.workload.kind;
  const double elements = builder.own_tokens * builder.hidden;
  builder.reserve(5);
  builder.start(std::nullopt);
  builder.keep(OpRole::final_norm, "input", element_bytes * elements);
  builder.norm(OpRole::final_norm, elements);
  if (builder.sizes.vocab == 0) return;

  Linear head = builder.product({"head"});
  // A prefill needs the logits of each sequence's last token only.
  if (workload == WorkloadKind::prefill) head.rows = builder.partition.micro_batch;
  builder.add(OpRole::logits, head, {temporary("input", element_bytes * head.rows * builder.hidden)});
  if (workload == WorkloadKind::train) {
    // Every byte that the loss holds is written once and read once, in each direction.
    const double traffic_bytes = 2 * software.logit_bytes * head.rows * head.outputs;
    const double held_rows = software.chunked_loss ? std::min(head.rows, slice_tokens) : head.rows;
    const int launches = software.fuses() ? 3 : 8;
    builder.add(OpRole::loss, Elementwise{traffic_bytes, traffic_bytes, launches},
                {temporary("logits", software.logit_bytes * held_rows * head.outputs)});
  } else {
    const double logit_bytes = 4 * head.rows * builder.sizes.vocab;
    builder.collective(OpRole::sampling, Collective::all_gather, builder.placement.along(Axis::tensor), logit_bytes / 2,
                       Cause::tensor);
    builder.add(OpRole::sampling, Elementwise{2 * logit_bytes, 0, 2}, {temporary("logits", logit_bytes)});
  }
}

}  // namespace ringsim
