// The links that an all-to-all loads. On switches they follow from counting the ranks on either side of each link.

#include <cmath>
#include <map>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/traffic/communicator.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

void count_terminal(std::vector<Terminal>& terminals, int port) {
  if (terminals.empty() || terminals.back().port != port) terminals.push_back({port, 0});
  ++terminals.back().ranks;
}

std::vector<Terminal> terminals_of(const Wiring& wiring, std::span<const int> gpus) {
  std::vector<Terminal> terminals;
  terminals.reserve(gpus.size());
  for (const int gpu : gpus) count_terminal(terminals, wiring.seats[gpu].port);
  return terminals;
}

/// On a fat tree, a route's latency follows from each end's leaf and its way to its port. Keeps GPUs of two domains for
/// each such end, so that any pair of ends in different domains is still there.
std::vector<int> distinct_in_latency(const Wiring& wiring, std::span<const int> gpus) {
  std::map<std::pair<int, double>, std::vector<int>> domains_by_end;
  std::vector<int> kept;
  Path path;
  for (const int gpu : gpus) {
    const GpuSeat& seat = wiring.seats[gpu];
    path.clear();
    wiring.nodes.add_route_to_port(gpu, seat.port, path);
    const int leaf = wiring.table.cables[wiring.network->nic_cable(seat.port)].to;
    std::vector<int>& domains = domains_by_end[{leaf, wiring.table.latency_s(path)}];
    if (domains.size() == 2 || std::ranges::count(domains, seat.domain) > 0) continue;
    domains.push_back(seat.domain);
    kept.push_back(gpu);
  }
  return kept;
}

}  // namespace

void Communicator::add_local_pairs(int domain) const {
  const std::span<const int> gpus = members(domain);
  const std::int64_t peers = std::ssize(gpus) - 1;
  if (peers == 0) return;
  Path path;
  if (is_one_link(wiring_->fabric)) {
    wiring_->nodes.add_route(gpus.front(), gpus.back(), path);
    wiring_->loads.add(path, peers * (peers + 1));
    return;
  }
  for (const int from : gpus) {
    if (wiring_->fabric.node == NodeKind::nvswitch) {
      wiring_->loads.add(link_along(from), peers);
      wiring_->loads.add(link_against(from), peers);
      continue;
    }
    path.clear();
    for (const int to : gpus) wiring_->nodes.add_route(from, to, path);
    wiring_->loads.add(path, 1);
  }
}

// All that the ranks on one rail receive from other domains: the routes from every rank, less those within a domain.
// `rails` has each rank's rail.
void Communicator::add_pairs_to_rail(int rail, std::span<const int> rails) const {
  const NodeLinks& nodes = wiring_->nodes;
  const Network& network = *wiring_->network;
  const int ports = wiring_->layout.ports;
  LoadSum& loads = wiring_->loads;
  const std::int64_t receiver_count = std::ranges::count(rails, rail);
  if (receiver_count == 0) return;

  std::vector<Terminal> senders;
  std::vector<Terminal> receivers;
  std::vector<Terminal> local_senders;
  std::vector<Terminal> local_receivers;
  std::vector<std::int64_t> senders_in_domain(domain_count());
  Path path;
  for (int domain = 0; domain < domain_count(); ++domain) {
    local_senders.clear();
    local_receivers.clear();
    std::int64_t remote_receivers = receiver_count;
    for (int rank = domain_starts_[domain]; rank < domain_starts_[domain + 1]; ++rank) {
      if (rails[rank] != rail) continue;
      count_terminal(local_receivers, wiring_->seats[gpus_[rank]].port);
      --remote_receivers;
    }
    for (const int gpu : members(domain)) {
      const int port = sending_port(gpu, rail);
      path.clear();
      if (port % ports == rail || wiring_->fabric.network != NetworkKind::rail_only) {
        count_terminal(local_senders, port);
        ++senders_in_domain[domain];
        nodes.add_route_to_port(gpu, port, path);
        loads.add(path, remote_receivers);
        continue;
      }
      // This node's NIC on the rail is dead, so each pair finds a rail of its own.
      for (int rank = 0; rank < rank_count(); ++rank) {
        const bool is_remote = nodes.domain_of(gpus_[rank]) != nodes.domain_of(gpu);
        if (rails[rank] == rail && is_remote) add_route(gpu, gpus_[rank], path);
      }
      loads.add(path, 1);
    }
    if (!local_receivers.empty()) network.add_all_pairs(local_senders, local_receivers, -1, loads);
    senders.insert(senders.end(), local_senders.begin(), local_senders.end());
    receivers.insert(receivers.end(), local_receivers.begin(), local_receivers.end());
  }
  network.add_all_pairs(senders, receivers, 1, loads);

  std::int64_t sender_count = 0;
  for (const std::int64_t count : senders_in_domain) sender_count += count;
  for (int domain = 0; domain < domain_count(); ++domain) {
    for (int rank = domain_starts_[domain]; rank < domain_starts_[domain + 1]; ++rank) {
      if (rails[rank] != rail) continue;
      path.clear();
      nodes.add_route_from_port(wiring_->seats[gpus_[rank]].port, gpus_[rank], path);
      loads.add(path, sender_count - senders_in_domain[domain]);
    }
  }
}

// The pairs inside a domain, where each rank sends `weights` of its own to every other.
void Communicator::add_relayed_pairs(int domain, std::span<const std::int64_t> weights, bool is_reversed) const {
  const std::span<const int> gpus = members(domain);
  const std::int64_t peers = std::ssize(gpus) - 1;
  if (peers == 0) return;
  const std::int64_t total = std::reduce(weights.begin(), weights.end());
  Path path;
  if (is_one_link(wiring_->fabric)) {
    wiring_->nodes.add_route(gpus.front(), gpus.back(), path);
    wiring_->loads.add(path, total * peers);
    return;
  }
  for (int relay = 0; relay <= peers; ++relay) {
    const int gpu = gpus[relay];
    if (wiring_->fabric.node == NodeKind::nvswitch) {
      wiring_->loads.add(is_reversed ? link_against(gpu) : link_along(gpu), weights[relay] * peers);
      wiring_->loads.add(is_reversed ? link_along(gpu) : link_against(gpu), total - weights[relay]);
      continue;
    }
    path.clear();
    for (const int peer : gpus) wiring_->nodes.add_route(is_reversed ? peer : gpu, is_reversed ? gpu : peer, path);
    wiring_->loads.add(path, weights[relay]);
  }
}

double Communicator::add_remote_routes(std::span<const int> from, std::span<const int> to, int weight) const {
  double latency_s = 0;
  for (const int sender : from) {
    for (const int receiver : to) {
      if (wiring_->seats[sender].domain == wiring_->seats[receiver].domain) continue;
      path_.clear();
      add_route(sender, receiver, path_);
      if (weight != 0) wiring_->loads.add(path_, weight);
      latency_s = std::max(latency_s, wiring_->table.latency_s(path_));
    }
  }
  return latency_s;
}

double Communicator::add_remote_pairs(std::span<const int> from, std::span<const int> to, int weight) const {
  constexpr std::size_t few_pairs = 64;
  if (pxn_ || wiring_->fabric.network != NetworkKind::fat_tree || from.size() * to.size() <= few_pairs)
    return add_remote_routes(from, to, weight);
  const auto domain_of = [&](int gpu) { return wiring_->seats[gpu].domain; };
  const auto in_domain = [&](std::span<const int> gpus, int gpu) {
    return std::span(std::ranges::equal_range(gpus, domain_of(gpu), {}, domain_of));
  };
  const auto add_all_pairs = [&](std::span<const int> senders, std::span<const int> receivers, int each) {
    wiring_->network->add_all_pairs(terminals_of(*wiring_, senders), terminals_of(*wiring_, receivers), each,
                                    wiring_->loads);
  };
  add_all_pairs(from, to, weight);
  for (const int sender : from) {
    const std::span<const int> neighbours = in_domain(to, sender);
    if (!neighbours.empty()) add_all_pairs({&sender, 1}, neighbours, -weight);
    path_.clear();
    wiring_->nodes.add_route_to_port(sender, wiring_->seats[sender].port, path_);
    wiring_->loads.add(path_, weight * (std::ssize(to) - std::ssize(neighbours)));
  }
  for (const int receiver : to) {
    path_.clear();
    wiring_->nodes.add_route_from_port(wiring_->seats[receiver].port, receiver, path_);
    wiring_->loads.add(path_, weight * (std::ssize(from) - std::ssize(in_domain(from, receiver))));
  }
  return add_remote_routes(distinct_in_latency(*wiring_, from), distinct_in_latency(*wiring_, to), 0);
}

LinkTraffic Communicator::relayed_all_to_all(const std::function<double(int)>& messages_to, bool is_reversed) const {
  constexpr std::int64_t message_weight = 4096;
  std::map<int, std::vector<int>> domains_by_size;
  for (int domain = 0; domain < domain_count(); ++domain) domains_by_size[members(domain).size()].push_back(domain);
  double latency_s = 0;
  std::vector<int> senders;
  std::vector<int> relays;
  std::vector<std::int64_t> relayed;
  for (const auto& [size, domains] : domains_by_size) {
    const int weight = std::lround(message_weight * messages_to(size));
    // Rank r's relay is at place r % size. Where the domains are alike, that is its own place, and so its rail.
    for (int place = 0; place < size; ++place) {
      senders.clear();
      relays.clear();
      for (int rank = place; rank < rank_count(); rank += size) senders.push_back(gpus_[rank]);
      for (const int domain : domains) relays.push_back(members(domain)[place]);
      latency_s =
          std::max(latency_s, add_remote_pairs(is_reversed ? relays : senders, is_reversed ? senders : relays, weight));
    }
    // One of the ranks with its place is in the relay's own domain, and the relay's own messages make up for that one.
    relayed.resize(size);
    for (int place = 0; place < size; ++place) relayed[place] = message_weight * ceil_div(rank_count() - place, size);
    for (const int domain : domains) add_relayed_pairs(domain, relayed, is_reversed);
  }
  Path path;
  add_route(members(0).front(), members(0).back(), path);
  return take_traffic(1.0 / message_weight / (rank_count() - 1), latency_s + wiring_->table.latency_s(path));
}

LinkTraffic Communicator::all_to_all() const {
  for (int domain = 0; domain < domain_count(); ++domain) add_local_pairs(domain);
  if (domain_count() > 1) {
    std::vector<int> rails;
    rails.reserve(gpus_.size());
    for (const int gpu : gpus_) rails.push_back(wiring_->seats[gpu].rail);
    for (int rail = 0; rail < wiring_->layout.ports; ++rail) add_pairs_to_rail(rail, rails);
  }
  double latency_s = 0;
  Path path;
  for (const int gpu : gpus_) {
    path.clear();
    add_route(gpus_.front(), gpu, path);
    latency_s = std::max(latency_s, wiring_->table.latency_s(path));
  }
  return take_traffic(1.0 / std::max(1, rank_count() - 1), latency_s);
}

}  // namespace ringsim
