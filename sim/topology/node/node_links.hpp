#pragma once

#include <map>
#include <span>
#include <vector>

#include "sim/topology/links.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/topology/node/node_layout.hpp"

namespace ringsim {

/// The links inside the job's nodes and NVLink domains. Vertex g is GPU g; a partly used node has all its GPUs.
/// Port p of node n is port n x layout.ports + p. The add_ functions append to a path.
class NodeLinks {
 public:
  NodeLinks(const Fabric& fabric, const NodeLayout& layout, const NodePlacement& placement, LinkTable& table);

  /// GPUs of one domain reach each other without the network.
  int domain_of(int gpu) const { return domains_[gpu / layout_.gpus]; }
  int domain_count() const { return domain_count_; }
  int port_vertex(int port) const { return first_port_vertex_ + port; }

  /// Between two GPUs of one domain.
  void add_route(int from, int to, Path& path) const;
  /// From a GPU to a port of its node.
  void add_route_to_port(int gpu, int port, Path& path) const;
  void add_route_from_port(int port, int gpu, Path& path) const;

  /// The rings that a collective lays through these GPUs of one node, each a list of indexes into `gpus`.
  const std::vector<std::vector<int>>& rings(std::span<const int> gpus) const;

  /// Throws KeyError if a dead link leaves one of the first `gpus` GPUs with no way to its neighbours.
  void check_connected(int gpus) const;

 private:
  /// A GPU or a port in the PCIe tree; the cables are numbered from the node's first.
  struct PcieEnd {
    int cable = 0;
    int switch_cable = -1;
    int socket = 0;
  };

  void add_switches(const Fabric& fabric, const NodePlacement& placement, LinkTable& table);
  void add_pcie_tree(const Fabric& fabric, const NodePlacement& placement, int node, LinkTable& table);
  void add_mesh(const Fabric& fabric, int node, LinkTable& table);
  void add_pcie_route(int node, const PcieEnd& from, const PcieEnd& to, Path& path) const;
  bool add_mesh_route(int from, int to, Path& path) const;
  LinkId mesh_link(int from, int to) const;
  double mesh_bytes_per_s(int from, int to) const;

  NodeKind kind_;
  const NodeLayout& layout_;
  const LinkTable& table_;
  std::vector<int> domains_;
  int domain_count_ = 0;
  int first_port_vertex_ = 0;
  int cables_per_node_ = 0;
  std::vector<PcieEnd> gpu_ends_;
  std::vector<PcieEnd> port_ends_;
  std::vector<std::vector<int>> socket_cables_;  // [low][high]
  std::vector<std::vector<int>> mesh_cables_;    // [low][high]
  mutable std::map<MeshLinks, std::vector<std::vector<int>>> mesh_rings_;
  mutable std::vector<std::vector<int>> plain_ring_;
};

}  // namespace ringsim
