#include "sim/serving/costs/time_table.hpp"

namespace ringsim {
namespace {

// A causal chunk is quadratic in its tokens, which four sizes an octave follow to 1%. Time is linear in the context.
constexpr SizeGrid count_grid{2};
constexpr SizeGrid context_grid{0};

struct GridCell {
  GridCell(SizeGrid grid, double size) : index(grid.index_of(static_cast<std::int64_t>(size))) {
    const double first = grid.size_at(index);
    share = (size - first) / (grid.size_at(index + 1) - first);
  }
  double weight(int side) const { return side == 0 ? 1 - share : share; }

  int index;
  double share;
};

}  // namespace

double TimeTable::seconds(double count, double context, TimedParts* sum, double times) {
  const GridCell row(count_grid, count);
  const GridCell column(context_grid, context);
  double seconds = 0;
  for (const int down : {0, 1}) {
    for (const int across : {0, 1}) {
      const double weight = row.weight(down) * column.weight(across);
      if (weight == 0 || row.index + down == 0) continue;
      const TimedParts& corner = point(row.index + down, column.index + across);
      seconds += weight * corner.seconds;
      if (sum != nullptr) sum->add(corner, weight * times);
    }
  }
  return seconds;
}

const TimedParts& TimeTable::point(int row, int column) {
  if (row >= std::ssize(points_)) points_.resize(row + 1);
  std::vector<std::optional<TimedParts>>& line = points_[row];
  if (column >= std::ssize(line)) line.resize(column + 1);
  std::optional<TimedParts>& known = line[column];
  if (!known) known = work_out(count_grid.size_at(row), context_grid.size_at(column));
  return *known;
}

}  // namespace ringsim
