#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/plan/sweep/sweep.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

inline constexpr int max_sweep_points = 100'000;

/// With "context" and the like spelt in full. Throws InputError unless each key and each of its values is given once,
/// and the points are within the limit.
std::vector<SweepAxis> checked_axes(const std::vector<SweepAxis>& axes);
void check_shard(const Shard& shard);

/// "gpus=64 workload.context=128K"
std::string describe_point(const std::vector<SweepAxis>& axes, int point);

/// The scenarios of a sweep.
struct SweepPoints {
  const Presets& presets;
  Node document = Node::mapping();
  std::vector<Setting> settings;
  std::vector<SweepAxis> axes;

  /// A varied key wins over a setting of it, but a setting or an axis below it still applies.
  Scenario scenario_at(int point) const;

  /// A digest of `build`, the presets, the axes, and the job that each of their values resolves to. Throws the
  /// first point's InputError where no point can be read, as when a key is misspelt.
  std::string identity(std::string_view build) const;
};

}  // namespace ringsim
