#include "sim/workload/layers/layer_program.hpp"

#include <algorithm>
#include <ranges>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/graphs.hpp"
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

/// Builds each unit of a job, and lists its runs.
class ProgramsBuilder {
 public:
  ProgramsBuilder(const Job& job, const Partition& partition) : job_(job), partition_(partition), sizes_(job.model) {
    sizes_.tensor = job.layout.tensor;
    sizes_.pipeline = job.layout.pipeline;
    sizes_.expert = job.layout.expert;
    sizes_.expert_tensor = job.layout.expert_tensor;
    sizes_.sequence_parallel = job.software.sequence_parallel;
  }

  LayerPrograms lone_attention() && {
    LayerBuilder builder = builder_with({}, job_.software.recompute);
    add_attention_core(builder, widest_attention(job_.model));
    add(builder.finish(UnitKind::layer, "attention"));
    for (LayerOp& op : programs_.units.back().ops) op.repeated_from = std::nullopt;
    programs_.chunks.add_chunk();
    programs_.chunks.append({0, 1});
    return std::move(programs_);
  }

  LayerPrograms whole_model(std::vector<LayerProgram> built) && {
    const int first = partition_.kinds.size();
    const int last = first + 1;
    if (built.empty()) {
      add_common_units();
    } else {
      programs_.units = std::move(built);
      programs_.units.resize(last + 1);
    }
    list_layers();
    programs_.chunks.prepend({first, 1});
    if (job_.model.mtp_layers > 0) list_mtp();
    programs_.chunks.append({last, 1});
    if (has_vision_tower(job_)) {
      const std::vector<LayerRun> runs = add_vision_units(job_, partition_, programs_.units);
      for (const LayerRun& run : runs | std::views::reverse) programs_.chunks.prepend(run);
    }
    programs_.carried = carried_by_chunk(job_, partition_);
    if (!job_.workload.timed_roles.empty()) keep_work_of(job_.workload.timed_roles, programs_.units);
    return std::move(programs_);
  }

 private:
  void add_common_units() {
    const Recompute recompute = job_.software.recompute;
    programs_.units.reserve(partition_.kinds.size() + 2);
    for (const Layer* layer : partition_.kinds) add_layer_unit(*layer, recompute);
    LayerBuilder embedding = builder_with(embedding_weights(sizes_), recompute);
    add_embedding(embedding);
    add(embedding.finish(UnitKind::embedding, "embedding"));
    LayerBuilder head = builder_with(head_weights(sizes_), recompute);
    add_head(head);
    add(head.finish(UnitKind::head, "head"));
    repeat_head(programs_.units.back(), job_.model.mtp_layers);
  }

  LayerBuilder builder_with(WeightList weights, Recompute recompute, const Layer* layer = nullptr) const {
    LayerContext context(job_);
    context.recompute = recompute;
    return {context, partition_, sizes_, std::move(weights), WeightStorage(job_, layer)};
  }

  int add(LayerProgram unit) {
    programs_.units.push_back(std::move(unit));
    return static_cast<int>(programs_.units.size()) - 1;
  }

  int add_layer_unit(const Layer& layer, Recompute recompute) {
    LayerBuilder builder = builder_with(layer_weights(layer, sizes_), recompute, &layer);
    add_layer(builder, layer);
    add_graph_edges(builder, job_, layer);
    return add(builder.finish(UnitKind::layer, "layer"));
  }

  bool spares_layers() const {
    return job_.workload.kind == WorkloadKind::train && job_.software.recompute_layers > 0 &&
           job_.software.recompute != Recompute::none;
  }

  /// The unit of a layer of this kind that `recompute_layers` leaves out.
  int spared_unit(int kind) {
    spared_units_.resize(partition_.kinds.size(), -1);
    if (spared_units_[kind] < 0) spared_units_[kind] = add_layer_unit(*partition_.kinds[kind], Recompute::none);
    return spared_units_[kind];
  }

  void list_layers() {
    if (!spares_layers()) {
      programs_.chunks = partition_.chunks;
      return;
    }
    for (int chunk = 0; chunk < partition_.chunks.size(); ++chunk) {
      programs_.chunks.add_chunk();
      int left = job_.software.recompute_layers;
      for (const LayerRun& run : partition_.chunks[chunk]) {
        const int recomputed = std::min(left, run.count);
        left -= recomputed;
        if (recomputed > 0) programs_.chunks.append({run.kind, recomputed});
        if (recomputed < run.count) programs_.chunks.append({spared_unit(run.kind), run.count - recomputed});
      }
    }
  }

  /// Each depth's input, and then its layers. Where Megatron recomputes only some layers, these are never among them.
  void list_mtp() {
    const Model& model = job_.model;
    LayerBuilder builder =
        builder_with(mtp_input_weights(sizes_), spares_layers() ? Recompute::none : job_.software.recompute);
    add_mtp_input(builder);
    const int input = add(builder.finish(UnitKind::layer, "MTP input"));
    const int depth_layers = std::ssize(model.mtp_stack) / model.mtp_layers;
    for (int index = 0; index < std::ssize(model.mtp_stack); ++index) {
      if (index % depth_layers == 0) programs_.chunks.append({input, 1});
      const auto is_this = [&](const Layer* layer) { return *layer == model.mtp_stack[index]; };
      const int kind = static_cast<int>(std::ranges::find_if(partition_.kinds, is_this) - partition_.kinds.begin());
      programs_.chunks.append({spares_layers() ? spared_unit(kind) : kind, 1});
    }
  }

  const Job& job_;
  const Partition& partition_;
  WeightContext sizes_;
  LayerPrograms programs_;
  std::vector<int> spared_units_;  // by kind; -1: not built
};

}  // namespace

LayerPrograms layer_programs(const Job& job, const Partition& partition, std::vector<LayerProgram> built) {
  ProgramsBuilder builder(job, partition);
  if (job.workload.kind == WorkloadKind::attention) return std::move(builder).lone_attention();
  return std::move(builder).whole_model(std::move(built));
}

}  // namespace ringsim
