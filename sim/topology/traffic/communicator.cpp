#include "sim/topology/traffic/communicator.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "sim/topology/wiring.hpp"

namespace ringsim {
namespace {

/// Weights are exact up to this on a GPU's own links, and rounded above it, to within 1%.
constexpr std::int64_t max_edge_weight = 128;

auto by_domain(const std::vector<GpuSeat>& seats) {
  return [&seats](int a, int b) { return std::pair{seats[a].domain, a} < std::pair{seats[b].domain, b}; };
}

}  // namespace

Communicator::Communicator(const Topology& topology, std::span<const int> gpus, bool pxn)
    : wiring_(&topology.wiring()), pxn_(pxn && topology.fabric().node == NodeKind::nvswitch) {
  assign(gpus);
}

void Communicator::assign(std::span<const int> gpus) {
  const std::vector<GpuSeat>& seats = wiring_->seats;
  if (gpus.empty() || std::ranges::min(gpus) < 0 || std::ranges::max(gpus) >= wiring_->gpus) {
    throw InternalError("a communicator has no GPU, or one outside the job");
  }
  gpus_.assign(gpus.begin(), gpus.end());
  if (!std::ranges::is_sorted(gpus_, by_domain(seats))) std::ranges::sort(gpus_, by_domain(seats));
  domain_starts_.clear();
  domain_starts_.reserve(std::min(rank_count(), wiring_->nodes.domain_count()) + 1);
  for (int rank = 0; rank < rank_count(); ++rank) {
    if (rank == 0 || seats[gpus_[rank]].domain != seats[gpus_[rank - 1]].domain) domain_starts_.push_back(rank);
  }
  domain_starts_.push_back(rank_count());
  nics_per_domain_ = domain_count() == 1 ? 0 : rank_count() / domain_count();
  std::vector<Crossing> usable;
  for (int domain = 0; domain < domain_count() && nics_per_domain_ > 1; ++domain) {
    list_usable_ports(domain, usable);
    nics_per_domain_ = std::min(nics_per_domain_, static_cast<int>(usable.size()));
  }
}

std::span<const int> Communicator::members(int domain) const {
  return {gpus_.begin() + domain_starts_[domain], gpus_.begin() + domain_starts_[domain + 1]};
}

void Communicator::list_usable_ports(int domain, std::vector<Crossing>& usable) const {
  usable.clear();
  usable.reserve(members(domain).size());
  for (const int gpu : members(domain)) {
    const int port = wiring_->seats[gpu].port;
    const auto known = std::ranges::find(usable, port, &Crossing::in_port);
    if (known == usable.end()) {
      usable.push_back({gpu, port, port});
    } else if (wiring_->layout.nearest_gpu[port % wiring_->layout.ports] == gpu % wiring_->layout.gpus) {
      known->gpu = gpu;
    }
  }
}

double Communicator::narrowest_nvlink_bytes_per_s() const {
  double narrowest = std::numeric_limits<double>::infinity();
  if (rank_count() == domain_count()) return narrowest;
  if (wiring_->fabric.node == NodeKind::pcie) return 0;
  if (wiring_->fabric.node != NodeKind::nvlink_mesh) return wiring_->fabric.nvlink_bytes_per_s;
  const int gpus = wiring_->layout.gpus;
  for (int domain = 0; domain < domain_count(); ++domain) {
    for (const int from : members(domain)) {
      for (const int to : members(domain)) {
        const double width = wiring_->layout.nvlinks[from % gpus][to % gpus] * wiring_->layout.bytes_per_s_per_nvlink;
        if (from != to) narrowest = std::min(narrowest, width);
      }
    }
  }
  return narrowest;
}

// NCCL relays only through a GPU of the same communicator (ncclTopoGetNetDev, search.cc). Of those that share the NIC,
// any will do.
int Communicator::sending_port(int gpu, int receiver_rail) const {
  const NodeLayout& layout = wiring_->layout;
  const int own = wiring_->seats[gpu].port;
  const int on_rail = own - wiring_->seats[gpu].rail + receiver_rail;
  if (own == on_rail || !wiring_->network->is_alive(on_rail)) return own;
  if (wiring_->fabric.network == NetworkKind::rail_only) return on_rail;
  if (!pxn_) return own;
  const int node = gpu / layout.gpus;
  const auto first = std::ranges::lower_bound(gpus_, node * layout.gpus, by_domain(wiring_->seats));
  for (auto relay = first; relay != gpus_.end() && *relay / layout.gpus == node; ++relay) {
    const int position = *relay % layout.gpus;
    if (layout.nearest_port[position] == receiver_rail || layout.nearest_gpu[receiver_rail] == position) return on_rail;
  }
  return own;
}

void Communicator::add_route(int from_gpu, int to_gpu, Path& path) const {
  const NodeLinks& nodes = wiring_->nodes;
  const GpuSeat& from = wiring_->seats[from_gpu];
  const GpuSeat& to = wiring_->seats[to_gpu];
  if (from.domain == to.domain) return nodes.add_route(from_gpu, to_gpu, path);
  const auto [out, in] = wiring_->joined_ports(sending_port(from_gpu, to.rail), to.port);
  if (out != from.port || !from.is_at_port) nodes.add_route_to_port(from_gpu, out, path);
  wiring_->network->add_route(out, in, path);
  if (in != to.port || !to.is_at_port) nodes.add_route_from_port(in, to_gpu, path);
}

double Communicator::send(int from_gpu, int to_gpu, std::vector<LinkLoad>& loads) const {
  constexpr int usual_links = 8;
  path_.clear();
  path_.reserve(usual_links);
  add_route(from_gpu, to_gpu, path_);
  loads.resize(path_.size());
  std::ranges::transform(path_, loads.begin(), [](LinkId link) { return LinkLoad{link, 1}; });
  return wiring_->table.latency_s(path_);
}

LinkTraffic Communicator::shift(std::span<const int> order) const {
  double latency_s = 0;
  Path path;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    path.clear();
    add_route(order[rank], order[(rank + 1) % order.size()], path);
    wiring_->loads.add(path, 1);
    latency_s = std::max(latency_s, wiring_->table.latency_s(path));
  }
  return take_traffic(1, latency_s);
}

LinkTraffic Communicator::take_traffic(double share, double latency_s) const {
  const std::vector<LoadSum::Entry> entries = wiring_->loads.take();
  if (entries.empty()) return {{}, share, latency_s};
  const auto rated = [&](LinkId link) { return wiring_->table.cable_of(link).rated_bytes_per_s; };
  std::int64_t divisor = 0;
  std::int64_t heaviest_edge = 0;
  LoadSum::Entry tightest = entries.front();
  for (const LoadSum::Entry& entry : entries) {
    if (entry.weight != divisor) divisor = std::gcd(divisor, entry.weight);
    const LinkKind kind = wiring_->table.cable_of(entry.link).kind;
    if (kind != LinkKind::uplink && kind != LinkKind::core && kind != LinkKind::site)
      heaviest_edge = std::max(heaviest_edge, entry.weight);
    if (entry.weight * rated(tightest.link) > tightest.weight * rated(entry.link)) tightest = entry;
  }

  // Rounding keeps the tightest link exact, and with it the time that the operation takes alone.
  const bool is_exact = heaviest_edge <= max_edge_weight * divisor;
  const double tightest_weight = std::ceil(static_cast<double>(tightest.weight) * max_edge_weight / heaviest_edge);
  const double unit = is_exact ? divisor : tightest.weight / tightest_weight;
  LinkTraffic traffic{{}, share * unit, latency_s};
  traffic.loads.reserve(entries.size());
  for (const LoadSum::Entry& entry : entries) {
    double weight = entry.weight == unit ? 1 : std::round(entry.weight / unit);
    if (!is_exact) weight = std::min(weight, std::floor(tightest_weight * (rated(entry.link) / rated(tightest.link))));
    traffic.loads.push_back({entry.link, std::max(1, static_cast<int>(weight))});
  }
  return traffic;
}

}  // namespace ringsim
