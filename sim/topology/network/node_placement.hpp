#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/topology/fabric.hpp"
#include "sim/topology/links.hpp"

namespace ringsim {

/// Which of the cluster's nodes the job has. Elsewhere in this folder, a "node" counts the job's nodes from 0.
class NodePlacement {
 public:
  /// Throws KeyError if the cluster or the list has too few nodes.
  NodePlacement(const Fabric& fabric, int gpus);

  int node_count() const { return static_cast<int>(cluster_nodes_.size()); }
  int cluster_node(int node) const { return cluster_nodes_[node]; }
  /// The number in the cluster of the node's NVLink domain.
  int cluster_domain(int node) const;
  /// The cluster's size where it has one, or else just enough to hold the job's nodes.
  int cluster_size() const { return cluster_size_; }
  /// Whether segments made the job pass over a whole domain, or over a node that a fault names.
  bool passes_over() const { return passes_over_; }
  /// The node's name, or that of one of its parts.
  Vertex vertex(int node, const char* part = nullptr, int part_number = -1) const;
  std::string name(int node) const;
  /// The job's node with this host name or number in the cluster, if the job has it. Throws KeyError under `key` if
  /// the cluster has none.
  std::optional<int> find(const std::string& name, const std::string& key) const;

 private:
  void take_segments(const Fabric& fabric, int gpus);
  std::set<int> faulty_nodes(const Fabric& fabric) const;
  std::optional<int> number_of(const std::string& name) const;
  int cluster_node_named(const std::string& name, const std::string& key) const;

  std::vector<std::string> hosts_;
  std::unordered_map<std::string, int> host_numbers_;
  int nodes_per_domain_;
  std::vector<int> domain_ends_;  // where domains differ: the cluster's first node after each
  int size_limit_ = 0;
  int cluster_size_ = 0;
  std::vector<int> cluster_nodes_;
  bool passes_over_ = false;
};

/// Groups of `span` consecutive GPUs tile a job. Returns the longest equal runs that they fall into, none of which
/// leaves its NVLink domain: `span` itself if no group does.
int gpus_sharing_a_domain(const Fabric& fabric, int gpus, int span);

/// Whether the job has GPUs in several NVLink domains.
bool spans_domains(const Fabric& fabric, int gpus);

}  // namespace ringsim
