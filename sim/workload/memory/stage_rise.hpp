#pragma once

#include <array>
#include <map>
#include <optional>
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
    std::array<std::optional<MemoryRise>, 2 * enum_names<TaskKind>.size()> tasks;  // by kind; later ones, and the first
  };

  /// Into chunks_.
  int index_of(int chunk);
  /// Of a turn of the stage whose chunks are in stage_chunks_.
  const MemoryRise& rise_of(const Turn& turn);

  const StepTensors& step_;
  PipelineSchedule schedule_;
  std::vector<UnitRises> units_;
  std::vector<ChunkRises> chunks_;
  std::map<std::array<int, 3>, std::optional<MemoryRise>> pairs_;  // by their two chunks, and whether it is the first
  std::vector<int> stage_chunks_;
};

}  // namespace ringsim
