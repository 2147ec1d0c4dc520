#include "sim/plan/sweep/sweep.hpp"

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

std::vector<int> points_of(const Shard& shard, int point_count) {
  std::vector<int> points;
  for (int point = shard.number - 1; point < point_count; point += shard.count) points.push_back(point);
  return points;
}

}  // namespace ringsim
