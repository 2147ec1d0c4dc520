#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "sim/core/units.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

class FaultApplier {
 public:
  explicit FaultApplier(Wiring& wiring) : wiring_(wiring), table_(wiring.table) {}

  void operator()(const GpuFault& fault) {
    const std::string name = fmt::format("GPU {}", fault.gpu);
    check_once(name);
    if (fault.gpu >= wiring_.gpus) {
      fail(fmt::format("{} is outside the job, whose GPUs are 0 to {}", name, wiring_.gpus - 1));
    }
    wiring_.gpu_slowdowns[fault.gpu] = fault.slowdown;
  }

  void operator()(const NicFault& fault) {
    const NodeLayout& layout = wiring_.layout;
    if (!wiring_.network || wiring_.network->nic_cable(0) < 0) {
      fail("this network has no NICs; name the two ends of a link, as in {link: [node0, node1], dead: true}");
    }
    if (fault.nic >= wiring_.fabric.nics_per_node) {
      fail(fmt::format("a node has no NIC {}; they are 0 to {}", fault.nic, wiring_.fabric.nics_per_node - 1));
    }
    const std::optional<int> node = wiring_.placement.find(fault.node, key);
    if (!node) return outside_job("node " + fault.node);
    const std::string name = fmt::format("NIC {} of {}", fault.nic, wiring_.placement.name(*node));
    check_once(name);
    check_slower(name, fault.bytes_per_s, wiring_.fabric.nic_bytes_per_s);

    // NCCL gives each live NIC of a GPU the same share, so the slowest sets the pace.
    const int port = *node * layout.ports + fault.nic / layout.nics_per_port;
    PortHealth& health =
        ports_.try_emplace(port, PortHealth{layout.nics_per_port, wiring_.fabric.nic_bytes_per_s}).first->second;
    if (fault.bytes_per_s == 0) {
      --health.live_nics;
    } else {
      health.slowest_bytes_per_s = std::min(health.slowest_bytes_per_s, fault.bytes_per_s);
    }
    table_.cables[wiring_.network->nic_cable(port)].bytes_per_s = health.live_nics * health.slowest_bytes_per_s;
  }

  void operator()(const UplinkFault& fault) {
    const std::string name = fmt::format("uplink {} of leaf {}, rail {}", fault.uplink, fault.leaf, fault.rail);
    check_once(name);
    if (!wiring_.network) fail("this cluster has no network");
    check_slower(name, fault.bytes_per_s, wiring_.fabric.nic_bytes_per_s * wiring_.layout.nics_per_port);
    if (!wiring_.network->apply(fault)) outside_job(fmt::format("leaf {}", fault.leaf));
  }

  void operator()(const LinkFault& fault) {
    const auto [first, second] = std::minmax(fault.from, fault.to);
    const std::string name = fmt::format("the link between {} and {}", first, second);
    check_once(name);
    const int from = vertex_named(fault.from);
    const int to = vertex_named(fault.to);
    std::vector<Cable*> between;
    double rated_bytes_per_s = 0;
    int neighbour = -1;
    for (Cable& cable : table_.cables) {
      if (cable.from != from && cable.to != from) continue;
      neighbour = cable.from + cable.to - from;
      if (neighbour != to) continue;
      between.push_back(&cable);
      rated_bytes_per_s += cable.rated_bytes_per_s;
    }
    if (between.empty()) {
      const std::string hint = neighbour < 0 ? "" : "; one of its links goes to " + table_.vertex_name(neighbour);
      fail(fmt::format("{} has no link to {}{}", fault.from, fault.to, hint));
    }
    check_slower(name, fault.bytes_per_s, rated_bytes_per_s);
    for (Cable* cable : between) {
      const double share = cable->rated_bytes_per_s / rated_bytes_per_s;
      cable->bytes_per_s = std::min(cable->bytes_per_s, fault.bytes_per_s * share);
    }
  }

 private:
  struct PortHealth {
    int live_nics = 0;
    double slowest_bytes_per_s = 0;
  };

  static constexpr const char* key = "cluster.faults";

  [[noreturn]] static void fail(const std::string& problem) { throw KeyError(key, problem); }

  static void check_slower(const std::string& name, double bytes_per_s, double rated_bytes_per_s) {
    if (bytes_per_s <= rated_bytes_per_s) return;
    fail(fmt::format("{} is rated {}, and a fault cannot raise it to {}; Gb/s is bits and GB/s bytes", name,
                     format_bandwidth(rated_bytes_per_s), format_bandwidth(bytes_per_s)));
  }

  void check_once(const std::string& name) {
    if (!seen_.insert(name).second) fail(name + " has two faults; keep one");
  }

  /// A placement may steer round a fault on purpose. Without one, the fault was surely meant to touch the job.
  void outside_job(const std::string& name) {
    const NodePlacement& placement = wiring_.placement;
    if (wiring_.fabric.placement.empty() && !placement.passes_over()) {
      fail(fmt::format("{} is outside the job, whose {} GPUs are on nodes 0 to {}", name, wiring_.gpus,
                       placement.cluster_node(placement.node_count() - 1)));
    }
    wiring_.notes.push_back(fmt::format("The fault on {} has no effect: the placement leaves it out.", name));
  }

  int vertex_named(const std::string& name) {
    if (vertices_.empty()) {
      for (int vertex = 0; vertex < std::ssize(table_.vertices); ++vertex) {
        vertices_[table_.vertex_name(vertex)] = vertex;
      }
    }
    if (const auto found = vertices_.find(name); found != vertices_.end()) return found->second;
    if (table_.cables.empty()) fail("this job has no links");
    const Cable& example = table_.cables.back();
    fail(fmt::format("nothing in this job's part of the cluster is named '{}'; one of its links is [{}, {}]", name,
                     table_.vertex_name(example.from), table_.vertex_name(example.to)));
  }

  Wiring& wiring_;
  LinkTable& table_;
  std::set<std::string> seen_;
  std::map<int, PortHealth> ports_;
  std::unordered_map<std::string, int> vertices_;
};

}  // namespace

void apply_faults(Wiring& wiring) {
  FaultApplier applier(wiring);
  for (const Fault& fault : wiring.fabric.faults) std::visit(applier, fault);
  for (Cable& cable : wiring.table.cables) {
    if (cable.kind > LinkKind::nic) cable.bytes_per_s *= 1 - wiring.fabric.background_load;
  }
}

}  // namespace ringsim
