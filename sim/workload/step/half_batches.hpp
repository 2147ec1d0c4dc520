#pragma once

#include <map>

#include "sim/workload/step/paired_lowering.hpp"

namespace ringsim {

/// Whether inference runs each pass as two halves, so that one computes while the other's tokens travel.
bool overlaps_half_batches(const Job& job, const Partition& partition);

/// The layers of such a pass. Several sequences are dealt to the halves, and a lone prompt is cut in two.
class HalfBatches {
 public:
  HalfBatches(const Job& job, const Partition& partition, Step& step);
  HalfBatches(const HalfBatches&) = delete;
  HalfBatches& operator=(const HalfBatches&) = delete;

  /// `has_own_length`: the variant's is not the partition's. Returns false, having done nothing, for a unit that
  /// dispatches no tokens.
  bool lower(BlockBuilder& builder, int unit, int variant, bool has_own_length);

 private:
  const Job& job_;
  const Partition& whole_;
  Partition half_;
  LayerLowering layers_;
  PairedLowering paired_;
  std::map<int, LayerPrograms> programs_;  // by the variant that sets their length, or -1
};

}  // namespace ringsim
