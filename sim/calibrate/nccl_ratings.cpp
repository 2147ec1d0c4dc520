#include "sim/calibrate/nccl_ratings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/calibrate/nccl_calibration.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

enum class Reach { scale_up, network };

/// The least ratios of measured time to a model's, over the large rows of the runs that reach so far.
struct LeastSlowdowns {
  double of_prediction = HUGE_VAL;  // at each run's largest size, where latency hides the least
  double of_links = HUGE_VAL;       // alone, at their efficiencies
  double of_line_rate = HUGE_VAL;
};

LeastSlowdowns least_slowdowns(const Cluster& cluster, const std::vector<NcclRun>& runs, Reach reach) {
  const NcclModel line_rate = at_line_rate(cluster.nccl);
  NcclModel links_alone = line_rate;
  for (const NcclFigure& figure : nccl_figures()) {
    if (figure.unit == NcclFigure::Unit::fraction) links_alone.*figure.member = cluster.nccl.*figure.member;
  }
  LeastSlowdowns least;
  for (const NcclRun& run : runs) {
    const PlacedRun placed = place_run(cluster, run);
    if ((placed.shape.network_bytes_per_s > 0) != (reach == Reach::network)) continue;
    PlacedRun alone = placed;
    alone.shape.route_latency_s = 0;
    if (reach == Reach::network) alone.shape.scale_up_bytes_per_s = 0;
    const double largest_bytes = std::ranges::max(run.table.rows, {}, &NcclRow::size_bytes).size_bytes;
    for (const NcclRow& row : run.table.rows) {
      if (row.size_bytes < large_message_bytes) continue;
      const auto lower = [&](double& ratio, const NcclModel& nccl, const PlacedRun& as) {
        ratio = std::min(ratio, row.seconds / predicted_seconds(nccl, as, row.size_bytes));
      };
      if (row.size_bytes == largest_bytes) lower(least.of_prediction, cluster.nccl, placed);
      lower(least.of_links, links_alone, alone);
      lower(least.of_line_rate, line_rate, alone);
    }
  }
  return least;
}

double rating_of(const Fabric& fabric, Reach reach) {
  if (reach == Reach::network) return fabric.nic_bytes_per_s;
  return fabric.node == NodeKind::pcie ? fabric.pcie_bytes_per_s : fabric.nvlink_bytes_per_s;
}

const char* rating_key(const Fabric& fabric, Reach reach) {
  if (reach == Reach::network) return "nic_bandwidth";
  return fabric.node == NodeKind::pcie ? "pcie_bandwidth" : "nvlink_bandwidth";
}

}  // namespace

Fabric with_fitted_ratings(Cluster cluster, const std::vector<NcclRun>& runs, std::vector<std::string>& notes) {
  Fabric& fabric = cluster.fabric;
  for (const Reach reach : {Reach::scale_up, Reach::network}) {
    const LeastSlowdowns least = least_slowdowns(cluster, runs, reach);
    const bool is_contradicted = least.of_line_rate < beyond_line_rate || least.of_prediction > far_below_rating;
    if (std::isinf(least.of_links) || !is_contradicted) continue;
    const double before = rating_of(fabric, reach);
    fabric = (reach == Reach::network ? with_network_scaled : with_scale_up_scaled)(fabric, 1 / least.of_links);
    for (double* rate :
         {&fabric.nvlink_bytes_per_s, &fabric.pcie_bytes_per_s, &fabric.socket_bytes_per_s, &fabric.nic_bytes_per_s}) {
      *rate = parse_number(fmt::format("{:.4g}", *rate));
    }
    notes.push_back(fmt::format("the links {} are {} than the base says: {} is now {}, not {}",
                                reach == Reach::network ? "between nodes" : "inside a node",
                                least.of_links < 1 ? "faster" : "far slower", rating_key(fabric, reach),
                                format_bandwidth(rating_of(fabric, reach)), format_bandwidth(before)));
  }
  return fabric;
}

}  // namespace ringsim
