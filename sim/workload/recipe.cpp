#include "sim/workload/recipe.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/model/counts.hpp"
#include "sim/workload/recipe_writer.hpp"

namespace ringsim {
namespace {

void add_feed_forward(RecipeWriter& writer, const Layer& layer) {
  const bool sliced = writer.job.software.blockwise_ffn;
  if (const auto* moe = std::get_if<Moe>(&layer.feed_forward)) {
    writer.start("experts", Recompute::selective, sliced);
    add_moe(writer, *moe, routed_expert_parameters(writer.job.model, layer));
  } else {
    const auto& ffn = std::get<DenseFfn>(layer.feed_forward);
    writer.start("ffn", Recompute::selective, sliced);
    writer.dense_ffn(ffn.width, ffn.gated, Matrix::ffn_up, Matrix::ffn_down);
  }
}

Recipe layer_recipe(const Job& job, const Partition& partition, const Layer& layer) {
  RecipeWriter writer(job, partition, "layer", &layer);
  const double elements = writer.own_tokens * writer.hidden;
  int norms_left = layer.norms;
  bool is_first = true;
  const auto add_norm = [&] {
    writer.start("norms", is_first ? std::nullopt : std::optional(Recompute::keep_attention));
    writer.keep(element_bytes * elements);
    is_first = false;
    writer.start("norms", Recompute::selective);
    if (norms_left-- > 0) writer.norm(elements);
    if (layer.modulation.vectors > 0) writer.add(Elementwise{8 * elements, 12 * elements, 2}, 4 * elements);
  };
  const auto add_residual = [&] {
    writer.start("norms", Recompute::keep_attention);
    writer.elementwise(elements, 6, 6);
  };
  if (!std::holds_alternative<std::monostate>(layer.mixer)) {
    add_norm();
    if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
      add_attention(writer, *attention);
    } else {
      add_mamba(writer, std::get<Mamba>(layer.mixer));
    }
    add_residual();
  }
  if (!std::holds_alternative<std::monostate>(layer.feed_forward)) {
    add_norm();
    add_feed_forward(writer, layer);
    add_residual();
  }
  // Norms on the halves' outputs keep their input and not their output, which takes as many bytes.
  writer.start("norms", Recompute::selective);
  while (norms_left-- > 0) writer.norm(elements);
  Recipe recipe = writer.finish(parameters(job.model, layer) - routed_expert_parameters(job.model, layer));
  if (!job.software.recomputes_last_product && std::holds_alternative<DenseFfn>(layer.feed_forward) &&
      layer.norms <= 2 && layer.modulation.vectors == 0) {
    const auto is_product = [](const Item& item) { return std::holds_alternative<Linear>(item.work); };
    std::find_if(recipe.items.rbegin(), recipe.items.rend(), is_product)->repeated_from = std::nullopt;
  }
  return recipe;
}

Recipe embedding_recipe(const Job& job, const Partition& partition) {
  RecipeWriter writer(job, partition, "embedding");
  const double table = 1.0 * job.model.vocab * writer.hidden;
  const double local_table = ceil_div(job.model.vocab, writer.tensor) * 1.0 * writer.hidden;
  const double bytes = element_bytes * writer.tokens * writer.hidden;
  writer.start("embedding", std::nullopt);
  if (job.model.vocab > 0) {
    // Backward makes a gradient for the whole table and adds it to the buffer.
    const double table_bytes = job.software.lora_rank > 0 ? 0 : local_table * (4 + job.software.gradient_bits / 4.0);
    writer.add(Elementwise{2 * bytes, 2 * bytes + table_bytes}, 0, bytes);
    writer.swap(job.software.sequence_parallel ? Collective::reduce_scatter : Collective::all_reduce,
                writer.placement.along(Axis::tensor), bytes, Cause::tensor);
  }
  writer.weights().dense.saved_bytes = local_table * writer.stored[Matrix::embedding].bytes_saved();
  return writer.finish(outer_parameters(job.model).embedding - table + local_table);
}

Recipe head_recipe(const Job& job, const Partition& partition) {
  RecipeWriter writer(job, partition, "head");
  const Software& software = job.software;
  const OuterParameters outer = outer_parameters(job.model);
  const double elements = writer.own_tokens * writer.hidden;
  writer.start("head", std::nullopt);
  writer.keep(element_bytes * elements);
  writer.norm(elements);
  if (job.model.vocab == 0) return writer.finish(outer.final_norm);

  // A prefill needs the logits of each sequence's last token only.
  const double rows = job.workload.kind == WorkloadKind::prefill ? partition.micro_batch : writer.tokens;
  const std::int64_t vocab = ceil_div(job.model.vocab, writer.tensor);
  const double held_rows = software.chunked_loss ? std::min(rows, slice_tokens) : rows;
  writer.add(Linear{rows, writer.hidden, vocab, Split::column, writer.stored[Matrix::head], false}, 0,
             element_bytes * rows * writer.hidden);
  writer.start("loss", std::nullopt);
  if (job.workload.kind == WorkloadKind::train) {
    // Every byte that the loss holds is written once and read once, in each direction.
    const double traffic_bytes = 2 * software.logit_bytes * rows * vocab;
    const int launches = software.fused_elementwise ? 3 : 8;
    writer.add(Elementwise{traffic_bytes, traffic_bytes, launches}, 0, software.logit_bytes * held_rows * vocab);
  } else {
    const double logit_bytes = 4 * rows * job.model.vocab;
    writer.swap(Collective::all_gather, writer.placement.along(Axis::tensor), logit_bytes / 2, Cause::tensor);
    writer.add(Elementwise{2 * logit_bytes, 0, 2}, 0, logit_bytes);
  }
  Recipe recipe = writer.finish(outer.final_norm);
  // A tied head is the embedding's own table, unless a pipeline puts them on two GPUs.
  if (job.model.tied_embeddings && job.layout.pipeline == 1) {
    Weights::Share& dense = recipe.weights.dense;
    dense.all -= 1.0 * writer.hidden * vocab;
    dense.saved_bytes = 0;
    dense.trained = std::min(dense.trained, dense.all);
  }
  return recipe;
}

}  // namespace

Recipes recipes_of(const Job& job, const Partition& partition) {
  Recipes recipes;
  if (job.workload.kind == WorkloadKind::attention) {
    RecipeWriter writer(job, partition, "attention");
    add_attention_core(writer, widest_attention(job.model));
    for (Item& item : recipes.units.emplace_back(writer.finish(0)).items) item.repeated_from = std::nullopt;
    recipes.chunks = {{{0, 1}}};
    return recipes;
  }
  for (const Layer* layer : partition.kinds) recipes.units.push_back(layer_recipe(job, partition, *layer));
  const int embedding = recipes.units.size();
  recipes.units.push_back(embedding_recipe(job, partition));
  recipes.units.push_back(head_recipe(job, partition));
  recipes.chunks = partition.chunks;
  recipes.chunks.front().insert(recipes.chunks.front().begin(), {embedding, 1});
  recipes.chunks.back().push_back({embedding + 1, 1});
  return recipes;
}

}  // namespace ringsim
