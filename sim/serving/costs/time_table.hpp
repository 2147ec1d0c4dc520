#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/engine/breakdown.hpp"

namespace ringsim {

struct TimedParts {
  double seconds = 0;
  TimeParts parts;

  void add(const TimedParts& other, double times) {
    seconds += times * other.seconds;
    for (std::size_t part = 0; part < parts.seconds.size(); ++part)
      parts.seconds[part] += times * other.parts.seconds[part];
  }
};

/// Whole numbers from 0, with 2^bits of them in each octave.
struct SizeGrid {
  int bits = 0;

  std::int64_t size_at(int index) const {
    const int shift = std::max(0, (index >> bits) - 1);
    return std::int64_t{index - (shift << bits)} << shift;
  }
  /// Of the last that is no more than the size.
  int index_of(std::int64_t size) const {
    const int shift = std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) - bits - 1);
    return (shift << bits) + static_cast<int>(size >> shift);
  }
};

/// Times over a count of tokens or requests and a context. It works out a point of its grid when that is first needed,
/// and is bilinear between them.
class TimeTable {
 public:
  virtual ~TimeTable() = default;

  /// Adds the parts, multiplied by `times`, to `sum`.
  double seconds(double count, double context, TimedParts* sum = nullptr, double times = 1);

 private:
  virtual TimedParts work_out(std::int64_t count, std::int64_t context) = 0;
  const TimedParts& point(int row, int column);

  std::vector<std::vector<std::optional<TimedParts>>> points_;
};

}  // namespace ringsim
