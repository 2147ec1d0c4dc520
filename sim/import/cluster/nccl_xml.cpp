#include "sim/import/cluster/nccl_xml.hpp"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "sim/core/dump_text.hpp"

namespace ringsim {
namespace {

constexpr int max_xml_tags = 200'000;
constexpr int max_pci_depth = 32;

std::string xml_text(pugi::xml_node element, const char* attribute) {
  return lower_case(element.attribute(attribute).value());
}

/// From link_speed="16.0 GT/s PCIe" and link_width="16"; 0 if either is not known.
double pcie_link_bytes_per_s(pugi::xml_node pci) {
  const std::string speed = xml_text(pci, "link_speed");
  double gigatransfers_per_s = 0;
  std::from_chars(speed.data(), speed.data() + speed.size(), gigatransfers_per_s);
  const int lanes = whole_number(xml_text(pci, "link_width")).value_or(0);
  const bool is_plausible = gigatransfers_per_s >= 2.5 && gigatransfers_per_s <= 256 && lanes <= 32;
  if (!is_plausible) return 0;
  const double line_code = gigatransfers_per_s < 8 ? 8.0 / 10 : 128.0 / 130;
  return std::round(gigatransfers_per_s * line_code * lanes / 8 * 100) * 1e7;
}

/// NCCL's figures for GPU traffic between two CPUs (topo.h); 0 for a CPU that it has none for.
double socket_link_bytes_per_s(pugi::xml_node cpu) {
  const std::string vendor = xml_text(cpu, "vendor");
  const int family = cpu.attribute("familyid").as_int();
  if (vendor == "authenticamd") {
    // Older releases of NCCL write the two fields of the family side by side, and newer ones their sum.
    const int summed = family > 0x7f ? family / 16 + family % 16 : family;
    constexpr int zen_3 = 25;
    constexpr int zen_5 = 26;
    if (summed >= zen_5) return 32e9;
    return summed == zen_3 ? 24e9 : 16e9;
  }
  if (vendor != "genuineintel" || family != 6) return 0;
  constexpr int skylake = 0x55;
  constexpr int sapphire_rapids = 0x8f;
  constexpr int granite_rapids = 0xad;
  constexpr int sierra_forest = 0xaf;
  constexpr int emerald_rapids = 0xcf;
  const int model = cpu.attribute("modelid").as_int();
  if (model >= emerald_rapids || (model >= granite_rapids && model <= sierra_forest)) return 40e9;
  if (model >= sapphire_rapids) return 22e9;
  return model >= skylake ? 10e9 : 6e9;
}

class NcclXmlReader {
 public:
  NcclXmlReader(std::string_view text, const std::string& file) : text_(text), dump_{.file = file} {}

  NodeDump read(pugi::xml_node system) {
    const std::string host = xml_text(system.child("cpu"), "host_hash");
    std::set<std::string> hosts;
    int socket = 0;
    for (const pugi::xml_node cpu : system.children("cpu")) {
      if (*hosts.insert(xml_text(cpu, "host_hash")).first != host) continue;
      for (const pugi::xml_node pci : cpu.children("pci")) read_pci(pci, {socket, next_switch_++}, 1);
      read_nets(cpu, {socket++}, loose_nics_);
    }
    if (hosts.size() > 1) {
      note(
          fmt::format("The dump has {} hosts of one NVLink domain, and the first was read. Check "
                      "nodes_per_nvlink_domain.",
                      hosts.size()));
    }
    if (gpus_.empty()) {
      throw error(system,
                  "no <pci> element has a GPU's class or a <gpu>, so GPUs cannot be told from other devices; "
                  "import the file that NCCL_TOPO_DUMP_FILE writes on that machine, or 'nvidia-smi topo -m'");
    }
    dump_.socket_bytes_per_s = socket_link_bytes_per_s(system.child("cpu"));
    describe_gpus();
    read_nvlinks();
    if (dump_.nics.empty()) {
      dump_.nics = loose_nics_;
    } else if (!loose_nics_.empty()) {
      note(fmt::format("Interfaces left out as virtual, having no PCI device: {}.", loose_nics_.size()));
    }
    keep_gpu_nics(dump_);
    return dump_;
  }

 private:
  struct XmlGpu {
    pugi::xml_node pci;
    PciePlace place;
  };

  InputError error(pugi::xml_node element, const std::string& problem) const {
    const auto before = text_.substr(0, std::max<std::ptrdiff_t>(0, element.offset_debug()));
    return dump_error(dump_.file, static_cast<int>(std::ranges::count(before, '\n')) + 1, problem);
  }

  void note(const std::string& sentence) { dump_.notes.push_back(sentence); }

  void count_device(pugi::xml_node element) {
    if (++devices_ <= max_dumped_devices) return;
    throw error(element, fmt::format("the node has over {} GPUs and NICs", max_dumped_devices));
  }

  /// All the switches below one root port count as one.
  void read_pci(pugi::xml_node pci, const PciePlace& place, int depth) {
    if (depth > max_pci_depth) throw error(pci, fmt::format("<pci> is nested over {} deep", max_pci_depth));
    const std::string pci_class = xml_text(pci, "class");
    const std::string vendor = xml_text(pci, "vendor");
    const bool is_nvidia = vendor.empty() || vendor == "0x10de";
    // EFA's devices have no name of their own, so Linux calls them by their place on the bus.
    dump_.has_efa |= xml_text(pci.child("nic").child("net"), "name").starts_with("rdmap");
    if (pci.child("gpu") || (pci_class.starts_with("0x03") && is_nvidia)) {
      count_device(pci);
      const std::string bus = xml_text(pci, "busid");
      if (!gpus_.emplace(bus, XmlGpu{pci, place}).second) {
        throw error(pci, fmt::format("two GPUs have the bus id '{}'", excerpt_of(bus)));
      }
    } else if (pci.child("nic").child("net")) {
      const std::size_t first = dump_.nics.size();
      read_nets(pci, place, dump_.nics);
      // A sandbox lists its NICs under a host bridge, whose link is not theirs.
      for (std::size_t i = first; i < dump_.nics.size() && pci_class.starts_with("0x02"); ++i) {
        dump_.nics[i].slot_bytes_per_s = pcie_link_bytes_per_s(pci) / static_cast<double>(dump_.nics.size() - first);
      }
    } else if (pci_class.starts_with("0x02")) {
      count_device(pci);
      dump_.nics.push_back({excerpt_of(xml_text(pci, "busid")), place, 0, pcie_link_bytes_per_s(pci)});
    }
    for (const pugi::xml_node below : pci.children("pci")) read_pci(below, place, depth + 1);
  }

  void read_nets(pugi::xml_node parent, const PciePlace& place, std::vector<DumpedNic>& nics) {
    for (const pugi::xml_node nic : parent.children("nic")) {
      for (const pugi::xml_node net : nic.children("net")) {
        const std::string name = net.attribute("name").value();
        const bool is_in_a_merged_nic = xml_text(net, "net") == "0" || xml_text(net, "keep") == "0";
        if (is_in_a_merged_nic || (!name.empty() && !net_names_.insert(name).second)) continue;
        count_device(net);
        const std::string speed = xml_text(net, "speed");
        const std::optional<int> megabits_per_s = speed.empty() || speed == "-1" ? 0 : whole_number(speed);
        if (!megabits_per_s)
          throw error(net, fmt::format("speed '{}' is not in Mb/s, as 400000 is", excerpt_of(speed)));
        nics.push_back({excerpt_of(name), place, *megabits_per_s * 1e6 / 8, 0, xml_text(net, "gdr") == "0"});
      }
    }
  }

  void describe_gpus() {
    std::set<double> link_rates;
    int highest_number = 0;
    for (const auto& [bus, gpu] : gpus_) {
      const std::string device = xml_text(gpu.pci, "device");
      const int pci_device = device.starts_with("0x") ? whole_number(device.substr(2), 16).value_or(0) : 0;
      dump_.is_amd = !gpu.pci.child("gpu").attribute("gcn").empty();
      // RCCL writes the count of compute units there.
      const int sm = dump_.is_amd ? 0 : whole_number(xml_text(gpu.pci.child("gpu"), "sm")).value_or(0);
      for (const auto& [known, value] : {std::pair{&dump_.gpu_pci_device, pci_device}, {&dump_.gpu_sm, sm}}) {
        if (*known != 0 && value != 0 && *known != value) {
          throw error(gpu.pci, "this GPU is of another model than the first; a cluster has one kind of GPU");
        }
        if (value != 0) *known = value;
      }
      dump_.gpu_places.push_back(gpu.place);
      if (const double rate = pcie_link_bytes_per_s(gpu.pci); rate > 0) link_rates.insert(rate);
      highest_number = std::max(highest_number, gpu.pci.child("gpu").attribute("dev").as_int());
    }
    if (!link_rates.empty()) dump_.pcie_bytes_per_s = *link_rates.begin();
    if (link_rates.size() > 1) note("The GPUs' PCIe links differ in speed; all are given the slowest.");
    if (highest_number >= std::ssize(gpus_)) {
      note(fmt::format("The dump has only the {} GPUs that its job used, of a node that also has a GPU {}.",
                       gpus_.size(), highest_number));
    }
  }

  void read_nvlinks() {
    std::map<std::pair<int, int>, int> links_between;
    std::set<int> switch_links;
    bool has_self_links = false;
    bool is_complete = true;
    int from = 0;
    const char* const link_tag = dump_.is_amd ? "xgmi" : "nvlink";
    for (const auto& [bus, gpu] : gpus_) {
      // NCCL fills in the vendor and the NVLinks together, so a GPU with neither is only a hint.
      is_complete &= gpu.pci.child("gpu") && (gpu.pci.attribute("vendor") || gpu.pci.child("gpu").child(link_tag));
      int to_switches = 0;
      for (const pugi::xml_node nvlink : gpu.pci.child("gpu").children(link_tag)) {
        const int count = whole_number(xml_text(nvlink, "count")).value_or(0);
        if (count < 1 || count > 64) throw error(nvlink, fmt::format("<{}> needs a count from 1 to 64", link_tag));
        const auto peer = gpus_.find(xml_text(nvlink, "target"));
        if (xml_text(nvlink, "tclass") == "0x068000") {
          // A sandbox names each peer as the switch, and repeats the same links for every one.
          to_switches = peer == gpus_.end() ? to_switches + count : std::max(to_switches, count);
        } else if (peer != gpus_.end() && peer->first == bus) {
          has_self_links = true;
        } else if (peer != gpus_.end()) {
          links_between[std::minmax<int>(from, std::distance(gpus_.begin(), peer))] = count;
        }
      }
      if (to_switches > 64) throw error(gpu.pci, "this GPU has over 64 NVLinks");
      switch_links.insert(to_switches);
      ++from;
    }
    if (!is_complete) return;
    if (*switch_links.rbegin() > 0) return set_switch_links(*switch_links.begin(), *switch_links.rbegin());
    if (has_self_links) {
      dump_.nvlink_notes.emplace_back(
          "A GPU's <nvlink> names that GPU itself, so the file does not say which GPUs are bridged and they are left "
          "on PCIe. Add 'nvidia-smi topo -m' to get the bridges.");
    }
    std::vector<NvlinkBond> bonds;
    bonds.reserve(links_between.size());
    for (const auto& [ends, links] : links_between) bonds.push_back({ends.first, ends.second, links});
    set_nvlinks(dump_, bonds);
  }

  void set_switch_links(int fewest, int most) {
    if (fewest == 0) {
      throw dump_error(dump_.file, 0, "only some GPUs have links to an NVSwitch; take the dump from a healthy node");
    }
    if (fewest < most) {
      dump_.nvlink_notes.push_back(
          fmt::format("A GPU has {0} NVLinks where others have {1}; all are given {0}.", fewest, most));
    }
    dump_.kind = NodeKind::nvswitch;
    dump_.nvlinks_per_gpu = fewest;
  }

  std::string_view text_;
  NodeDump dump_;
  std::map<std::string, XmlGpu> gpus_;  // by bus id
  std::vector<DumpedNic> loose_nics_;   // with no PCI device
  std::set<std::string> net_names_;
  int next_switch_ = 0;
  int devices_ = 0;
};

}  // namespace

NodeDump parse_nccl_xml(std::string_view text, const std::string& file) {
  if (std::ranges::count(text, '<') > max_xml_tags) {
    throw dump_error(file, 0, fmt::format("over {} XML tags, which is far more than a node has", max_xml_tags));
  }
  pugi::xml_document document;
  const auto parsed = document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const auto line = std::ranges::count(text.substr(0, parsed.offset), '\n') + 1;
    throw dump_error(file, static_cast<int>(line),
                     fmt::format("not valid XML ({}); is it cut short?", lower_case(parsed.description())));
  }
  const pugi::xml_node system = document.child("system");
  if (!system || system.next_sibling("system")) {
    throw dump_error(file, 0, "expected one <system> element, as in the file that NCCL_TOPO_DUMP_FILE writes");
  }
  return NcclXmlReader(text, file).read(system);
}

}  // namespace ringsim
