#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/topology/node/node_links.hpp"

namespace ringsim {

/// A port with the number of ranks that it stands for.
struct Terminal {
  int port = 0;
  int ranks = 1;
};

/// What a network is built from, and into. All of it outlives the network.
struct NetworkSite {
  const Fabric& fabric;
  const NodeLayout& layout;
  const NodePlacement& placement;
  const NodeLinks& nodes;
  LinkTable& table;

  double port_bytes_per_s() const { return fabric.nic_bytes_per_s * layout.nics_per_port; }
};

/// The links between the ports of the job's nodes.
class Network {
 public:
  explicit Network(const NetworkSite& site) : site_(site) {}
  virtual ~Network() = default;

  /// The port's own cable, or -1 where links attach straight to the node.
  int nic_cable(int port) const { return nic_cables_.empty() ? -1 : nic_cables_[port]; }
  bool is_alive(int port) const { return nic_cables_.empty() || !site_.table.is_dead(nic_cables_[port]); }

  /// Returns false if the job does not touch that leaf. Throws KeyError if there is no such uplink.
  virtual bool apply(const UplinkFault& fault);
  /// After the last fault. Throws KeyError if the job is cut apart.
  virtual void prepare_detours() = 0;

  virtual void add_route(int from_port, int to_port, Path& path) const = 0;
  /// Adds `weight` along the route from each rank of `from` to each rank of `to`.
  virtual void add_all_pairs(std::span<const Terminal> from, std::span<const Terminal> to, int weight,
                             LoadSum& loads) const;
  /// Where the network offers a collective several ways round these nodes: cycles of nodes, each an equal share of one
  /// node's traffic. Otherwise none.
  virtual std::vector<std::vector<int>> cycles(std::span<const int> /*nodes*/) const { return {}; }

 protected:
  void add_nic(int port, int switch_vertex);
  /// The same for the same ports and seed.
  std::uint64_t flow_hash(int from_port, int to_port, int salt) const;

  NetworkSite site_;

 private:
  std::vector<int> nic_cables_;
};

std::unique_ptr<Network> make_tree_network(const NetworkSite& site);
std::unique_ptr<Network> make_torus_network(const NetworkSite& site);
std::unique_ptr<Network> make_dragonfly_network(const NetworkSite& site);
std::unique_ptr<Network> make_graph_network(const NetworkSite& site);

}  // namespace ringsim
