#include "sim/plan/sweep/sweep.hpp"

#include <algorithm>

namespace ringsim {

int point_count(const std::vector<SweepAxis>& axes) {
  int count = 1;
  for (const SweepAxis& axis : axes) count *= axis.values.size();
  return count;
}

std::vector<std::string> values_at(const std::vector<SweepAxis>& axes, int point) {
  std::vector<std::string> values(axes.size());
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    values[axis] = axes[axis].values[point % axes[axis].values.size()];
    point /= axes[axis].values.size();
  }
  return values;
}

int value_index(const std::vector<SweepAxis>& axes, std::size_t axis, int point) {
  for (std::size_t later = axis + 1; later < axes.size(); ++later) point /= axes[later].values.size();
  return point % axes[axis].values.size();
}

std::optional<std::size_t> priced_axis(const std::vector<SweepAxis>& axes) {
  for (const char* key : {"cluster", "cluster.base", "cluster.gpu"}) {
    if (const auto axis = std::ranges::find(axes, key, &SweepAxis::key); axis != axes.end()) return axis - axes.begin();
  }
  return std::nullopt;
}

std::vector<int> points_of(const Shard& shard, int point_count) {
  std::vector<int> points;
  for (int point = shard.number - 1; point < point_count; point += shard.count) points.push_back(point);
  return points;
}

}  // namespace ringsim
