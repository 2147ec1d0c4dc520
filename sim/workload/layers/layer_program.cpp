#include "sim/workload/layers/layer_program.hpp"

#include <algorithm>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {
namespace {

void keep_work_of(const std::vector<OpRole>& roles, std::vector<LayerProgram>& units) {
  for (LayerProgram& unit : units) {
    for (LayerOp& op : unit.ops) {
      if (std::ranges::find(roles, op.role) == roles.end()) op.work = {};
    }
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
  if (!job.workload.timed_roles.empty()) keep_work_of(job.workload.timed_roles, programs.units);

  programs.chunks = partition.chunks;
  programs.chunks.prepend({first_outer, 1});
  programs.chunks.append({first_outer + 1, 1});
  return programs;
}

}  // namespace ringsim
