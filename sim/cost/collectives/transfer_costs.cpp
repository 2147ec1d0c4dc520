#include "sim/cost/collectives/transfer_costs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>

#include "sim/cost/collectives/dispatch_model.hpp"
#include "sim/cost/time_ratios.hpp"
#include "sim/topology/traffic/communicator.hpp"

namespace ringsim {
namespace {

ChannelCounts channels_at(const NcclModel& nccl, CommunicatorShape shape, double nic_bytes_per_s,
                          double nvlink_bytes_per_s) {
  shape.nic_bytes_per_s = nic_bytes_per_s;
  double& nvlink = shape.narrowest_nvlink_bytes_per_s;
  if (nvlink > 0 && std::isfinite(nvlink)) nvlink = nvlink_bytes_per_s;
  return {nccl_channels(nccl, shape), nccl_channels_per_peer(nccl, shape)};
}

/// What all the transfers of a communicator have in common. Without NCCL, that is only its size.
LinkLoads common_link_loads(const Communicator& communicator, const Fabric& fabric, const NcclModel* nccl) {
  LinkLoads link_loads{.shape = {.ranks = communicator.rank_count()}};
  if (nccl == nullptr) return link_loads;
  TransferShape& shape = link_loads.shape;
  const int nics_per_gpu = std::max(1, fabric.nics_per_node / fabric.gpus_per_node);
  const CommunicatorShape sizes{shape.ranks, communicator.domain_count(), communicator.nics_per_domain(),
                                fabric.nic_bytes_per_s * nics_per_gpu, communicator.narrowest_nvlink_bytes_per_s()};
  shape.domains = sizes.domains;
  shape.channels = nccl_channels(*nccl, sizes);
  shape.channels_per_peer = nccl_channels_per_peer(*nccl, sizes);
  constexpr double usual_nic_bytes_per_s = 50e9;  // a DGX H100's, where NCCL's figures were fitted
  constexpr double usual_nvlink_bytes_per_s = 450e9;
  link_loads.on_slowest_links = channels_at(*nccl, sizes, 1, 1);
  link_loads.on_usual_links = channels_at(*nccl, sizes, usual_nic_bytes_per_s, usual_nvlink_bytes_per_s);
  return link_loads;
}

/// Fills in what its links give the shape.
void add_link_rates(const Topology& topology, LinkLoads& flow) {
  TransferShape& shape = flow.shape;
  shape.unshared_bytes_per_s = std::numeric_limits<double>::max();
  for (const LinkLoad& load : flow.loads) {
    const double bytes_per_s = topology.link_bytes_per_s(load.link) / load.weight;
    double& least = is_scale_up(topology.link_kind(load.link)) ? shape.scale_up_bytes_per_s : shape.network_bytes_per_s;
    least = least == 0 ? bytes_per_s : std::min(least, bytes_per_s);
    shape.unshared_bytes_per_s = std::min(shape.unshared_bytes_per_s, bytes_per_s);
  }
}

LinkLoads link_loads_of(const Topology& topology, std::vector<int> gpus, LinkTraffic traffic, LinkLoads link_loads) {
  link_loads.shape.route_latency_s = traffic.latency_s;
  link_loads.shape.share = traffic.share;
  link_loads.gpus = std::move(gpus);
  link_loads.loads = std::move(traffic.loads);
  add_link_rates(topology, link_loads);
  return link_loads;
}

/// Of a communicator with these channels. An all-reduce's algorithm depends on the links, so it counts as the leaner
/// one.
int channels_used(const NcclModel& nccl, TransferShape shape, ChannelCounts counts, double size_bytes) {
  if (shape.collective == Collective::sendrecv || shape.collective == Collective::all_to_all) {
    shape.channels = counts.in_all;
    shape.channels_per_peer = counts.per_peer;
    return nccl_choice(nccl, shape, size_bytes).channels;
  }
  return may_use_nvls(nccl, shape) ? std::min(counts.in_all, nccl.nvls_channels) : counts.in_all;
}

LinkTraffic traffic_of(const Communicator& communicator, Collective collective, std::span<const int> gpus) {
  if (collective == Collective::sendrecv) return communicator.shift(gpus);
  return collective == Collective::all_to_all ? communicator.all_to_all() : communicator.rings();
}

TransferCost ideal_cost(const TransferShape& shape, double size_bytes) {
  const double bytes = size_bytes * sent_per_byte(shape.collective, shape.ranks) * shape.share;
  return {shape.route_latency_s, bytes, shape.unshared_bytes_per_s};
}

/// A slower transfer holds its links for longer. A faster one stops at their rating.
TransferCost calibrated(TransferCost cost, const TimeRatios& ratios, const TransferShape& shape, double size_bytes) {
  const double ratio = ratios[shape.network_bytes_per_s > 0 ? Constant::network : Constant::scale_up];
  const TransferCost ideal = ideal_cost(shape, size_bytes);
  const double least_bytes = std::min(cost.bytes, ideal.bytes * (cost.max_bytes_per_s / ideal.max_bytes_per_s));
  cost.bytes = std::max(ratio * cost.bytes, least_bytes);
  // The route's own latency is distance, which no software changes.
  const double distance_s = std::min(cost.latency_s, shape.route_latency_s);
  cost.latency_s += (ratios[Constant::latency] - 1) * (cost.latency_s - distance_s);
  return cost;
}

}  // namespace

TransferCosts::TransferCosts(const Topology& topology, const NcclModel& nccl, bool ideal, const TimeRatios* ratios)
    : topology_(&topology), nccl_(&nccl), ideal_(ideal), ratios_(ratios) {}

LinkLoads TransferCosts::collective(Collective collective, std::span<const int> gpus) const {
  if (gpus.size() < 2) throw InternalError("a collective needs at least two GPUs");
  const Communicator communicator(*topology_, gpus, nccl_->pxn);
  LinkLoads common = common_link_loads(communicator, topology_->fabric(), ideal_ ? nullptr : nccl_);
  common.shape.collective = collective;
  LinkTraffic traffic = traffic_of(communicator, collective, gpus);
  // The steps were fitted on fabrics whose routes, a NIC and up to five switches, take less than this.
  constexpr double usual_route_s = 6e-6;
  const double fitted_s = std::max(usual_route_s, nccl_->network_step_s);
  common.shape.long_hop_s = std::max(0.0, traffic.latency_s - fitted_s);
  common.shape.mean_long_hop_s = std::max(0.0, traffic.latency_s - traffic.spread_s - fitted_s);
  return link_loads_of(*topology_, {gpus.begin(), gpus.end()}, std::move(traffic), common);
}

LinkLoads TransferCosts::dispatch(const Dispatch& dispatch, std::span<const int> gpus) const {
  const Communicator communicator(*topology_, gpus, false);  // each GPU drives its own NIC
  const TransferShape shape{.collective = Collective::all_to_all,
                            .ranks = communicator.rank_count(),
                            .domains = communicator.domain_count(),
                            .dispatch = dispatch,
                            .dispatch_copies = dispatch_copies(communicator, dispatch)};
  return link_loads_of(*topology_, {gpus.begin(), gpus.end()}, dispatch_traffic(communicator, dispatch),
                       {.shape = shape});
}

void TransferCosts::route_sends(std::span<const int> gpus, std::span<const int> receivers, bool is_batched,
                                std::span<LinkLoads> flows) const {
  Communicator communicator(*topology_, is_batched ? gpus : gpus.first(1), nccl_->pxn);
  LinkLoads common;
  std::optional<std::tuple<int, double>> common_to;  // a pair's channels follow from its domains and its NVLink
  for (std::size_t rank = 0; rank < gpus.size(); ++rank) {
    LinkLoads& flow = flows[rank];
    if (receivers[rank] < 0) {
      flow.gpus.clear();
      flow.loads.clear();
      flow.shape = {};
      continue;
    }
    flow.gpus = {gpus[rank], gpus[receivers[rank]]};
    if (!is_batched) communicator.assign(flow.gpus);
    if (!is_batched || !common_to) {
      const std::tuple sizes{communicator.domain_count(), communicator.narrowest_nvlink_bytes_per_s()};
      if (std::exchange(common_to, sizes) != sizes)
        common = common_link_loads(communicator, topology_->fabric(), ideal_ ? nullptr : nccl_);
    }
    flow.shape = common.shape;
    flow.on_slowest_links = common.on_slowest_links;
    flow.on_usual_links = common.on_usual_links;
    flow.shape.is_unbatched = !is_batched;
    flow.shape.route_latency_s = communicator.send(flow.gpus.front(), flow.gpus.back(), flow.loads);
    add_link_rates(*topology_, flow);
  }
}

TransferCost TransferCosts::cost(const TransferShape& shape, double size_bytes) const {
  if (ideal_) return ideal_cost(shape, size_bytes);
  const TransferCost usual =
      shape.dispatch.is_used() ? dispatch_cost(shape, size_bytes) : nccl_choice(*nccl_, shape, size_bytes).cost;
  return ratios_ == nullptr ? usual : calibrated(usual, *ratios_, shape, size_bytes);
}

double TransferCosts::unshared_seconds(const TransferShape& shape, double size_bytes) const {
  return cost(shape, size_bytes).unshared_seconds();
}

HeldSms TransferCosts::held_sms(const LinkLoads& flow, double size_bytes) const {
  if (ideal_ || !nccl_->holds_sms) return {};
  const TransferShape& shape = flow.shape;
  if (shape.dispatch.is_used()) {
    return {shape.dispatch.sms, shape.dispatch.sms > 0 ? unshared_seconds(shape, size_bytes) : 0};
  }
  const int fewest = channels_used(*nccl_, shape, flow.on_slowest_links, size_bytes);
  const int usual = channels_used(*nccl_, shape, flow.on_usual_links, size_bytes);
  const double seconds = unshared_seconds(shape, size_bytes);
  // Before rounding, NCCL adds a channel for each channel's worth of bandwidth, so that the bytes set their total time.
  const double sm_seconds =
      size_bytes * sent_per_byte(shape.collective, shape.ranks) / nccl_->network_channel_bytes_per_s;
  return {usual, std::min(seconds, std::max(sm_seconds, fewest * seconds) / usual)};
}

HeldSms TransferCosts::held_sms(std::span<const LinkLoads> flows, double size_bytes) const {
  HeldSms all;
  for (const LinkLoads& flow : flows) {
    const HeldSms held = held_sms(flow, size_bytes);
    if (flow.shape.is_unbatched && held.sms > 0) {  // a kernel of its own
      all = {all.sms + held.sms, (all.sms * all.seconds + held.sms * held.seconds) / (all.sms + held.sms)};
    } else {
      all = {std::max(all.sms, held.sms), std::max(all.seconds, held.seconds)};
    }
  }
  return all;
}

}  // namespace ringsim
