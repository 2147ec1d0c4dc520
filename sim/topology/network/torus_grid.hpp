#pragma once

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "sim/topology/fabric.hpp"

namespace ringsim {

/// The geometry of a torus. Cell x + X (y + Y z) is at (x, y, z).
class TorusGrid {
 public:
  static constexpr int axes = 3;

  /// The fabric's shape, or else the most even one with exactly `nodes` cells.
  TorusGrid(const Fabric& fabric, int nodes);

  /// Each pair of joined cells once.
  std::vector<std::pair<int, int>> neighbours() const;
  /// All the cells, each next to the one before.
  std::vector<int> walk() const;
  /// One axis after another, the shorter way round.
  int step_towards(int from, int to) const;
  /// If the cells form a grid of their own, its lines along every axis, as indexes into `cells`. Otherwise none.
  std::vector<std::vector<int>> lines(std::span<const int> cells) const;
  /// `cell` with its coordinates along the first `count` axes set to 0.
  int without_first_axes(int cell, int count) const { return count == axes ? 0 : cell - cell % strides_[count]; }

 private:
  int coordinate(int cell, int axis) const { return cell / strides_[axis] % lengths_[axis]; }
  int moved(int cell, int axis, int step) const;
  bool wraps(int axis) const { return lengths_[axis] >= wraps_from_; }

  std::array<int, axes> lengths_{1, 1, 1};
  std::array<int, axes> strides_{};
  int wraps_from_;
};

}  // namespace ringsim
