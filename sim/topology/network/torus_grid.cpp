#include "sim/topology/network/torus_grid.hpp"

#include <map>
#include <set>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// Rising lengths whose product is `nodes`, with the least sum.
std::array<int, 3> most_even_shape(int nodes, int dimensions) {
  std::array best{1, 1, nodes};
  const std::vector<int> lengths = divisors(nodes);
  for (const int x : dimensions >= 3 ? lengths : std::vector{1}) {
    for (const int y : dimensions >= 2 ? lengths : std::vector{1}) {
      const int z = nodes / x / y;
      if (x <= y && y <= z && x * y * z == nodes && x + y + z < best[0] + best[1] + best[2]) best = {x, y, z};
    }
  }
  return best;
}

}  // namespace

// An axis of two cells has one link, not two.
TorusGrid::TorusGrid(const Fabric& fabric, int nodes) : wraps_from_(std::max(3, fabric.torus_wraps_from)) {
  std::copy(fabric.torus_shape.begin(), fabric.torus_shape.end(), lengths_.begin());
  if (fabric.torus_shape.empty()) lengths_ = most_even_shape(nodes, fabric.torus_dimensions);
  strides_ = {1, lengths_[0], lengths_[0] * lengths_[1]};
}

int TorusGrid::moved(int cell, int axis, int step) const {
  const int at = coordinate(cell, axis);
  return cell + (wrap(at + step, lengths_[axis]) - at) * strides_[axis];
}

std::vector<std::pair<int, int>> TorusGrid::neighbours() const {
  std::vector<std::pair<int, int>> pairs;
  for (int cell = 0; cell < strides_[2] * lengths_[2]; ++cell) {
    for (int axis = 0; axis < axes; ++axis) {
      if (wraps(axis) || coordinate(cell, axis) + 1 < lengths_[axis]) pairs.emplace_back(cell, moved(cell, axis, 1));
    }
  }
  return pairs;
}

// The walk turns back at the end of an open axis, but keeps going round one that wraps. That helix keeps the cells that
// are a whole row apart in the walk close as well, which rings across the rows need.
std::vector<int> TorusGrid::walk() const {
  std::vector<int> cells{0};
  std::array<int, axes> directions{1, 1, 1};
  for (int number = 1; number < strides_[2] * lengths_[2]; ++number) {
    int axis = 0;
    for (; coordinate(number, axis) == 0; ++axis) {
      if (!wraps(axis)) directions[axis] = -directions[axis];
    }
    cells.push_back(moved(cells.back(), axis, directions[axis]));
  }
  return cells;
}

int TorusGrid::step_towards(int from, int to) const {
  int axis = 0;
  while (coordinate(from, axis) == coordinate(to, axis)) ++axis;
  const int at = coordinate(from, axis);
  const int goal = coordinate(to, axis);
  if (!wraps(axis)) return moved(from, axis, goal > at ? 1 : -1);
  const int twice_ahead = 2 * wrap(goal - at, lengths_[axis]);
  const bool forwards = twice_ahead == lengths_[axis] ? at % 2 == 0 : twice_ahead < lengths_[axis];
  return moved(from, axis, forwards ? 1 : -1);
}

std::vector<std::vector<int>> TorusGrid::lines(std::span<const int> cells) const {
  std::array<std::set<int>, axes> used;
  for (const int cell : cells) {
    for (int axis = 0; axis < axes; ++axis) used[axis].insert(coordinate(cell, axis));
  }
  if (used[0].size() * used[1].size() * used[2].size() != cells.size()) return {};
  std::vector<std::vector<int>> found;
  for (int axis = 0; axis < axes; ++axis) {
    if (used[axis].size() == 1) continue;
    std::map<int, std::map<int, int>> by_line;
    for (int index = 0; index < std::ssize(cells); ++index) {
      const int along = coordinate(cells[index], axis);
      by_line[cells[index] - along * strides_[axis]][along] = index;
    }
    for (const auto& [start, members] : by_line) {
      std::vector<int>& line = found.emplace_back();
      for (const auto& [along, index] : members) line.push_back(index);
    }
  }
  return found;
}

}  // namespace ringsim
