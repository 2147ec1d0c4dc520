#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sim/core/names.hpp"

namespace ringsim {

/// What joins the GPUs of a node.
enum class NodeKind {
  nvswitch,     // every GPU has its whole NVLink bandwidth to any other
  nvlink_mesh,  // direct NVLinks, and a PCIe tree for the pairs that have none
  pcie,
  shared_link,  // processes that take turns on one link
  one_gpu,      // ranks that take turns on one GPU and copy within its memory
};
template <>
inline constexpr auto enum_names<NodeKind> = std::array{"nvswitch", "nvlink_mesh", "pcie", "shared_link", "one_gpu"};

/// What joins the nodes.
enum class NetworkKind { fat_tree, rail_only, torus, dragonfly, graph, none };
template <>
inline constexpr auto enum_names<NetworkKind> =
    std::array{"fat_tree", "rail_only", "torus", "dragonfly", "graph", "none"};

/// How traffic takes equally short paths: spread evenly, or each pair of NICs on the path that it hashes to.
enum class PathChoice { balanced, ecmp };
template <>
inline constexpr auto enum_names<PathChoice> = std::array{"balanced", "ecmp"};

/// The NVLinks between two GPUs of a node, numbered as nvidia-smi does.
struct NvlinkBond {
  int first = 0;
  int second = 0;
  int links = 1;
};

/// Where a GPU or a NIC hangs in its node's PCIe tree.
struct PciePlace {
  int socket = 0;
  int pcie_switch = -1;  // numbered over the whole node; -1: on the socket itself

  bool operator==(const PciePlace&) const = default;
};

/// A switch as Slurm's topology.conf has it: a leaf has hosts, any other is the parent of switches.
struct NamedSwitch {
  std::string name;
  std::string parent;  // empty: a root
  std::vector<std::string> hosts;
};

/// A two-way link of a free-form graph. An end that is not a host is a switch.
struct GraphLink {
  std::string from;
  std::string to;
  double bytes_per_s = 0;
  double latency_s = 0;
};

/// Data centres that each have the cluster's network, and one link that all their traffic with the others shares.
struct Sites {
  int count = 1;
  double bytes_per_s = 0;
  double latency_s = 0;  // from one site to another, one way
};

// In a fault, a bandwidth of 0 means dead.

struct GpuFault {
  int gpu = 0;  // of the job
  double slowdown = 1;
};

struct NicFault {
  std::string node;  // its number in the cluster, or its host name
  int nic = 0;
  double bytes_per_s = 0;
};

/// One of the cables from a leaf switch to the spines.
struct UplinkFault {
  int leaf = 0;
  int rail = 0;
  int uplink = 0;
  double bytes_per_s = 0;
};

/// All that joins two vertices, named as in Topology::link_name.
struct LinkFault {
  std::string from;
  std::string to;
  double bytes_per_s = 0;
};

using Fault = std::variant<GpuFault, NicFault, UplinkFault, LinkFault>;

/// What a cluster's nodes and network are made of. Bandwidths are for one direction.
struct Fabric {
  NodeKind node = NodeKind::nvswitch;
  int gpus_per_node = 8;
  double nvlink_bytes_per_s = 0;         // a GPU, over all its links; for shared_link and one_gpu, the one link
  double nvlink_latency_s = 0;           // GPU to GPU
  int nodes_per_nvlink_domain = 1;       // nvswitch only; where domains differ, the largest
  std::vector<int> nvlink_domain_nodes;  // of each domain of the cluster in turn; empty: all are alike
  std::vector<NvlinkBond> nvlinks;       // nvlink_mesh; empty: every pair alike

  double pcie_bytes_per_s = 0;    // a link of the PCIe tree, which only nvlink_mesh and pcie nodes load
  double pcie_latency_s = 0;      // a link
  double socket_bytes_per_s = 0;  // between two sockets
  int sockets = 2;
  int gpus_per_pcie_switch = 1;       // 1: no switches
  std::vector<PciePlace> gpu_places;  // empty: spread evenly by the two numbers above
  std::vector<PciePlace> nic_places;  // empty: spread evenly beside the GPUs

  double host_memory_bytes = 0;  // a node
  double host_bytes_per_s = 0;   // PCIe between one GPU and host memory while all of the node's GPUs copy

  NetworkKind network = NetworkKind::fat_tree;
  int nodes = 0;  // 0: as many as the job needs
  int nics_per_node = 8;
  double nic_bytes_per_s = 0;   // on a torus, each link
  double nic_latency_s = 0;     // GPU to GPU through one switch; on a torus, each link
  double switch_latency_s = 0;  // each link between switches

  bool rail_optimized = true;         // each of a node's NICs goes to a leaf switch of its own rail
  int nodes_per_leaf = 32;            // also a dragonfly's router
  int leaves_per_pod = 0;             // counted along one rail; 0: two levels. Also a dragonfly's group
  double oversubscription = 1;        // at a leaf
  double core_oversubscription = 1;   // at each level above
  std::vector<NamedSwitch> switches;  // in place of nodes_per_leaf and leaves_per_pod; hosts are numbered as listed

  Sites sites;

  int torus_dimensions = 3;
  std::vector<int> torus_shape;  // empty: the most even shape that the job fills
  int torus_wraps_from = 3;      // an axis shorter than this has no link between its ends

  std::vector<std::string> hosts;  // of a graph
  std::vector<GraphLink> links;

  PathChoice routing = PathChoice::balanced;
  std::int64_t ecmp_seed = 1;
  std::vector<std::string> placement;    // the job's nodes in order, by number or host name; empty: in segments
  std::optional<int> nodes_per_segment;  // as Slurm's --segment; none: chosen for the job
  double background_load = 0;            // the fraction of each link above the NICs that other jobs take
  std::vector<Fault> faults;
};

/// Throws KeyError, with a key under "cluster.", if the fabric contradicts itself.
void check_fabric(const Fabric& fabric);

/// The hosts in the order of their numbers; empty where the fabric names none.
std::vector<std::string> host_names(const Fabric& fabric);

/// Gives the cluster these NVLink domains, in the order of its nodes. One size stands for any number of domains.
void set_nvlink_domains(Fabric& fabric, std::vector<int> nodes);

/// The cluster's size; 0 where it grows with the job.
int stated_nodes(const Fabric& fabric);

/// As many of those, from the first on, as one job can span: fewer where no switch joins all the named ones.
int joined_nodes(const Fabric& fabric);

/// With every link inside a node or an NVLink domain `factor` times as fast. Faulty links stay as they are.
Fabric with_scale_up_scaled(Fabric fabric, double factor);

/// With every NIC, and all above them within a site, `factor` times as fast. Faulty links stay as they are.
Fabric with_network_scaled(Fabric fabric, double factor);

}  // namespace ringsim
