#pragma once

#include <array>
#include <map>
#include <vector>

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// fits_with_headroom for the candidates of a search. Those that differ only in their pipeline and their sharding have
/// the same layers, which are built once.
class FitChecker {
 public:
  /// The jobs of one checker may differ only in their context and in what a search sets.
  bool fits(const Job& job, const Partition& partition);

 private:
  using Key = std::array<std::int64_t, 24>;
  static Key key_of(const Job& job, const Partition& partition);

  std::map<Key, std::vector<LayerProgram>> units_;
};

}  // namespace ringsim
