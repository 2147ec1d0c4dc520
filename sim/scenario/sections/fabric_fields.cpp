#include "sim/scenario/sections/fabric_fields.hpp"

#include "sim/scenario/sections/sites_field.hpp"
#include "sim/topology/network/host_list.hpp"

namespace ringsim {
namespace {

constexpr int most_nodes = 1 << 20;

Format<double> link_rate() { return as::bandwidth(0, 1e16); }
Format<double> link_delay() { return as::seconds(0, 10); }

/// One text in Slurm's notation, or a list of them.
Format<std::vector<std::string>> host_list_format() {
  const Format<std::vector<std::string>> texts = as::list(as::text());
  const Node any_scalar = any_of_schema({as::text().schema, as::integer(0, most_nodes).schema});
  return {[texts](const Node& node) {
            std::string joined;
            for (const std::string& text : texts.read(node)) joined += (joined.empty() ? "" : ",") + text;
            Node whole = node;
            whole.kind = Node::Kind::scalar;
            whole.text = joined;
            return whole.parse(expand_hosts);
          },
          [](const std::vector<std::string>& hosts) {
            return hosts.empty() ? Node::list() : Node::string(compress_hosts(hosts));
          },
          any_of_schema({any_scalar, Node::mapping({{"type", Node::string("array")}, {"items", any_scalar}})})};
}

Format<NvlinkBond> bond_format() {
  return as::record_needing<NvlinkBond>({"from", "to"},
                                        {{"from", "a GPU of the node", &NvlinkBond::first, as::integer(0, 1023)},
                                         {"to", "another", &NvlinkBond::second, as::integer(0, 1023)},
                                         {"links", "NVLinks between them", &NvlinkBond::links, as::integer(1, 64)}});
}

Format<PciePlace> place_format() {
  const Format<int> index = as::integer(0, 1023);
  return as::record<PciePlace>(
      {{"socket", "its CPU socket", &PciePlace::socket, index},
       {"switch", "its PCIe switch, if it has one", index.schema,
        [index](const Node& node, PciePlace& place) { place.pcie_switch = index.read(node); },
        [index](const PciePlace& place) { return place.pcie_switch < 0 ? Node() : index.write(place.pcie_switch); }}});
}

Format<std::vector<NamedSwitch>> switches_format() {
  const Format<std::vector<std::string>> hosts = host_list_format();
  const Format<NamedSwitch> one = as::record_needing<NamedSwitch>(
      {"name"}, {{"name", "the switch's name", &NamedSwitch::name, as::text()},
                 {"parent", "the switch above it", as::text().schema,
                  [](const Node& node, NamedSwitch& out) { out.parent = node.scalar(); },
                  [](const NamedSwitch& in) { return in.parent.empty() ? Node() : Node::string(in.parent); }},
                 {"hosts", "the nodes on it, as in gpu[001-016]", hosts.schema,
                  [hosts](const Node& node, NamedSwitch& out) { out.hosts = hosts.read(node); },
                  [hosts](const NamedSwitch& in) { return in.hosts.empty() ? Node() : hosts.write(in.hosts); }}});
  Format<std::vector<NamedSwitch>> all = as::list(one);
  all.read = [one](const Node& node) {
    std::vector<NamedSwitch> switches;
    std::size_t host_count = 0;
    for (const Node& item : node.items()) {
      host_count += switches.emplace_back(one.read(item)).hosts.size();
      if (host_count > max_hosts) throw item.error("the switches have over a million hosts");
    }
    return switches;
  };
  return all;
}

Format<GraphLink> graph_link_format() {
  return as::record_needing<GraphLink>({"from", "to", "bandwidth"},
                                       {{"from", "a host or a switch", &GraphLink::from, as::text()},
                                        {"to", "another", &GraphLink::to, as::text()},
                                        {"bandwidth", "one direction", &GraphLink::bytes_per_s, link_rate()},
                                        {"latency", "one way", &GraphLink::latency_s, link_delay()}});
}

Field<Fabric> nvlink_domains_field() {
  const Format<std::vector<int>> sizes = as::list(as::integer(1, 1024));
  return {"nodes_per_nvlink_domain", "nodes that share their NVSwitches; a list, where domains differ", sizes.schema,
          [sizes](const Node& node, Fabric& out) {
            std::vector<int> nodes = sizes.read(node);
            if (nodes.empty()) throw node.error("give a number, or one for each domain, as in [16, 13, 18]");
            set_nvlink_domains(out, std::move(nodes));
          },
          [sizes](const Fabric& in) {
            return in.nvlink_domain_nodes.empty() ? Node::number(in.nodes_per_nvlink_domain)
                                                  : sizes.write(in.nvlink_domain_nodes);
          }};
}

Fields<Fabric> node_fields() {
  return {
      {"node", "what joins the GPUs of a node", &Fabric::node, as::choice<NodeKind>()},
      {"gpus_per_node", "GPUs in a node", &Fabric::gpus_per_node, as::integer(1, 1024)},
      {"nvlink_bandwidth", "a GPU, one direction", &Fabric::nvlink_bytes_per_s, link_rate()},
      {"nvlink_latency", "GPU to GPU", &Fabric::nvlink_latency_s, link_delay()},
      nvlink_domains_field(),
      {"nvlinks", "a mesh's links; none: every pair alike", &Fabric::nvlinks, as::list(bond_format())},
      {"pcie_bandwidth", "a PCIe link of a node without NVSwitches", &Fabric::pcie_bytes_per_s, link_rate()},
      {"pcie_latency", "a PCIe link", &Fabric::pcie_latency_s, link_delay()},
      {"socket_bandwidth", "GPU traffic between two sockets", &Fabric::socket_bytes_per_s, link_rate()},
      {"sockets", "CPU sockets in a node", &Fabric::sockets, as::integer(1, 16)},
      {"gpus_per_pcie_switch", "1: no PCIe switches", &Fabric::gpus_per_pcie_switch, as::integer(1, 1024)},
      {"gpu_places", "where each GPU hangs; none: spread evenly", &Fabric::gpu_places, as::list(place_format())},
      {"nic_places", "where each NIC hangs; none: beside the GPUs", &Fabric::nic_places, as::list(place_format())},
      {"host_memory", "of a node", &Fabric::host_memory_bytes, as::bytes()},
      {"host_bandwidth", "a GPU to host memory, while all of them copy", &Fabric::host_bytes_per_s, link_rate()},
  };
}

Fields<Fabric> network_fields() {
  const Format<double> ratio = as::number(1, 1e6);
  return {
      {"network", "what joins the nodes", &Fabric::network, as::choice<NetworkKind>()},
      {"nodes", "in the cluster; 0: as many as the job needs", &Fabric::nodes, as::integer(0, most_nodes)},
      {"nics_per_node", "NICs that carry the GPUs' traffic", &Fabric::nics_per_node, as::integer(1, 1024)},
      {"nic_bandwidth", "a NIC, or a torus link; one direction", &Fabric::nic_bytes_per_s, link_rate()},
      {"nic_latency", "GPU to GPU through one switch, or a torus link", &Fabric::nic_latency_s, link_delay()},
      {"switch_latency", "each link between switches", &Fabric::switch_latency_s, link_delay()},
      {"rail_optimized", "each NIC of a node has its own leaf switch", &Fabric::rail_optimized, as::flag()},
      {"nodes_per_leaf", "on a leaf switch or a dragonfly's router", &Fabric::nodes_per_leaf,
       as::integer(1, most_nodes)},
      {"leaves_per_pod", "along one rail, or routers in a dragonfly's group; 0: two levels", &Fabric::leaves_per_pod,
       as::integer(0, most_nodes)},
      {"oversubscription", "a leaf's bandwidth down over that up", &Fabric::oversubscription, ratio},
      {"core_oversubscription", "the same at each level above", &Fabric::core_oversubscription, ratio},
      {"switches", "a tree written out switch by switch", &Fabric::switches, switches_format()},
      sites_field(),
      {"torus_dimensions", "of a torus whose shape follows the job", &Fabric::torus_dimensions, as::integer(1, 3)},
      {"torus_shape", "nodes along each axis", &Fabric::torus_shape, as::list(as::integer(1, most_nodes))},
      {"torus_wraps_from", "a shorter axis has open ends", &Fabric::torus_wraps_from, as::integer(1, most_nodes)},
      {"hosts", "the nodes of a graph", &Fabric::hosts, host_list_format()},
      {"links", "the links of a graph", &Fabric::links, as::list(graph_link_format())},
      {"routing", "how traffic takes equally short paths", &Fabric::routing, as::choice<PathChoice>()},
      {"ecmp_seed", "of the ECMP hash", &Fabric::ecmp_seed, as::count(0, 1'000'000'000)},
      {"placement", "the job's nodes in order; none: in segments", &Fabric::placement, host_list_format()},
      {"nodes_per_segment", "kept in one NVLink domain, as by Slurm's --segment; 1 fills the domains in turn",
       &Fabric::nodes_per_segment, as::or_auto(as::integer(1, 1024))},
      {"background_load", "the fraction of each link above the NICs that other jobs take", &Fabric::background_load,
       as::number(0, 0.999)},
      {"faults", "slow GPUs, and slow or dead NICs and links", &Fabric::faults, as::list(fault_format())},
  };
}

}  // namespace

const Fields<Fabric>& fabric_fields() {
  static const Fields<Fabric> fields = [] {
    Fields<Fabric> all = node_fields();
    for (Field<Fabric>& field : network_fields()) all.push_back(std::move(field));
    return all;
  }();
  return fields;
}

}  // namespace ringsim
