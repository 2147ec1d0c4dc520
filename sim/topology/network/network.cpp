#include "sim/topology/network/network.hpp"

#include <bit>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// `nic_latency` is for GPUs that each have a NIC beside them. One that serves twice as many GPUs hangs a level higher
/// in the PCIe tree (a switch, a socket, both sockets), which is one more hop in the node. On other kinds of node,
/// routes cross that tree link by link instead.
double shared_nic_latency_s(const NetworkSite& site) {
  if (site.fabric.node != NodeKind::nvswitch) return 0;
  const auto sharers = static_cast<unsigned>(ceil_div(site.layout.gpus, site.layout.ports));
  return std::bit_width(sharers - 1) * site.fabric.nvlink_latency_s;
}

}  // namespace

bool Network::apply(const UplinkFault& /*fault*/) {
  throw KeyError("cluster.faults", "a " + name_of(site_.fabric.network) +
                                       " network has no leaves; name the two ends, as in {link: [a, b], dead: true}");
}

void Network::add_all_pairs(std::span<const Terminal> from, std::span<const Terminal> to, int weight,
                            LoadSum& loads) const {
  Path path;
  for (const Terminal& sender : from) {
    for (const Terminal& receiver : to) {
      path.clear();
      add_route(sender.port, receiver.port, path);
      loads.add(path, std::int64_t{weight} * sender.ranks * receiver.ranks);
    }
  }
}

void Network::add_nic(int port, int switch_vertex) {
  nic_cables_.resize(std::max<std::size_t>(nic_cables_.size(), port + 1));
  nic_cables_[port] =
      site_.table.add_cable(site_.nodes.port_vertex(port), switch_vertex, LinkKind::nic, site_.port_bytes_per_s(),
                            (site_.fabric.nic_latency_s + shared_nic_latency_s(site_)) / 2);
}

std::uint64_t Network::flow_hash(int from_port, int to_port, int salt) const {
  // SplitMix64's finaliser, spelt out because a seed must give the same routes with any library version.
  auto hash = static_cast<std::uint64_t>(site_.fabric.ecmp_seed);
  for (const int word : {from_port, to_port, salt}) {
    hash += 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(word);
    hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
    hash ^= hash >> 31;
  }
  return hash;
}

}  // namespace ringsim
