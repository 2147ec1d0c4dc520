#include "sim/workload/layers/layer_program.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/model/counts.hpp"
#include "sim/workload/layers/layer_builder.hpp"

namespace ringsim {
namespace {

void add_feed_forward(LayerBuilder& builder, const Layer& layer) {
  const bool sliced = builder.job.software.blockwise_ffn;
  if (const auto* moe = std::get_if<Moe>(&layer.feed_forward)) {
    builder.start(Recompute::selective, sliced);
    add_moe(builder, *moe, routed_expert_parameters(builder.job.model, layer));
  } else {
    const auto& ffn = std::get<DenseFfn>(layer.feed_forward);
    builder.start(Recompute::selective, sliced);
    builder.dense_ffn(ffn.width, ffn.gated, false);
  }
}

LayerProgram layer_program(const Job& job, const Partition& partition, const Layer& layer) {
  LayerBuilder builder(job, partition, UnitKind::layer, "layer", &layer);
  const double elements = builder.own_tokens * builder.hidden;
  int norms_left = layer.norms;
  bool is_first = true;
  const auto add_norm = [&] {
    builder.start(is_first ? std::nullopt : std::optional(Recompute::keep_attention));
    builder.keep(OpRole::norm, "input", element_bytes * elements);
    is_first = false;
    builder.start(Recompute::selective);
    if (norms_left-- > 0) builder.norm(OpRole::norm, elements);
    if (layer.modulation.vectors > 0) {
      builder.add(OpRole::modulation, Elementwise{8 * elements, 12 * elements, 2},
                  {saved("scaled and gated values", 4 * elements)});
    }
  };
  const auto add_residual = [&] {
    builder.start(Recompute::keep_attention);
    builder.elementwise(OpRole::residual, elements, 6, 6);
  };
  if (!std::holds_alternative<std::monostate>(layer.mixer)) {
    add_norm();
    if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
      add_attention(builder, *attention);
    } else {
      add_mamba(builder, std::get<Mamba>(layer.mixer));
    }
    add_residual();
  }
  if (!std::holds_alternative<std::monostate>(layer.feed_forward)) {
    add_norm();
    add_feed_forward(builder, layer);
    add_residual();
  }
  // Norms on the halves' outputs keep their input and not their output, which takes as many bytes.
  builder.start(Recompute::selective);
  while (norms_left-- > 0) builder.norm(OpRole::norm, elements);
  LayerProgram program = builder.finish(parameters(job.model, layer) - routed_expert_parameters(job.model, layer));
  if (!job.software.recomputes_last_product && std::holds_alternative<DenseFfn>(layer.feed_forward) &&
      layer.norms <= 2 && layer.modulation.vectors == 0) {
    const auto is_product = [](const LayerOp& op) { return std::holds_alternative<Linear>(op.work); };
    std::find_if(program.ops.rbegin(), program.ops.rend(), is_product)->repeated_from = std::nullopt;
  }
  return program;
}

LayerProgram embedding_program(const Job& job, const Partition& partition) {
  LayerBuilder builder(job, partition, UnitKind::embedding, "embedding");
  const double table = 1.0 * job.model.vocab * builder.hidden;
  const double local_table = ceil_div(job.model.vocab, builder.tensor) * 1.0 * builder.hidden;
  const double bytes = element_bytes * builder.tokens * builder.hidden;
  builder.start(std::nullopt);
  if (job.model.vocab > 0) {
    // Backward makes a gradient for the whole table and adds it to the buffer.
    const double table_bytes = job.software.lora_rank > 0 ? 0 : local_table * (4 + job.software.gradient_bits / 4.0);
    builder.add(OpRole::embedding, Elementwise{2 * bytes, 2 * bytes + table_bytes}, {temporary("output", bytes)});
    builder.collective(OpRole::embedding,
                       job.software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
                       builder.placement.along(Axis::tensor), bytes, Cause::tensor);
  }
  builder.weights().dense.saved_bytes = local_table * builder.stored[Matrix::embedding].bytes_saved();
  return builder.finish(outer_parameters(job.model).embedding - table + local_table);
}

LayerProgram head_program(const Job& job, const Partition& partition) {
  LayerBuilder builder(job, partition, UnitKind::head, "head");
  const Software& software = job.software;
  const OuterParameters outer = outer_parameters(job.model);
  const double elements = builder.own_tokens * builder.hidden;
  builder.start(std::nullopt);
  builder.keep(OpRole::final_norm, "input", element_bytes * elements);
  builder.norm(OpRole::final_norm, elements);
  if (job.model.vocab == 0) return builder.finish(outer.final_norm);

  // A prefill needs the logits of each sequence's last token only.
  const double rows = job.workload.kind == WorkloadKind::prefill ? partition.micro_batch : builder.tokens;
  const std::int64_t vocab = ceil_div(job.model.vocab, builder.tensor);
  const double held_rows = software.chunked_loss ? std::min(rows, slice_tokens) : rows;
  builder.add(OpRole::logits, Linear{rows, builder.hidden, vocab, Split::column, builder.stored[Matrix::head], false},
              {temporary("input", element_bytes * rows * builder.hidden)});
  if (job.workload.kind == WorkloadKind::train) {
    // Every byte that the loss holds is written once and read once, in each direction.
    const double traffic_bytes = 2 * software.logit_bytes * rows * vocab;
    const int launches = software.fused_elementwise ? 3 : 8;
    builder.add(OpRole::loss, Elementwise{traffic_bytes, traffic_bytes, launches},
                {temporary("logits", software.logit_bytes * held_rows * vocab)});
  } else {
    const double logit_bytes = 4 * rows * job.model.vocab;
    builder.collective(OpRole::sampling, Collective::all_gather, builder.placement.along(Axis::tensor), logit_bytes / 2,
                       Cause::tensor);
    builder.add(OpRole::sampling, Elementwise{2 * logit_bytes, 0, 2}, {temporary("logits", logit_bytes)});
  }
  LayerProgram program = builder.finish(outer.final_norm);
  // A tied head is the embedding's own table, unless a pipeline puts them on two GPUs.
  if (job.model.tied_embeddings && job.layout.pipeline == 1) {
    Weights::Share& dense = program.weights.dense;
    dense.all -= 1.0 * builder.hidden * vocab;
    dense.saved_bytes = 0;
    dense.trained = std::min(dense.trained, dense.all);
  }
  return program;
}

}  // namespace

LayerPrograms layer_programs(const Job& job, const Partition& partition) {
  LayerPrograms programs;
  if (job.workload.kind == WorkloadKind::attention) {
    LayerBuilder builder(job, partition, UnitKind::layer, "attention");
    add_attention_core(builder, widest_attention(job.model));
    for (LayerOp& op : programs.units.emplace_back(builder.finish(0)).ops) op.repeated_from = std::nullopt;
    programs.chunks = {{{0, 1}}};
    return programs;
  }
  for (const Layer* layer : partition.kinds) programs.units.push_back(layer_program(job, partition, *layer));
  const int embedding = programs.units.size();
  programs.units.push_back(embedding_program(job, partition));
  programs.units.push_back(head_program(job, partition));
  programs.chunks = partition.chunks;
  programs.chunks.front().insert(programs.chunks.front().begin(), {embedding, 1});
  programs.chunks.back().push_back({embedding + 1, 1});
  return programs;
}

}  // namespace ringsim
