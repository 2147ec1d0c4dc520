#pragma once

#include <vector>

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// A unit's forward pass beside another's backward pass, some times over. Either may be missing, as -1.
struct PairedRun {
  int forward = -1;
  int backward = -1;
  int count = 0;
};

/// The order in which a pair of tasks runs its chunks' units. Time and memory both follow it.
struct PairedUnits {
  std::vector<PairedRun> runs;
  std::vector<PairedRun> after_sends;  // the head's forward pass and the embedding's backward pass
};

/// As Megatron-LM does it, the n-th layer of one chunk runs beside the n-th last of the other, and the rest alone.
PairedUnits paired_units(const LayerPrograms& programs, int forward_chunk, int backward_chunk);

}  // namespace ringsim
