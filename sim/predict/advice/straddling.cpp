#include "sim/predict/advice/straddling.hpp"

#include <fmt/core.h>

#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/topology/network/segments.hpp"
#include "sim/workload/layout/placement.hpp"

namespace ringsim {
namespace {

/// The run of GPU numbers over which a ring lies.
int ring_span(const Layout& layout, int data) {
  if (layout.ring == 1) return 1;
  const Placement placement(layout, data);
  int span = 1;
  for (const Axis axis : layout.order) {
    span *= placement.size(axis);
    if (axis == Axis::ring) break;
  }
  return span;
}

}  // namespace

std::optional<std::string> straddling_note(const Job& job, const Partition& partition) {
  const Fabric& fabric = job.cluster.fabric;
  if (fabric.nodes_per_nvlink_domain == 1 || !fabric.placement.empty()) return std::nullopt;
  const auto nodes = static_cast<int>(ceil_div(job.gpus, fabric.gpus_per_node));
  for (const auto& [groups, span] : {std::pair{"expert groups", job.layout.expert * job.layout.expert_tensor},
                                     {"rings", ring_span(job.layout, partition.data)}}) {
    const int segment = span / std::gcd(span, fabric.gpus_per_node);
    if (segment > fabric.nodes_per_nvlink_domain || gpus_sharing_a_domain(fabric, job.gpus, span) == span) continue;
    if (nodes % segment != 0) continue;
    return fmt::format("Some {} straddle two racks (NVLink domains). cluster.nodes_per_segment={} {}.", groups, segment,
                       holds_segments(fabric, job.gpus, segment)
                           ? "keeps each in one"
                           : "would keep each in one, but the cluster has too few nodes for that");
  }
  return std::nullopt;
}

}  // namespace ringsim
