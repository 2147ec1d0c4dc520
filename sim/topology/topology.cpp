#include "sim/topology/topology.hpp"

#include "sim/core/printable.hpp"
#include "sim/topology/wiring.hpp"

namespace ringsim {

Topology::Topology(const Fabric& fabric, int gpus) {
  if (gpus < 1 || gpus > 1 << 20) throw KeyError("gpus", "must be from 1 to 1,048,576");
  check_fabric(fabric);
  wiring_ = std::make_unique<const Wiring>(fabric, gpus);
}

Topology::~Topology() = default;
Topology::Topology(Topology&&) noexcept = default;
Topology& Topology::operator=(Topology&&) noexcept = default;

const Fabric& Topology::fabric() const { return wiring_->fabric; }

int Topology::gpu_count() const { return wiring_->gpus; }

int Topology::link_count() const { return 2 * static_cast<int>(wiring_->table.cables.size()); }

double Topology::link_bytes_per_s(LinkId link) const {
  return std::max(1.0, wiring_->table.cable_of(link).bytes_per_s);
}

double Topology::link_rated_bytes_per_s(LinkId link) const { return wiring_->table.cable_of(link).rated_bytes_per_s; }

LinkKind Topology::link_kind(LinkId link) const { return wiring_->table.cable_of(link).kind; }

std::pair<std::string, std::string> Topology::link_ends(LinkId link) const {
  const Cable& cable = wiring_->table.cable_of(link);
  std::pair ends{wiring_->table.vertex_name(cable.from), wiring_->table.vertex_name(cable.to)};
  if (link == link_against(link / 2)) std::swap(ends.first, ends.second);
  return ends;
}

std::string Topology::link_name(LinkId link) const {
  const auto [from, to] = link_ends(link);
  return one_line(from + " -> " + to);
}

double Topology::gpu_slowdown(int gpu) const {
  const auto fault = wiring_->gpu_slowdowns.find(gpu);
  const int turns = fabric().node == NodeKind::one_gpu ? std::min(gpu_count(), fabric().gpus_per_node) : 1;
  return turns * (fault == wiring_->gpu_slowdowns.end() ? 1 : fault->second);
}

const std::vector<std::string>& Topology::notes() const { return wiring_->notes; }

}  // namespace ringsim
