#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/topology/topology.hpp"

namespace ringsim {

/// The links that an operation loads.
struct LinkTraffic {
  std::vector<LinkLoad> loads;  // each link once
  double share = 1;             // bytes over a link of weight 1, for each byte that one rank sends
  double latency_s = 0;         // of the longest route
  double spread_s = 0;          // of a ring: how far its hops between domains are below that, on average
};

/// Some GPUs of a topology that talk to each other, and the ways their traffic takes. The topology must outlive it.
class Communicator {
 public:
  /// `pxn`: a send may cross to the receiver's rail over NVLink before it leaves the node.
  Communicator(const Topology& topology, std::span<const int> gpus, bool pxn);
  /// Becomes that of other GPUs, in the memory that it has.
  void assign(std::span<const int> gpus);

  int rank_count() const { return static_cast<int>(gpus_.size()); }
  /// The nodes, or NVLink domains, that it spans.
  int domain_count() const { return static_cast<int>(domain_starts_.size()) - 1; }
  /// The NICs that the domain with the fewest can use: those nearest to its ranks. 0 within one domain.
  int nics_per_domain() const { return nics_per_domain_; }
  /// The narrowest NVLink path between two ranks of a domain; 0 if some pair has none, infinite if there is no pair.
  double narrowest_nvlink_bytes_per_s() const;

  /// Replaces `loads` with those of the route, and returns its latency.
  double send(int from_gpu, int to_gpu, std::vector<LinkLoad>& loads) const;
  /// Each GPU sends to the next in `order`.
  LinkTraffic shift(std::span<const int> order) const;
  /// Rings through all the ranks, one for each NIC or each way round a mesh, which share the bytes evenly.
  LinkTraffic rings() const;
  LinkTraffic all_to_all() const;
  /// What a rank has for a domain of n ranks goes to one of them, as `messages_to(n)` messages, and that one hands each
  /// its own. `is_reversed`: the same ways back.
  LinkTraffic relayed_all_to_all(const std::function<double(int)>& messages_to, bool is_reversed) const;

 private:
  /// Where a ring enters and leaves a domain.
  struct Crossing {
    int gpu = 0;
    int in_port = 0;
    int out_port = 0;
  };

  std::span<const int> members(int domain) const;
  /// Replaces `usable` with one for each port that the domain's ranks use.
  void list_usable_ports(int domain, std::vector<Crossing>& usable) const;
  int sending_port(int gpu, int receiver_rail) const;
  void add_route(int from_gpu, int to_gpu, Path& path) const;
  /// Domain by domain, one for each ring.
  std::vector<Crossing> crossings() const;
  double add_ring_parts(int domain, std::span<const Crossing> crossings, int weight) const;
  void add_local_pairs(int domain) const;
  /// Both add `weight` from each GPU of `from` to each of `to` in another domain, and return the longest latency. The
  /// first takes them route by route; the second counts where it can. The GPUs are in the communicator's order.
  double add_remote_routes(std::span<const int> from, std::span<const int> to, int weight) const;
  double add_remote_pairs(std::span<const int> from, std::span<const int> to, int weight) const;
  void add_relayed_pairs(int domain, std::span<const std::int64_t> weights, bool is_reversed) const;
  void add_pairs_to_rail(int rail, std::span<const int> rails) const;
  LinkTraffic take_traffic(double share, double latency_s) const;

  const Wiring* wiring_;
  bool pxn_;
  std::vector<int> gpus_;  // domain by domain, rising within each
  std::vector<int> domain_starts_;
  int nics_per_domain_ = 0;
  mutable Path path_;  // scratch
};

}  // namespace ringsim
