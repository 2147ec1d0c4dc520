#include "sim/workload/layers/vision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/model_units.hpp"

namespace ringsim {
namespace {

int tower_head_dim(const VisionTower& tower) {
  return tower.head_dim > 0 ? tower.head_dim : tower.hidden / tower.heads;
}

Layer tower_layer(const VisionTower& tower) {
  const int dim = tower_head_dim(tower);
  return {Attention{tower.heads, tower.heads, dim, dim}, DenseFfn{tower.ffn, tower.gated}};
}

int windowed_tower_layers(const VisionTower& tower) { return tower.window > 0 ? tower.layers - tower.full_layers : 0; }

std::int64_t tower_layer_matrices(const VisionTower& tower) {
  return tower.hidden *
         (4 * std::int64_t{tower.heads} * tower_head_dim(tower) + std::int64_t{tower.gated ? 3 : 2} * tower.ffn);
}

/// What a tower has beside its layers: a matrix on each patch's three colours, and a projector on the merged patches of
/// each token, which is taken to be one matrix of all the remaining parameters.
struct TowerEnds {
  explicit TowerEnds(const VisionTower& tower) : merged(std::int64_t{tower.patches_per_token} * tower.hidden) {
    const std::int64_t left = std::max<std::int64_t>(tower.parameters - vision_layer_parameters(tower), 0);
    pixels = std::min(3 * std::int64_t{tower.patch_pixels} * tower.patch_pixels, left / tower.hidden);
    projected = (left - pixels * tower.hidden) / merged;
    other_parameters = left - pixels * tower.hidden - projected * merged;
  }

  std::int64_t merged;
  std::int64_t pixels = 0;
  std::int64_t projected = 0;
  std::int64_t other_parameters = 0;
};

double images_among(const Workload& workload, double tokens) {
  const Images& images = workload.images;
  return images.count.value_or(workload.context / images.tokens) * std::min(1.0, tokens / workload.context);
}

/// With what inference would hold, and nothing for a backward pass.
void freeze(LayerProgram& unit) {
  unit.has_backward = false;
  for (LayerTensor& tensor : unit.tensors) {
    if (!is_among(tensor.lifetime, Lifetime::temporary | Lifetime::forward)) tensor.bytes = 0;
    tensor.lifetime = Lifetime::forward;
  }
  for (LayerOp& op : unit.ops) op.lifetimes = Lifetime::forward;
}

/// To the code of a layer, the tower is a model of its own with no ring, whose sequences are the images of one rank.
class TowerBuilder {
 public:
  TowerBuilder(const Job& job, const Partition& partition)
      : job_(job),
        tower_(*job.model.vision),
        ends_(tower_),
        layer_(tower_layer(tower_)),
        sizes_(Model{.hidden = tower_.hidden}),
        partition_{.data = partition.data, .stage_ranks = partition.stage_ranks, .mask = Mask::none},
        sequence_group_(Placement(job.layout, partition.data).sequence_group()),
        patches_(job.workload.images.tokens * tower_.patches_per_token),
        pass_images_(partition.micro_batch * images_among(job.workload, partition.queries)) {
    // Where tensor ranks cannot share its heads, each runs all of it.
    layout_.tensor = sizes_.tensor = tower_.heads % job.layout.tensor == 0 ? job.layout.tensor : 1;
    sizes_.sequence_parallel = job.software.sequence_parallel;
    // Frames are dealt out whole. A prefill's piece may have a part of one.
    const double dealt = std::ceil(pass_images_ / sequence_group_.size);
    const double images = job.workload.images.shard_frames ? std::min(pass_images_, dealt) : pass_images_;
    partition_.micro_batch = std::ceil(images);
    partition_.queries = std::ceil(patches_ * images / partition_.micro_batch);
    partition_.tokens = partition_.micro_batch * partition_.queries;
    workload_.kind = trains_vision_tower(job) ? WorkloadKind::train : WorkloadKind::prefill;
    workload_.context = partition_.queries;
    if (job.workload.precision == DataType::fp16) workload_.precision = DataType::fp16;
  }

  LayerProgram embedder() const {
    WeightList weights;
    weights.add_matrix({"patches", ends_.pixels, tower_.hidden});
    LayerBuilder builder = builder_with(weights);
    builder.start(std::nullopt);
    builder.keep(OpRole::vision, "pixels", element_bytes * builder.tokens * ends_.pixels);
    if (ends_.pixels > 0) builder.project(OpRole::vision, {"patches"});
    return finish(builder, "patch embedder");
  }

  /// `window`: 0 for the whole image.
  LayerProgram layer(std::int64_t window) const {
    // Checkpoints leave a tower in 16 bits, and fp8 training does too.
    WeightList weights;
    for (Weight weight : layer_weights(layer_, sizes_)) {
      weight.stored_as.reset();
      if (sizes_.tensor == 1) weight.split = Split::none;
      weight.inputs > 0 ? weights.add_matrix(weight) : weights.add_vector(weight);
    }
    LayerBuilder builder = builder_with(weights);
    add_layer(builder, layer_);
    LayerProgram unit = finish(builder, "vision layer");
    for (LayerOp& op : unit.ops) {
      if (std::holds_alternative<const Attention*>(op.work)) op.work = attention_shape(window);
    }
    return unit;
  }

  LayerProgram projector() const {
    WeightList weights;
    weights.add_matrix({"projector", ends_.merged, ends_.projected});
    weights.add_vector("other parameters", ends_.other_parameters);
    LayerBuilder builder = builder_with(weights);
    builder.start(std::nullopt);
    builder.keep(OpRole::vision, "input", element_bytes * builder.own_tokens * tower_.hidden);
    if (ends_.projected > 0) {
      Linear product = builder.product({"projector"});
      product.rows /= tower_.patches_per_token;
      builder.linear(OpRole::vision, product);
    }
    // Every rank has the embeddings of all images, before it takes its own tokens.
    const double bytes = element_bytes * pass_images_ * job_.workload.images.tokens * job_.model.hidden;
    builder.add(OpRole::vision, {}, {{"images' embeddings", bytes, Lifetime::forward | Lifetime::backward}});
    if (job_.workload.images.shard_frames)
      builder.collective(OpRole::vision, Collective::all_gather, sequence_group_, bytes, Cause::ring);
    return finish(builder, "projector");
  }

 private:
  LayerBuilder builder_with(const WeightList& weights) const {
    const LayerContext context(workload_, layout_, job_.software, tower_.hidden);
    return {context, partition_, sizes_, weights, WeightStorage(job_, nullptr)};
  }

  LayerProgram finish(LayerBuilder& builder, const char* name) const {
    LayerProgram unit = builder.finish(UnitKind::layer, name);
    if (job_.workload.kind == WorkloadKind::decode) return {.name = name, .weights = unit.weights};
    for (LayerOp& op : unit.ops) op.role = OpRole::vision;
    if (workload_.kind != WorkloadKind::train) freeze(unit);
    return unit;
  }

  /// Each window is a sequence of its own.
  AttentionShape attention_shape(std::int64_t window) const {
    const std::int64_t keys = window > 0 ? std::min(window, patches_) : patches_;
    const std::int64_t queries = std::min(keys, partition_.queries);
    const int heads = tower_.heads / sizes_.tensor;
    const int dim = tower_head_dim(tower_);
    return {.batch = ceil_div(partition_.tokens, queries),
            .q_len = queries,
            .kv_len = keys,
            .heads = heads,
            .kv_heads = heads,
            .dim_qk = dim,
            .dim_v = dim,
            .type = workload_.precision};
  }

  const Job& job_;
  const VisionTower& tower_;
  TowerEnds ends_;
  Layer layer_;
  WeightContext sizes_;
  Workload workload_;
  Layout layout_;
  Partition partition_;
  Group sequence_group_;
  std::int64_t patches_;  // of an image
  double pass_images_;    // on all the context ranks together
};

std::int64_t least_image_tokens(const Job& job) {
  return has_vision_tower(job) ? job.workload.images.count.value_or(1) * job.workload.images.tokens : 0;
}

}  // namespace

bool has_vision_tower(const Job& job) {
  return job.model.vision && has_images(job.workload) && job.workload.kind != WorkloadKind::attention;
}

bool trains_vision_tower(const Job& job) {
  return job.workload.kind == WorkloadKind::train && !job.workload.images.frozen_tower && job.software.lora_rank == 0;
}

std::int64_t shortest_context(const Job& job) { return std::max(job.workload.cached + 1, least_image_tokens(job)); }

void check_images(const Job& job) {
  if (least_image_tokens(job) <= job.workload.context) return;
  throw KeyError("workload.images",
                 fmt::format("the images take {} tokens, but the context, which includes them, is {}; use a longer "
                             "context or fewer images",
                             format_count(least_image_tokens(job)), format_count(job.workload.context)));
}

std::int64_t vision_layer_parameters(const VisionTower& tower) {
  return tower.layers * (tower_layer_matrices(tower) + 2 * std::int64_t{tower.hidden});
}

double vision_flops(const Job& job, double tokens) {
  if (!has_vision_tower(job) || job.workload.kind == WorkloadKind::decode) return 0;
  const VisionTower& tower = *job.model.vision;
  const TowerEnds ends(tower);
  const double patches = 1.0 * job.workload.images.tokens * tower.patches_per_token;
  const int windowed = windowed_tower_layers(tower);
  const double keys = (tower.layers - windowed) * patches + windowed * std::min<double>(tower.window, patches);
  const double matrices =
      1.0 * tower.layers * tower_layer_matrices(tower) + 1.0 * (ends.pixels + ends.projected) * tower.hidden;
  return images_among(job.workload, tokens) * patches *
         (2 * matrices + 4.0 * tower.heads * tower_head_dim(tower) * keys);
}

std::vector<LayerRun> add_vision_units(const Job& job, const Partition& partition, std::vector<LayerProgram>& units) {
  const VisionTower& tower = *job.model.vision;
  const TowerBuilder builder(job, partition);
  std::vector<LayerRun> runs;
  const auto add = [&](LayerProgram unit, int count) {
    runs.push_back({static_cast<int>(units.size()), count});
    units.push_back(std::move(unit));
  };
  const int windowed = windowed_tower_layers(tower);
  add(builder.embedder(), 1);
  if (windowed > 0) add(builder.layer(tower.window), windowed);
  if (windowed < tower.layers) add(builder.layer(0), tower.layers - windowed);
  add(builder.projector(), 1);
  return runs;
}

}  // namespace ringsim
