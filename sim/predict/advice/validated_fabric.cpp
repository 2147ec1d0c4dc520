#include "sim/predict/advice/validated_fabric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/cost/gpu_product.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/topology/network/sites.hpp"

namespace ringsim {
namespace {

// The published runs' clusters. tests/published holds these to the cases.
constexpr double published_nvlink_latency_s = 0.6e-6;
constexpr double published_pcie_latency_s = 0.25e-6;
constexpr double published_pcie_bytes_per_s = 31.5e9;
constexpr int published_pcie_capability = 89;  // of the GPUs that ran over PCIe
constexpr double published_nic_latency_s = 2.7e-6;
constexpr double published_switch_latency_s = 0.3e-6;
constexpr double published_least_nic_bytes_per_s = 12.5e9;  // for each GPU
constexpr double published_most_nic_bytes_per_s = 50e9;

class LinkDoubts {
 public:
  explicit LinkDoubts(const Job& job) : fabric_(job.cluster.fabric) {
    add(!fabric_.faults.empty(), "faults");
    const int domain = fabric_.gpus_per_node * fabric_.nodes_per_nvlink_domain;
    if (job.gpus > 1 && domain > 1) add_node(job.cluster.gpu, std::min(job.gpus, domain));
    if (spans_domains(fabric_, job.gpus)) add_network();
    add(spans_sites(fabric_, job.gpus), "a link between sites");
    add(job.gpus > 1 && job.cluster.nccl.library == CollectiveLibrary::rccl, "RCCL");
    if (job.gpus > 1) add_nccl(job.cluster);
  }

  std::vector<std::string> found;

 private:
  void add(bool applies, std::string what) {
    if (applies) found.push_back(std::move(what));
  }

  /// A few microseconds either way are within what NCCL's fitted steps differ by.
  void add_latency(const char* link, double latency_s, double published_s) {
    constexpr double slack_s = 5e-6;
    add(latency_s > published_s + slack_s, fmt::format("a {} latency of {}", link, format_seconds(latency_s)));
  }

  void add_rate(const char* links, double bytes_per_s, double least, double most) {
    constexpr double slack = 1.1;
    add(bytes_per_s * slack < least || bytes_per_s > most * slack,
        fmt::format("{} of {} a GPU", links, format_bandwidth(bytes_per_s)));
  }

  void add_node(const Gpu& gpu, int joined_gpus) {
    if (fabric_.node == NodeKind::pcie && gpu.product &&
        gpu.product->id.compute_capability == published_pcie_capability) {
      add_rate("PCIe links", fabric_.pcie_bytes_per_s, published_pcie_bytes_per_s, published_pcie_bytes_per_s);
      add_latency("PCIe", fabric_.pcie_latency_s, published_pcie_latency_s);
      return;
    }
    add(fabric_.node != NodeKind::nvswitch, "a node without NVSwitches");
    if (fabric_.node != NodeKind::nvswitch) return;
    add_latency("scale-up", fabric_.nvlink_latency_s, published_nvlink_latency_s);
    if (!gpu.product) return;  // the GPU itself is then outside
    const double rated = gpu.product->nvlink_bytes_per_s();
    add_rate("NVLinks", fabric_.nvlink_bytes_per_s, rated, rated);
    add(joined_gpus > gpu.product->nvlink_domain_gpus, "a larger NVLink domain than this GPU's own");
  }

  /// Figures that were changed by hand, so that they still bear the source of their preset's.
  void add_nccl(const Cluster& cluster) {
    if (!cluster.as_preset) return;
    const NcclModel& preset = cluster.as_preset->nccl;
    if (cluster.nccl.source != preset.source) return;
    std::string keys;
    for (const NcclFigure& figure : nccl_figures()) {
      if (std::abs(cluster.nccl.*figure.member - preset.*figure.member) <= 0.005 * preset.*figure.member) continue;
      keys.append(keys.empty() ? "" : " and ").append(figure.key);
    }
    add(!keys.empty(), fmt::format("{} with overridden {}", title_of(cluster.nccl.library), keys));
  }

  void add_network() {
    const NetworkKind network = fabric_.network;
    add(network != NetworkKind::fat_tree, fmt::format("a {} network", name_of(network)));
    add(network == NetworkKind::fat_tree && !fabric_.rail_optimized, "a network without rails");
    add(fabric_.oversubscription > 1, fmt::format("a network oversubscribed {:g}:1", fabric_.oversubscription));
    add(fabric_.core_oversubscription > 1, fmt::format("a core oversubscribed {:g}:1", fabric_.core_oversubscription));
    add(fabric_.routing == PathChoice::ecmp, "ECMP routing");
    add(fabric_.background_load > 0, "background load");
    if (network != NetworkKind::torus && network != NetworkKind::graph) {
      add_rate("NICs", fabric_.nic_bytes_per_s * fabric_.nics_per_node / fabric_.gpus_per_node,
               published_least_nic_bytes_per_s, published_most_nic_bytes_per_s);
    }
    add_latency("NIC", fabric_.nic_latency_s, published_nic_latency_s);
    double slowest_link_s = fabric_.switch_latency_s;
    for (const GraphLink& link : fabric_.links) slowest_link_s = std::max(slowest_link_s, link.latency_s);
    add_latency("link", slowest_link_s, published_switch_latency_s);
  }

  const Fabric& fabric_;
};

}  // namespace

std::vector<std::string> unvalidated_links(const Job& job) { return LinkDoubts(job).found; }

}  // namespace ringsim
