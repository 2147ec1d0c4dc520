#pragma once

#include <string>
#include <vector>

#include "sim/plan/sweep/sweep.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

inline constexpr int max_sweep_points = 100'000;

/// From each "KEY=a,b,c". Commas inside brackets, braces or quotes do not separate values.
std::vector<SweepAxis> parse_axes(const std::vector<std::string>& texts);
/// From "3/16".
Shard parse_shard(const std::string& text);

/// "gpus=64 workload.context=128K"
std::string describe_point(const std::vector<SweepAxis>& axes, int point);

/// The scenarios of a sweep.
struct SweepPoints {
  Node document = Node::mapping();
  std::vector<Setting> settings;
  std::vector<SweepAxis> axes;

  /// A varied key wins over a setting of it, but a setting or an axis below it still applies.
  Scenario scenario_at(int point) const;

  /// A digest of the program, its presets, the axes, and the job that each of their values resolves to. Throws the
  /// first point's InputError where no point can be read, as when a key is misspelt.
  std::string identity() const;
};

}  // namespace ringsim
