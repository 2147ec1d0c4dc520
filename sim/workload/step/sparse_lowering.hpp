#pragma once

#include <map>
#include <tuple>

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {

/// Turns sparse attention into a step's operations: the ranks of a ring gather all keys, and each then scores, picks
/// and attends for its own queries.
class SparseLowering {
 public:
  SparseLowering(const LayerContext& context, const Partition& partition, Step& step)
      : context_(context), partition_(&partition), step_(&step) {}

  void lower(BlockBuilder& builder, const Attention& attention, Pass pass, int variant);

  /// The gather of the forward pass, which a layer that kept only its attention's output repeats.
  void lower_gather(BlockBuilder& builder, const Attention& attention, int variant);

 private:
  class Work;

  const Work& work_of(const Attention& attention, Pass pass, int variant);
  void exchange_keys(BlockBuilder& builder, const Attention& attention, const Work& work, Collective collective);

  LayerContext context_;
  const Partition* partition_;
  Step* step_;
  std::map<std::tuple<const Attention*, Pass, int>, const Work*> prepared_;
};

/// Scoring and picking for the new token of each of `batch` sequences.
void lower_decode_indexer(BlockBuilder& builder, const LayerContext& context, const Attention& attention,
                          std::int64_t batch);

}  // namespace ringsim
