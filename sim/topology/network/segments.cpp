#include "sim/topology/network/segments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

int job_nodes(const Fabric& fabric, int gpus) { return static_cast<int>(ceil_div(gpus, fabric.gpus_per_node)); }

/// Gives each domain in turn the segments that it has room for, up to the cluster's node `end` (0: no end). The last
/// segment may be short. Returns the nodes that found no room.
int deal_segments(const Fabric& fabric, int nodes, int segment, int end, const auto& on_share) {
  const std::vector<int>& sizes = fabric.nvlink_domain_nodes;
  for (int domain = 0, first = 0; nodes > 0 && (end == 0 || first < end); ++domain) {
    const int whole = sizes.empty() ? fabric.nodes_per_nvlink_domain : sizes[domain];
    const int size = end == 0 ? whole : std::min(whole, end - first);
    const int taken = nodes <= size ? nodes : size - size % segment;
    on_share(DomainShare{first, size, taken});
    nodes -= taken;
    first += size;
  }
  return nodes;
}

}  // namespace

bool holds_segments(const Fabric& fabric, int gpus, int segment) {
  const int end = joined_nodes(fabric);
  return end == 0 || deal_segments(fabric, job_nodes(fabric, gpus), segment, end, [](const DomainShare&) {}) == 0;
}

int segment_nodes(const Fabric& fabric, int gpus) {
  const int domain = fabric.nodes_per_nvlink_domain;
  if (domain == 1 || !fabric.placement.empty()) return 1;
  if (fabric.nodes_per_segment) return *fabric.nodes_per_segment;
  const int nodes = job_nodes(fabric, gpus);
  for (int segment = std::min(nodes, domain); segment == nodes || 2 * segment > domain; --segment) {
    if (nodes % segment == 0 && holds_segments(fabric, gpus, segment)) return segment;
  }
  return 1;
}

std::vector<DomainShare> domain_shares(const Fabric& fabric, int gpus) {
  std::vector<DomainShare> shares;
  deal_segments(fabric, job_nodes(fabric, gpus), segment_nodes(fabric, gpus), stated_nodes(fabric),
                [&](const DomainShare& share) { shares.push_back(share); });
  return shares;
}

std::optional<std::string> segment_note(const Fabric& fabric, int gpus) {
  const int segment = segment_nodes(fabric, gpus);
  if (segment == 1) return std::nullopt;
  std::vector<DomainShare> shares = domain_shares(fabric, gpus);
  const int nodes = job_nodes(fabric, gpus);
  if (shares.back().first_node + shares.back().taken == nodes) return std::nullopt;
  const auto passed_over = std::erase_if(shares, [](const DomainShare& share) { return share.taken == 0; });
  const auto [least, most] = std::ranges::minmax(shares, {}, &DomainShare::taken);
  std::int64_t free_gpus = -gpus;
  for (const DomainShare& share : shares) free_gpus += std::int64_t{share.nodes} * fabric.gpus_per_node;

  std::string text = "The job takes the first rack (NVLink domain) that holds it";
  if (shares.size() > 1) {
    text = fmt::format("In segments of {} nodes, the job takes {} racks (NVLink domains) and {}{} GPUs of each",
                       segment, format_count(std::ssize(shares)), least.taken < most.taken ? "up to " : "",
                       most.taken * fabric.gpus_per_node);
    if (free_gpus > 0) text += fmt::format(", which leaves {} of their GPUs free", format_count(free_gpus));
  }
  if (passed_over > 0) text += fmt::format(", and passes over {} with too few nodes", passed_over);
  return text + ". cluster.nodes_per_segment=1 fills the racks in turn.";
}

}  // namespace ringsim
