#include "sim/scenario/sections/fabric_fields.hpp"

namespace ringsim {
namespace {

Format<int> fault_index() { return as::integer(0, 1 << 20); }

/// The keys that say where the fault is, and then `bandwidth` or `dead`.
template <typename Part>
Format<Part> link_fault_format(Fields<Part> fields, const std::vector<std::string>& needed) {
  fields.emplace_back("bandwidth", "what is left of it", &Part::bytes_per_s, as::bandwidth(0));
  fields.emplace_back("dead", "true: nothing is left of it", as::flag().schema, [](const Node& node, Part&) {
    if (!as::flag().read(node)) throw node.error("remove the fault, or give its bandwidth");
  });
  Format<Part> format = as::record(fields);
  format.read = [needed, read = format.read](const Node& node) {
    Part part = read(node);
    for (const std::string& key : needed) node.at(key);
    if ((node.find("bandwidth") == nullptr) == (node.find("dead") == nullptr)) {
      throw node.error("give either a bandwidth, as in 'bandwidth: 50Gb/s', or 'dead: true'");
    }
    return part;
  };
  return format;
}

Format<GpuFault> gpu_fault_format() {
  return as::record<GpuFault>({{"gpu", "of the job, from 0", &GpuFault::gpu, fault_index()},
                               {"slowdown", "factor on its kernels' times", &GpuFault::slowdown, as::number(1, 1000)}});
}

Format<NicFault> nic_fault_format() {
  Format<std::string> number_or_name = as::text();
  number_or_name.schema = any_of_schema({number_or_name.schema, fault_index().schema});
  return link_fault_format<NicFault>({{"node", "its number from 0, or its host name", &NicFault::node, number_or_name},
                                      {"nic", "of the node, from 0", &NicFault::nic, fault_index()}},
                                     {"node", "nic"});
}

Format<UplinkFault> uplink_fault_format() {
  return link_fault_format<UplinkFault>({{"leaf", "along a rail, from 0", &UplinkFault::leaf, fault_index()},
                                         {"rail", "from 0", &UplinkFault::rail, fault_index()},
                                         {"uplink", "one cable of the leaf", &UplinkFault::uplink, fault_index()}},
                                        {"leaf", "uplink"});
}

Format<LinkFault> named_fault_format() {
  const Format<std::vector<std::string>> names = as::list(as::text());
  const auto read_ends = [names](const Node& node, LinkFault& fault) {
    const std::vector<std::string> ends = names.read(node);
    if (ends.size() != 2) throw node.error("give the link's two ends, as in [leaf0/rail0, spine]");
    fault.from = ends[0];
    fault.to = ends[1];
  };
  const auto write_ends = [names](const LinkFault& fault) { return names.write({fault.from, fault.to}); };
  return link_fault_format<LinkFault>({{"link", "the names of its two ends", names.schema, read_ends, write_ends}}, {});
}

}  // namespace

Format<Fault> fault_format() {
  static const std::tuple formats{gpu_fault_format(), nic_fault_format(), uplink_fault_format(), named_fault_format()};
  static const auto& gpu = std::get<0>(formats);
  static const auto& nic = std::get<1>(formats);
  static const auto& uplink = std::get<2>(formats);
  static const auto& link = std::get<3>(formats);
  const auto read = [](const Node& node) -> Fault {
    check_keys(node, {"gpu", "slowdown", "node", "nic", "leaf", "rail", "uplink", "link", "bandwidth", "dead"});
    if (node.find("gpu") != nullptr && node.find("slowdown") != nullptr) return gpu.read(node);
    if (node.find("node") != nullptr) return nic.read(node);
    if (node.find("leaf") != nullptr) return uplink.read(node);
    if (node.find("link") != nullptr) return link.read(node);
    throw node.error(
        "a fault is {gpu, slowdown}, or one of {node, nic}, {leaf, rail, uplink} and {link} with a bandwidth or dead");
  };
  const auto write = [](const Fault& fault) {
    return std::visit([]<typename Part>(const Part& part) { return std::get<Format<Part>>(formats).write(part); },
                      fault);
  };
  return {read, write, any_of_schema({gpu.schema, nic.schema, uplink.schema, link.schema})};
}

}  // namespace ringsim
