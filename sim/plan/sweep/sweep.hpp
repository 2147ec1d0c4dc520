#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "ringsim/outcomes.hpp"
#include "sim/predict/prediction.hpp"

namespace ringsim {

template <>
inline constexpr auto enum_names<PointStatus> = std::array{"fits", "does_not_fit", "illegal", "failed"};

/// A point's budget: its JSON as `run` gives it, and the figures in that which the tables show.
struct SweepBudget {
  std::string json;
  std::optional<double> tokens;
  std::optional<double> goodput;
  std::optional<Totals> totals;
  std::optional<std::array<double, 2>> days_range;
  std::optional<std::array<double, 2>> cost_range;
};

/// What a sweep keeps of a point's prediction.
struct SweepRow {
  int point = 0;  // from 0; the last axis changes fastest
  PointStatus status = PointStatus::illegal;
  std::string reason;  // unless it fits

  // The rest is set where is_predicted().
  int gpus = 0;
  std::int64_t context = 0;
  std::int64_t batch = 0;
  double step_s = 0;  // these three also where it does not fit
  double tokens_per_s = 0;
  double mfu = 0;
  Verdict verdict = Verdict::does_not_fit;
  double peak_memory_bytes = 0;
  std::optional<double> reserved_memory_bytes;  // not in the results of release 0.1.0
  double needed_memory_bytes = 0;
  TimeParts time;
  std::string bottleneck;
  std::string layout;
  std::map<std::string, int> degrees;  // by the layout's keys; not in the results of release 0.1.0
  std::string choices;
  Method method = Method::recurrence;
  std::vector<std::string> notes;
  std::vector<std::string> outside_validation;
  // Earlier releases' results lack these.
  std::vector<std::string> refusals;
  std::string layout_shorthand;
  std::optional<double> tflops_per_gpu;  // where it fits
  std::optional<std::array<double, 2>> step_range_s;
  std::optional<SweepBudget> budget;

  bool is_predicted() const { return status == PointStatus::fits || status == PointStatus::does_not_fit; }
};

struct Sweep {
  std::string identity;  // a digest of all that its rows depend on; the same for each shard
  std::vector<SweepAxis> axes;
  Shard shard;
  std::vector<SweepRow> rows;  // in the order of their points
};

int point_count(const std::vector<SweepAxis>& axes);
/// One value of each axis.
std::vector<std::string> values_at(const std::vector<SweepAxis>& axes, int point);
/// The index of one axis's value at a point.
int value_index(const std::vector<SweepAxis>& axes, std::size_t axis, int point);
/// The axis that prices go by, if there is one.
std::optional<std::size_t> priced_axis(const std::vector<SweepAxis>& axes);
std::vector<int> points_of(const Shard& shard, int point_count);

}  // namespace ringsim
