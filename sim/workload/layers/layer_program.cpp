#include "sim/workload/layers/layer_program.hpp"

#include <algorithm>
#include <ranges>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "sim/workload/layers/mtp.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {
namespace {

void keep_work_of(const std::vector<OpRole>& roles, std::vector<LayerProgram>& units) {
  for (LayerProgram& unit : units) {
    for (LayerOp& op : unit.ops) {
      if (std::ranges::find(roles, op.role) == roles.end()) op.work = {};
    }
  }
}

/// Each depth's input, which is the unit `input`, and then its layers.
void append_mtp_runs(const Model& model, const Partition& partition, int input, ChunkRuns& chunks) {
  const int depth_layers = std::ssize(model.mtp_stack) / model.mtp_layers;
  for (int index = 0; index < std::ssize(model.mtp_stack); ++index) {
    if (index % depth_layers == 0) chunks.append({input, 1});
    const auto kind =
        std::ranges::find_if(partition.kinds, [&](const Layer* layer) { return *layer == model.mtp_stack[index]; });
    chunks.append({static_cast<int>(kind - partition.kinds.begin()), 1});
  }
}

}  // namespace

LayerPrograms layer_programs(const Job& job, const Partition& partition) {
  WeightContext sizes(job.model);
  sizes.tensor = job.layout.tensor;
  sizes.pipeline = job.layout.pipeline;
  sizes.expert = job.layout.expert;
  sizes.expert_tensor = job.layout.expert_tensor;
  sizes.sequence_parallel = job.software.sequence_parallel;
  const auto builder_with = [&](WeightList weights, const Layer* layer = nullptr) {
    return LayerBuilder(job, partition, sizes, std::move(weights), WeightStorage(job, layer));
  };

  LayerPrograms programs;
  if (job.workload.kind == WorkloadKind::attention) {
    LayerBuilder builder = builder_with({});
    add_attention_core(builder, widest_attention(job.model));
    programs.units.push_back(builder.finish(UnitKind::layer, "attention"));
    for (LayerOp& op : programs.units.back().ops) op.repeated_from = std::nullopt;
    programs.chunks.add_chunk();
    programs.chunks.append({0, 1});
    return programs;
  }
  programs.units.reserve(partition.kinds.size() + 2);
  for (const Layer* layer : partition.kinds) {
    LayerBuilder builder = builder_with(layer_weights(*layer, sizes), layer);
    add_layer(builder, *layer);
    programs.units.push_back(builder.finish(UnitKind::layer, "layer"));
  }
  const int first_outer = programs.units.size();
  LayerBuilder embedding = builder_with(embedding_weights(sizes));
  add_embedding(embedding);
  programs.units.push_back(embedding.finish(UnitKind::embedding, "embedding"));
  LayerBuilder head = builder_with(head_weights(sizes));
  add_head(head);
  programs.units.push_back(head.finish(UnitKind::head, "head"));

  programs.chunks = partition.chunks;
  programs.chunks.prepend({first_outer, 1});
  if (job.model.mtp_layers > 0) {
    repeat_head(programs.units.back(), job.model.mtp_layers);
    append_mtp_runs(job.model, partition, programs.units.size(), programs.chunks);
    LayerBuilder input = builder_with(mtp_input_weights(sizes));
    add_mtp_input(input);
    programs.units.push_back(input.finish(UnitKind::layer, "MTP input"));
  }
  programs.chunks.append({first_outer + 1, 1});
  if (has_vision_tower(job)) {
    const std::vector<LayerRun> runs = add_vision_units(job, partition, programs.units);
    for (const LayerRun& run : runs | std::views::reverse) programs.chunks.prepend(run);
  }
  programs.carried = carried_by_chunk(job, partition);
  if (!job.workload.timed_roles.empty()) keep_work_of(job.workload.timed_roles, programs.units);
  return programs;
}

}  // namespace ringsim
