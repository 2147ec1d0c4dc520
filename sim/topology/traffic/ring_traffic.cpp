// The links that the rings of an all-reduce, all-gather or reduce-scatter load.

#include <numeric>

#include "sim/topology/traffic/communicator.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

/// Adds the cycles, and returns the latency of their longest hop.
double add_cycles(const Wiring& wiring, const std::vector<std::vector<int>>& cycles) {
  double latency_s = 0;
  Path path;
  for (const std::vector<int>& cycle : cycles) {
    for (std::size_t i = 0; i < cycle.size(); ++i) {
      path.clear();
      wiring.network->add_route(cycle[i], cycle[(i + 1) % cycle.size()], path);
      wiring.loads.add(path, 1);
      latency_s = std::max(latency_s, wiring.table.latency_s(path));
    }
  }
  return latency_s;
}

}  // namespace

// The domain with the fewest NICs sets the number of rings. Each ring keeps to one rail wherever it can.
std::vector<Communicator::Crossing> Communicator::crossings() const {
  const auto rail_of = [&](const Crossing& crossing) { return wiring_->seats[crossing.gpu].rail; };
  std::vector<Crossing> usable;
  for (int domain = 0; domain < domain_count() && std::ssize(usable) != nics_per_domain_; ++domain)
    list_usable_ports(domain, usable);
  std::vector<int> rails(usable.size());
  std::ranges::transform(usable, rails.begin(), rail_of);

  std::vector<Crossing> chosen;
  chosen.reserve(domain_count() * rails.size());
  for (int domain = 0; domain < domain_count(); ++domain) {
    list_usable_ports(domain, usable);
    for (int ring = 0; ring < nics_per_domain_; ++ring) {
      const auto same_rail = std::ranges::find(usable.begin() + ring, usable.end(), rails[ring], rail_of);
      if (same_rail != usable.end()) std::swap(usable[ring], *same_rail);
      chosen.push_back(usable[ring]);
    }
  }
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    int& out_port = chosen[index].out_port;
    int& in_port = chosen[(index + nics_per_domain_) % chosen.size()].in_port;
    std::tie(out_port, in_port) = wiring_->joined_ports(out_port, in_port);
  }
  return chosen;
}

// The part of every ring that lies in the domain; with no crossings, the rings close there. Returns the longest hop.
double Communicator::add_ring_parts(int domain, std::span<const Crossing> crossings, int weight) const {
  const NodeLinks& nodes = wiring_->nodes;
  const std::span<const int> gpus = members(domain);
  LoadSum& loads = wiring_->loads;
  double latency_s = 0;
  Path path;
  const auto add_path = [&](int path_weight) {
    loads.add(path, path_weight);
    latency_s = std::max(latency_s, wiring_->table.latency_s(path));
    path.clear();
  };

  if (wiring_->fabric.node == NodeKind::nvswitch) {
    // On a switch the order is free: each GPU sends and receives every ring once, on NVLink unless it is by its NIC.
    const std::int64_t all_rings = std::max<std::int64_t>(1, std::ssize(crossings)) * weight;
    const auto add_both_ways = [&](int gpu, std::int64_t gpu_weight) {
      if (gpus.size() == 1) return;
      loads.add(link_along(gpu), gpu_weight);
      loads.add(link_against(gpu), gpu_weight);
    };
    for (const int gpu : gpus) add_both_ways(gpu, all_rings);
    for (const Crossing& crossing : crossings) {
      add_both_ways(crossing.gpu, -weight);
      const GpuSeat& seat = wiring_->seats[crossing.gpu];
      if (seat.is_at_port && crossing.in_port == seat.port && crossing.out_port == seat.port) continue;
      nodes.add_route_from_port(crossing.in_port, crossing.gpu, path);
      nodes.add_route_to_port(crossing.gpu, crossing.out_port, path);
      add_path(weight);
    }
    return gpus.size() == 1 ? 0 : wiring_->fabric.nvlink_latency_s;
  }

  const std::vector<std::vector<int>>& local_rings = nodes.rings(gpus);
  const int ring_weight = weight / static_cast<int>(local_rings.size());
  // Where each GPU of a mesh has a NIC, a ring leaves by its last GPU's, and so crosses one link fewer.
  const bool has_own_ports = wiring_->fabric.node == NodeKind::nvlink_mesh && crossings.size() == gpus.size();
  for (const std::vector<int>& ring : local_rings) {
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const int from = gpus[ring[i]];
      const int to = gpus[ring[(i + 1) % ring.size()]];
      int staying = crossings.empty() ? 1 : 0;
      for (const Crossing& crossing : crossings) {
        if (crossing.gpu != to) {
          ++staying;
          continue;
        }
        const Crossing& exit = has_own_ports ? *std::ranges::find(crossings, from, &Crossing::gpu) : crossing;
        nodes.add_route_to_port(from, exit.out_port, path);
        nodes.add_route_from_port(crossing.in_port, to, path);
        add_path(ring_weight);
      }
      nodes.add_route(from, to, path);
      add_path(staying * ring_weight);
    }
  }
  return latency_s;
}

LinkTraffic Communicator::rings() const {
  if (domain_count() > 1 && wiring_->layout.gpus == 1) {
    if (const auto cycles = wiring_->network->cycles(gpus_); !cycles.empty()) {
      double hops = 0;
      for (const std::vector<int>& cycle : cycles) hops += cycle.size();
      return take_traffic(rank_count() / hops, add_cycles(*wiring_, cycles));
    }
  }

  int weight = 1;  // of a ring between nodes, so that it divides among the rings of any node's mesh
  if (wiring_->fabric.node == NodeKind::nvlink_mesh) {
    for (int domain = 0; domain < domain_count(); ++domain) {
      weight = std::lcm(weight, static_cast<int>(wiring_->nodes.rings(members(domain)).size()));
    }
  }
  if (domain_count() == 1) return take_traffic(1.0 / weight, add_ring_parts(0, {}, weight));

  const std::vector<Crossing> chosen = crossings();
  const auto of_domain = [&](int domain) {
    return std::span(chosen).subspan(std::int64_t{domain} * nics_per_domain_, nics_per_domain_);
  };
  double latency_s = 0;
  double crossings_s = 0;
  Path path;
  for (int domain = 0; domain < domain_count(); ++domain) {
    latency_s = std::max(latency_s, add_ring_parts(domain, of_domain(domain), weight));
    const std::span<const Crossing> next = of_domain((domain + 1) % domain_count());
    for (int ring = 0; ring < nics_per_domain_; ++ring) {
      path.clear();
      wiring_->network->add_route(of_domain(domain)[ring].out_port, next[ring].in_port, path);
      wiring_->loads.add(path, weight);
      const double hop_s = wiring_->table.latency_s(path);
      latency_s = std::max(latency_s, hop_s);
      crossings_s += hop_s;
    }
  }
  LinkTraffic traffic = take_traffic(1.0 / weight / nics_per_domain_, latency_s);
  traffic.spread_s = latency_s - crossings_s / domain_count() / nics_per_domain_;
  return traffic;
}

}  // namespace ringsim
