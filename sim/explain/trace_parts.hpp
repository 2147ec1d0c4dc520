#pragma once

#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "sim/core/names.hpp"

namespace ringsim {

struct TimeSplit;
struct TraceSummary;

/// What a profiler can tell of a GPU's time. Waiting for a peer happens inside a communication kernel.
enum class TracePart { attention, products, other_kernels, exposed_communication, idle };
template <>
inline constexpr auto enum_names<TracePart> =
    std::array{"attention", "products", "other_kernels", "exposed_communication", "idle"};
inline constexpr std::array kernel_parts{TracePart::attention, TracePart::products, TracePart::other_kernels};

std::string label_of(TracePart part);

struct PartSeconds {
  std::array<double, enum_names<TracePart>.size()> seconds{};

  double& operator[](TracePart part) { return seconds[static_cast<int>(part)]; }
  double operator[](TracePart part) const { return seconds[static_cast<int>(part)]; }
  double total_s() const { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }
  double kernels_s() const { return total_s() - (*this)[TracePart::exposed_communication] - (*this)[TracePart::idle]; }

  void add(const PartSeconds& more, double times = 1);
  PartSeconds scaled(double factor) const;
  /// The sum of the parts' differences, without their signs.
  double distance_s(const PartSeconds& other) const;
};

PartSeconds parts_of(const TimeSplit& split);

/// What a GPU does in each of a few hundred equal slices of time. Here communication includes what is hidden, and
/// idle time is left out.
class Activity {
 public:
  explicit Activity(double span_s) : span_s_(span_s), slices_(slice_count) {}

  /// Spreads the work evenly from the start to the end.
  void add(const PartSeconds& work, double start_s, double end_s);

  double span_s() const { return span_s_; }
  double slice_s() const { return span_s_ / slice_count; }
  const std::vector<PartSeconds>& slices() const { return slices_; }

 private:
  static constexpr int slice_count = 250;

  double span_s_;
  std::vector<PartSeconds> slices_;
};

/// Of its typical step, or else of the whole file.
Activity activity_of(const TraceSummary& trace);

}  // namespace ringsim
