#pragma once

#include <array>
#include <vector>

#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

/// The peaks of a step's stages, quickly enough for a search: it walks each unit's passes once and each distinct
/// chunk once, and from then on only adds up their rises.
class StageRises {
 public:
  explicit StageRises(const StepTensors& step);

  /// Beyond what is resident.
  ItemBytes peak(int stage);

 private:
  class Ledger;
  using UnitRises = std::array<MemoryRise, 5>;  // by PassPart
  struct ChunkRises {
    int chunk = 0;
    std::array<MemoryRise, 4> tasks;  // the first and the later ones of each kind
  };

  /// Into chunks_.
  int index_of(int chunk);

  const StepTensors& step_;
  PipelineSchedule schedule_;
  std::vector<UnitRises> units_;
  std::vector<ChunkRises> chunks_;
  std::vector<int> stage_chunks_;
};

}  // namespace ringsim
