#include "sim/import/cluster/cluster_import.hpp"

#include <fmt/core.h>

#include "sim/core/dump_text.hpp"
#include "sim/core/units.hpp"
#include "sim/import/cluster/dumped_gpus.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/sections/fabric_fields.hpp"
#include "sim/scenario/sections/gpu_section.hpp"
#include "sim/topology/node/node_layout.hpp"

namespace ringsim {
namespace {

// The bases for what a dump shows beside its GPU's model.
constexpr const char* amd_cluster = "mi300x";
constexpr const char* efa_cluster = "aws-p5";

bool has_amd_gpus(const ClusterDumps& dumps) {
  return (dumps.matrix && dumps.matrix->is_amd) || (dumps.xml && dumps.xml->is_amd);
}

/// The dump that shows the NVLinks, if one does. The matrix is the driver's own word, where XML may be hints.
const NodeDump* dump_with_nvlinks(const ClusterDumps& dumps) {
  if (dumps.matrix) return &*dumps.matrix;
  return dumps.xml && dumps.xml->kind ? &*dumps.xml : nullptr;
}

int sockets_of(const NodeDump& dump) {
  int last = std::ranges::max(dump.gpu_places, {}, &PciePlace::socket).socket;
  for (const DumpedNic& nic : dump.nics) last = std::max(last, nic.place.socket);
  return last + 1;
}

std::string source_name(const std::string& file) { return excerpt_of(std::filesystem::path(file).filename().string()); }

class ClusterImporter {
 public:
  ClusterImporter(const Presets& presets, const ClusterDumps& dumps, const Cluster& base, bool user_chose_base)
      : presets_(presets),
        known_(presets),
        dumps_(dumps),
        base_(base),
        user_chose_base_(user_chose_base),
        fabric_(base.fabric),
        gpu_(known_.named(base.gpu.preset)) {}

  ImportedCluster run() {
    import_gpu();
    if (dumps_.matrix || dumps_.xml) {
      const bool xml_has_layout = dumps_.xml && (!dumps_.matrix || !dumps_.xml->nics.empty());
      const NodeDump& layout = xml_has_layout ? *dumps_.xml : *dumps_.matrix;
      fabric_.gpus_per_node = static_cast<int>(layout.gpu_places.size());
      read("gpus_per_node", layout.file);
      import_nvlinks();
      if (has_pcie_tree()) import_pcie_rates(layout);
      import_nics(layout);
      import_places(layout);
      if (fabric_.node != base_.fabric.node) adapt_nccl();
      if (layout.has_efa && base_.fabric.rail_optimized) note_efa();
      for (const std::string& sentence : layout.notes) note(sentence);
    } else {
      for (const char* key : {"gpus_per_node", "node", "nvlink_bandwidth", "nics_per_node", "nic_bandwidth"})
        assume(key);
    }
    assume("host_memory");
    import_network();
    return result_;
  }

 private:
  void note(const std::string& sentence) { result_.notes.push_back(sentence); }

  /// In the units of the presets.
  Node value_of(const std::string& key) const {
    Node value = std::ranges::find(fabric_fields(), key, &Field<Fabric>::key)->write(fabric_);
    if (key == "nic_bandwidth") return Node::string(fmt::format("{:.9g}Gb/s", parse_bandwidth(value.text) * 8 / 1e9));
    if (key.ends_with("_bandwidth")) return Node::string(fmt::format("{:.9g}GB/s", parse_bandwidth(value.text) / 1e9));
    if (key.ends_with("_latency")) return Node::string(fmt::format("{:.9g}us", parse_seconds(value.text) * 1e6));
    return value;
  }

  void read(const std::string& key, const std::string& file, const std::string& detail = "") {
    result_.values.push_back({key, value_of(key), source_name(file) + detail});
  }

  void assume(const std::string& key, const std::string& source = "") {
    result_.values.push_back({key, value_of(key), source.empty() ? from_base() : source, true});
  }

  std::string from_base() const { return "from the base, " + excerpt_of(base_.name); }

  /// A figure that the base has no use for comes from a preset that has.
  void assume_figure(const std::string& key, double Fabric::* figure, const std::string& preset) {
    if (fabric_.*figure > 0) return assume(key);
    fabric_.*figure = read_cluster(presets_, Node::string(preset)).fabric.*figure;
    assume(key, "from " + preset + ", as the base has none");
  }

  bool has_pcie_tree() const { return fabric_.node == NodeKind::pcie || fabric_.node == NodeKind::nvlink_mesh; }

  const std::string& pcie_cluster() const { return known_.with_nvlinks(0).cluster; }

  bool is_amd() const { return has_amd_gpus(dumps_); }

  bool base_is_amd() const { return base_.nccl.library == CollectiveLibrary::rccl; }

  void note_efa() {
    note(fmt::format("The NICs are AWS's EFA, which has no rails and more latency than the base's. See {}.",
                     efa_cluster));
  }

  void import_gpu() {
    const GpuProduct* like = dumps_.xml ? known_.like(*dumps_.xml) : nullptr;
    const bool is_named = like != nullptr && like->id.pci_device == dumps_.xml->gpu_pci_device;
    const bool base_will_do =
        like == nullptr || like == gpu_ ||
        (!is_named && gpu_ != nullptr && gpu_->id.compute_capability == like->id.compute_capability);
    if (!base_will_do) gpu_ = like;
    const std::string name = base_will_do ? base_.gpu.name : like->preset;
    std::string source = base_will_do ? from_base() : "the preset of its generation";
    if (is_named) source = fmt::format("{}: PCI device {:#x}", source_name(dumps_.xml->file), like->id.pci_device);
    // A GPU that the base has fitted or changed stays in the base.
    if (!base_will_do || write_gpu(presets_, base_.gpu).is_scalar()) {
      result_.values.push_back(
          {"gpu", base_will_do ? write_gpu(presets_, base_.gpu) : Node::string(name), source, !is_named});
    }
    if (!base_will_do) note(fmt::format("The files point to {}, in place of the base's {}.", name, base_.gpu.name));
    const bool has_no_preset = !is_named && dumps_.xml && dumps_.xml->gpu_pci_device != 0;
    const bool is_other_maker = is_amd() && !base_is_amd();
    const bool base_is_preset_gpu = write_gpu(presets_, base_.gpu).is_scalar();
    const bool user_named_it = user_chose_base_ && base_will_do && !base_.gpu_is_assumed &&
                               !((has_no_preset || is_other_maker) && base_is_preset_gpu);
    if (!is_named && !user_named_it) {
      result_.values.push_back(
          {"assumed_gpu", Node::string(name), "results say so until you change gpu or delete this line", true});
    } else if (base_.gpu_is_assumed) {
      result_.values.push_back({"assumed_gpu", Node(), source});
    }
    if (is_named || user_named_it) return;
    if (is_other_maker) {
      return note(fmt::format("The GPUs are AMD's, but the base has {}. Import again with a --cluster such as {}.",
                              name, amd_cluster));
    }
    std::string known = is_amd() ? "The files do not name AMD's GPU" : "The files do not name the GPU";
    if (has_no_preset) known = fmt::format("The GPU, PCI device {:#x}, has no preset", dumps_.xml->gpu_pci_device);
    note(fmt::format("{}, so {} stands in for it. For another GPU and its links, import again with --cluster.", known,
                     name));
    if (like == nullptr && dumps_.matrix) note_lookalikes(dumps_.matrix->nvlinks_per_gpu);
  }

  void note_lookalikes(int nvlinks) {
    std::string clusters;
    for (const std::string& cluster : known_.clusters_with_nvlinks(nvlinks)) {
      clusters.append(clusters.empty() ? "" : ", ").append(cluster);
    }
    if ((is_amd() && nvlinks == 0) || clusters.find(',') == std::string::npos) return;
    std::string links = nvlinks == 0 ? "only PCIe" : fmt::format("NV{}", nvlinks);
    if (is_amd()) links = "a mesh";
    note(fmt::format("Check the GPU with '{}': {} all show {}, and differ widely in speed and memory.",
                     is_amd() ? "rocm-smi --showproductname" : "nvidia-smi -L", clusters, links));
  }

  /// The node's GPU if it is known to be AMD's, or else the first that is.
  const GpuProduct& amd_gpu() const {
    const GpuProduct& first = known_.with_nvlinks(xgmi_links_per_gpu);
    return gpu_ != nullptr && gpu_->nvlinks == first.nvlinks ? *gpu_ : first;
  }

  double bytes_per_s_per_nvlink() const {
    if (is_amd()) return amd_gpu().bytes_per_s_per_nvlink;
    // Generations with no preset: NVLink 1 (Tesla P100 datasheet), and the bridges of the RTX 3090, A40 and RTX A6000
    // (their datasheets).
    const int sm = dumps_.xml ? known_.compute_capability(*dumps_.xml) : 0;
    if (sm == 60) return 20e9;
    if (sm == 86) return 56.25e9 / 4;
    return (gpu_ != nullptr ? *gpu_ : known_.with_nvlinks(max_nvlinks_per_gpu)).bytes_per_s_per_nvlink;
  }

  void import_nvlinks() {
    const NodeDump* dump = dump_with_nvlinks(dumps_);
    if (dump == nullptr) {
      note(
          "The XML holds hints that do not show NVLinks, so those are assumed. Add 'nvidia-smi topo -m' to get "
          "them.");
      assume("node");
      if (fabric_.node != NodeKind::pcie) assume_nvlink_bandwidth();
    } else {
      import_nvlinks_of(*dump);
    }
    if (fabric_.nodes_per_nvlink_domain > 1 && fabric_.node != NodeKind::nvswitch) {
      set_nvlink_domains(fabric_, {1});
      read("nodes_per_nvlink_domain", dump->file, ": no NVSwitch");
    }
  }

  void assume_nvlink_bandwidth() {
    if (gpu_ == known_.named(base_.gpu.preset) || gpu_->nvlinks == 0) return assume("nvlink_bandwidth");
    fabric_.nvlink_bytes_per_s = gpu_->nvlink_bytes_per_s();
    assume("nvlink_bandwidth", fmt::format("all the links of the {}", gpu_->preset));
  }

  void import_nvlinks_of(const NodeDump& dump) {
    for (const std::string& sentence : dump.nvlink_notes) note(sentence);
    fabric_.node = *dump.kind;
    read("node", dump.file);
    if (dumps_.xml && dumps_.xml->kind &&
        (dumps_.xml->kind != dump.kind || dumps_.xml->nvlinks_per_gpu != dump.nvlinks_per_gpu)) {
      note("The XML and the matrix differ on the NVLinks, and the matrix was followed. Are they of the same node?");
    }
    if (fabric_.node == NodeKind::pcie) return;
    fabric_.nvlink_bytes_per_s = dump.nvlinks_per_gpu * bytes_per_s_per_nvlink();
    const std::string links = fmt::format("{} links a GPU", dump.nvlinks_per_gpu);
    const std::string rate = exact_bandwidth(bytes_per_s_per_nvlink());
    if (is_amd()) {
      assume("nvlink_bandwidth", fmt::format("one Infinity Fabric link of {} to each of {} peers, as on the {}", rate,
                                             dump.nvlinks_per_gpu, amd_gpu().preset));
    } else if (dumps_.xml && known_.compute_capability(*dumps_.xml) != 0) {
      read("nvlink_bandwidth", dump.file, fmt::format(": {}, each rated {}", links, rate));
    } else {
      assume("nvlink_bandwidth",
             fmt::format("{} a link, as on the base; {} shows {}", rate, source_name(dump.file), links));
    }
    if (fabric_.nvlink_latency_s == 0) assume_figure("nvlink_latency", &Fabric::nvlink_latency_s, default_cluster);
    const bool is_odd_for_switch = gpu_ != nullptr && gpu_->nvlinks != dump.nvlinks_per_gpu;
    if (fabric_.node == NodeKind::nvswitch && is_odd_for_switch) {
      note(fmt::format("A GPU here has {} NVLinks, but the {} has {}. Is it the right GPU?", dump.nvlinks_per_gpu,
                       gpu_->preset, gpu_->nvlinks));
    }
    if (fabric_.node == NodeKind::nvswitch) return;
    const auto gpus = dump.gpu_places.size();
    const bool is_uniform = std::cmp_equal(std::ranges::count(dump.nvlinks, dump.nvlinks[0].links, &NvlinkBond::links),
                                           gpus * (gpus - 1) / 2);
    fabric_.nvlinks = is_uniform ? std::vector<NvlinkBond>() : dump.nvlinks;
    read("nvlinks", dump.file, is_uniform ? ": every pair alike" : "");
  }

  void import_pcie_rates(const NodeDump& layout) {
    const auto import_rate = [&](const char* key, double Fabric::* figure, double NodeDump::* dumped, const char* how) {
      if (!dumps_.xml || (*dumps_.xml).*dumped == 0) return assume_figure(key, figure, pcie_cluster());
      fabric_.*figure = (*dumps_.xml).*dumped;
      read(key, dumps_.xml->file, how);
    };
    import_rate("pcie_bandwidth", &Fabric::pcie_bytes_per_s, &NodeDump::pcie_bytes_per_s, "");
    if (sockets_of(layout) > 1) {
      import_rate("socket_bandwidth", &Fabric::socket_bytes_per_s, &NodeDump::socket_bytes_per_s,
                  ": NCCL's figure for that CPU");
    }
    if (fabric_.pcie_latency_s == 0) assume_figure("pcie_latency", &Fabric::pcie_latency_s, pcie_cluster());
  }

  void import_nics(const NodeDump& dump) {
    if (dump.nics.empty()) {
      const int gpus = fabric_.gpus_per_node;
      const int scaled = std::max(1, base_.fabric.nics_per_node * gpus / base_.fabric.gpus_per_node);
      fabric_.nics_per_node = scaled > gpus ? scaled - scaled % gpus : scaled;
      assume("nics_per_node", from_base() + ", for each GPU");
      assume("nic_bandwidth");
      return note("The files list no NIC, so all figures across nodes rest on the base.");
    }
    fabric_.nics_per_node = static_cast<int>(dump.nics.size());
    read("nics_per_node", dump.file);
    const double port_bytes_per_s = dump.nics.front().bytes_per_s;
    if (port_bytes_per_s > 0) fabric_.nic_bytes_per_s = port_bytes_per_s;
    std::string limit;
    for (const DumpedNic& nic : dump.nics) {
      if (nic.slot_bytes_per_s == 0 || nic.slot_bytes_per_s >= fabric_.nic_bytes_per_s) continue;
      fabric_.nic_bytes_per_s = nic.slot_bytes_per_s;
      limit = ", cut to what the NIC's PCIe link carries";
    }
    port_bytes_per_s > 0 ? read("nic_bandwidth", dump.file, limit) : assume("nic_bandwidth", from_base() + limit);
    if (std::ranges::any_of(dump.nics, &DumpedNic::lacks_gpu_direct)) {
      note("The NICs have no GPUDirect RDMA, so real transfers across nodes are slower; run 'ringsim calibrate nccl'.");
    }
  }

  /// Writes no list that the even spread gives too, and none that makes no difference.
  void import_places(const NodeDump& dump) {
    Fabric listed = fabric_;
    listed.gpu_places = dump.gpu_places;
    listed.nic_places.clear();
    for (const DumpedNic& nic : dump.nics) listed.nic_places.push_back(nic.place);
    listed.sockets = sockets_of(dump);

    Fabric even = listed;
    even.gpu_places.clear();
    even.nic_places.clear();
    const PciePlace first = dump.gpu_places.front();
    even.gpus_per_pcie_switch =
        first.pcie_switch < 0 ? 1 : static_cast<int>(std::ranges::count(dump.gpu_places, first));
    check_node_of(listed, dump);
    const NodeLayout exact(listed);
    const NodeLayout spread(even);
    const bool has_own_nics = fabric_.nics_per_node >= fabric_.gpus_per_node;
    const bool is_even = has_pcie_tree()
                             ? exact.gpu_places == spread.gpu_places && exact.port_places == spread.port_places
                             : has_own_nics || exact.nearest_port == spread.nearest_port;
    fabric_ = is_even ? even : listed;
    // Elsewhere the count makes no difference, and any but two is more likely of NUMA nodes than of sockets.
    if (has_pcie_tree() || !is_even || fabric_.sockets == 2) {
      read("sockets", dump.file, fabric_.sockets > 2 ? ": NUMA nodes" : "");
    }
    if (has_pcie_tree() && is_even) read("gpus_per_pcie_switch", dump.file);
    if (!is_even || !base_.fabric.gpu_places.empty()) read("gpu_places", dump.file);
    if (!fabric_.nic_places.empty() || !base_.fabric.nic_places.empty()) read("nic_places", dump.file);
  }

  static void check_node_of(const Fabric& node, const NodeDump& dump) {
    try {
      check_fabric(node);
    } catch (const KeyError& problem) {
      throw dump_error(dump.file, 0, fmt::format("with its base, this node is not a valid one: {}", problem.what()));
    }
  }

  /// The base's channels and protocols are those of its own kind of node.
  void adapt_nccl() {
    const int links = dump_with_nvlinks(dumps_)->nvlinks_per_gpu;
    const bool gpu_fits = links > 0 && gpu_ != nullptr && gpu_->nvlinks > 0;
    std::string preset(gpu_fits ? gpu_->cluster : known_.with_nvlinks(links).cluster);
    if (is_amd() && links > 0) preset = amd_gpu().cluster;
    NcclModel nccl = read_cluster(presets_, Node::string(preset)).nccl;
    if (fabric_.node == NodeKind::nvlink_mesh && !is_amd()) {
      // search.cc lays a ring on each link, or two on PCIe, and doubles them.
      nccl.scale_up_channels = std::clamp(2 * links, 4, nccl.scale_up_channels);
      nccl.nvls_channels = 0;
    }
    if (fabric_.node != NodeKind::pcie) nccl.source = "estimates from another kind of node";
    const CollectiveLibrary library = is_amd() ? CollectiveLibrary::rccl : CollectiveLibrary::nccl;
    result_.values.push_back({"nccl",
                              Node::mapping({{"library", Node::string(name_of(library))},
                                             {"scale_up_channels", Node::number(nccl.scale_up_channels)},
                                             {"nvls_channels", Node::number(nccl.nvls_channels)},
                                             {"ll128", Node::flag(nccl.ll128)},
                                             {"source", Node::string(nccl.source)}}),
                              fmt::format("what {} uses on this kind of node", title_of(library)), true});
  }

  void import_network() {
    const bool is_tree = fabric_.network == NetworkKind::fat_tree || fabric_.network == NetworkKind::rail_only;
    if (dumps_.slurm && !is_tree) {
      throw dump_error(dumps_.slurm->file, 0,
                       fmt::format("describes a tree, but the base has 'network: {}'; use a base such as dgx-h100",
                                   name_of(fabric_.network)));
    }
    if (fabric_.nodes_per_nvlink_domain > 1) import_domains();
    assume("network");
    if (!is_tree) return;
    assume("rail_optimized");
    assume("oversubscription");
    if (dumps_.slurm) return import_switches(*dumps_.slurm);
    if (fabric_.switches.empty()) assume("nodes_per_leaf");
  }

  /// Each block is an NVLink domain. So is each leaf, where the leaves are about as large as the base's domains.
  void import_domains() {
    constexpr const char* key = "nodes_per_nvlink_domain";
    if (!dumps_.slurm) return assume(key);
    const SlurmTopology& slurm = *dumps_.slurm;
    std::vector<int> sizes;
    for (const NamedSwitch& named : slurm.switches) {
      if (!named.hosts.empty()) sizes.push_back(static_cast<int>(named.hosts.size()));
    }
    const int rack_nodes = fabric_.nodes_per_nvlink_domain;
    const auto [smallest, largest] = std::ranges::minmax(sizes);
    if (!slurm.has_blocks && (largest > rack_nodes || 2 * largest <= rack_nodes)) {
      set_nvlink_domains(fabric_, {rack_nodes});
      assume(key);
      return note(fmt::format("Each run of {} hosts, as listed, counts as an NVLink domain.", rack_nodes));
    }
    if (smallest == largest) sizes.resize(1);
    set_nvlink_domains(fabric_, sizes);
    slurm.has_blocks ? read(key, slurm.file, ": a block") : assume(key, "each leaf switch is taken to be a rack");
    if (largest > rack_nodes) {
      note(fmt::format("A block has {} nodes, where an NVLink domain of the base has {}. Is it one domain?", largest,
                       rack_nodes));
    }
  }

  void import_switches(const SlurmTopology& slurm) {
    fabric_.switches = slurm.switches;
    const auto is_midway = [](const NamedSwitch& named) { return named.hosts.empty() && !named.parent.empty(); };
    if (std::ranges::any_of(slurm.switches, is_midway)) assume("core_oversubscription");
    if (!std::exchange(fabric_.placement, {}).empty()) read("placement", slurm.file, ": the base's hosts are gone");
    read("switches", slurm.file);
    if (slurm.has_blocks) note("Each block is a leaf under one root; the file does not say how blocks are joined.");
    note(fmt::format("All {} hosts count as GPU nodes, and jobs fill them in the order listed. --hosts picks some.",
                     format_count(std::ssize(host_names(fabric_)))));
    for (const std::string& sentence : slurm.notes) note(sentence);
  }

  const Presets& presets_;
  KnownGpus known_;
  const ClusterDumps& dumps_;
  const Cluster& base_;
  bool user_chose_base_;
  Fabric fabric_;
  const GpuProduct* gpu_;  // null: one that no preset describes
  ImportedCluster result_;
};

}  // namespace

std::string nearest_cluster_preset(const Presets& presets, const ClusterDumps& dumps) {
  const NodeDump* links = dump_with_nvlinks(dumps);
  const KnownGpus known(presets);
  const GpuProduct* gpu = dumps.xml ? known.like(*dumps.xml) : nullptr;
  if (has_amd_gpus(dumps)) return gpu != nullptr ? gpu->cluster : amd_cluster;
  if (links != nullptr && links->kind == NodeKind::pcie) {
    return (gpu != nullptr && gpu->nvlinks == 0 ? *gpu : known.with_nvlinks(0)).cluster;
  }
  if (gpu != nullptr && dumps.xml->has_efa && gpu->id.compute_capability == 90) return efa_cluster;
  if (gpu != nullptr) return gpu->cluster;
  if (links != nullptr) return known.with_nvlinks(links->nvlinks_per_gpu).cluster;
  constexpr double pcie_4_bytes_per_s = 32e9;
  const double pcie_bytes_per_s = dumps.xml ? dumps.xml->pcie_bytes_per_s : 0;
  const bool has_pcie_4 = pcie_bytes_per_s > 0 && pcie_bytes_per_s <= pcie_4_bytes_per_s;
  const GpuProduct* older = has_pcie_4 ? known.with_nvlinks_and_pcie(4) : nullptr;
  return older != nullptr ? older->cluster : default_cluster;
}

ImportedCluster import_cluster(const Presets& presets, const ClusterDumps& dumps, const Cluster& base,
                               bool user_chose_base) {
  return ClusterImporter(presets, dumps, base, user_chose_base).run();
}

}  // namespace ringsim
