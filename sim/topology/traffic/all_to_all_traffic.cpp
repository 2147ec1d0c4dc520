// The links that an all-to-all loads. On switches they follow from counting the ranks on either side of each link.

#include <cmath>
#include <numeric>

#include "sim/topology/traffic/communicator.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

void count_terminal(std::vector<Terminal>& terminals, int port) {
  if (terminals.empty() || terminals.back().port != port) terminals.push_back({port, 0});
  ++terminals.back().ranks;
}

}  // namespace

void Communicator::add_local_pairs(int domain) const {
  const std::span<const int> gpus = members(domain);
  const std::int64_t peers = std::ssize(gpus) - 1;
  if (peers == 0) return;
  Path path;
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

Traffic Communicator::relayed_all_to_all(const std::function<double(int)>& messages_to, bool is_reversed) const {
  constexpr std::int64_t message_weight = 4096;
  double latency_s = 0;
  Path path;
  std::vector<std::int64_t> relayed;
  for (int domain = 0; domain < domain_count(); ++domain) {
    const std::span<const int> gpus = members(domain);
    const int size = static_cast<int>(gpus.size());
    const std::int64_t weight = std::llround(message_weight * messages_to(size));
    relayed.assign(size, message_weight);
    for (int rank = 0, place = 0; rank < rank_count(); ++rank, place = place + 1 < size ? place + 1 : 0) {
      if (rank >= domain_starts_[domain] && rank < domain_starts_[domain + 1]) continue;
      // Where the domains are alike, the relay has the sender's place in its own, and so its rail.
      const int relay = gpus[place];
      relayed[place] += message_weight;
      path.clear();
      add_route(is_reversed ? relay : gpus_[rank], is_reversed ? gpus_[rank] : relay, path);
      wiring_->loads.add(path, weight);
      latency_s = std::max(latency_s, wiring_->table.latency_s(path));
    }
    add_relayed_pairs(domain, relayed, is_reversed);
  }
  path.clear();
  add_route(members(0).front(), members(0).back(), path);
  return take_traffic(1.0 / message_weight / (rank_count() - 1), latency_s + wiring_->table.latency_s(path));
}

Traffic Communicator::all_to_all() const {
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
