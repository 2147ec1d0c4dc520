#include "sim/serving/pools/pool_network.hpp"

#include <algorithm>

#include "sim/serving/costs/worker.hpp"
#include "sim/topology/traffic/communicator.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {

PoolNetwork::PoolNetwork(const Topology& topology, int prefill_gpus, const Job& prefill, const Job& decode)
    : topology_(&topology),
      prefill_{0, prefill.gpus, schedulers_of(prefill.layout), scheduler_stride(prefill.layout)},
      decode_{prefill_gpus, decode.gpus, schedulers_of(decode.layout), scheduler_stride(decode.layout)},
      moves_(cache_moves(prefill, decode)),
      links_(topology.link_count()) {
  if (prefill.software.ideal) return;
  // NIXL and Mooncake copy by RDMA or the copy engines. They fill a link as NCCL's rings do, with no limit of channels.
  const NcclModel& nccl = prefill.cluster.nccl;
  const TimeRatios ratios = ratios_of(prefill);
  efficiency_ = {nccl.scale_up_efficiency, nccl.network_efficiency};
  time_ratio_ = {ratios[Constant::scale_up], ratios[Constant::network]};
  start_s_ = {ratios[Constant::latency] * nccl.scale_up_send_latency_s,
              ratios[Constant::latency] * nccl.network_send_latency_s};
}

const std::vector<PoolNetwork::Crossing>& PoolNetwork::crossings(int prefill_scheduler, int decode_scheduler) {
  const auto [known, is_new] = routes_.try_emplace(std::int64_t{prefill_scheduler} << 32 | decode_scheduler);
  if (!is_new) return known->second;
  const int from = prefill_.gpu_of(prefill_scheduler);
  const int to = decode_.gpu_of(decode_scheduler);
  const Communicator routes(*topology_, std::array{from, to}, false);  // each GPU drives its own NIC
  const auto is_remote = [&](const LinkLoad& load) { return !is_scale_up(topology_->link_kind(load.link)); };
  std::vector<Crossing> all;
  std::vector<LinkLoad> loads;
  for (const CacheMove& move : moves_) {
    const double route_s = routes.send(from + move.from, to + move.to, loads);
    const bool leaves_domain = std::ranges::any_of(loads, is_remote);
    for (const LinkLoad& load : loads) {
      const double stretch = std::max(1.0, time_ratio_[leaves_domain] / efficiency_[is_remote(load)]);
      all.push_back({load.link, move.window, stretch * move.token_bytes / topology_->link_bytes_per_s(load.link),
                     route_s + start_s_[leaves_domain]});
    }
  }
  const auto key = [](const Crossing& crossing) { return std::pair(crossing.link, crossing.window); };
  std::ranges::stable_sort(all, {}, key);
  std::vector<Crossing>& merged = known->second;
  for (const Crossing& crossing : all) {
    if (merged.empty() || key(merged.back()) != key(crossing)) merged.push_back({crossing.link, crossing.window});
    merged.back().token_s += crossing.token_s;
    merged.back().latency_s = std::max(merged.back().latency_s, crossing.latency_s);
  }
  return merged;
}

double PoolNetwork::occupy(LinkId link, double ready_s, double seconds) {
  LinkState& state = links_[link];
  state.busy_s += seconds;
  return state.free_s = std::max(state.free_s, ready_s) + seconds;
}

// Windows and states change with every chunk, so they go with the last.
void PoolNetwork::send_ahead(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens) {
  for (const Crossing& crossing : crossings(prefill_scheduler, decode_scheduler)) {
    if (crossing.window == 0) occupy(crossing.link, ready_s, tokens * crossing.token_s);
  }
}

double PoolNetwork::arrival_s(double ready_s, int prefill_scheduler, int decode_scheduler, std::int64_t tokens,
                              std::int64_t sent_ahead) {
  double latest_s = ready_s;
  for (const Crossing& crossing : crossings(prefill_scheduler, decode_scheduler)) {
    const std::int64_t sent = crossing.window == 0 ? tokens - sent_ahead : std::min(tokens, crossing.window);
    latest_s = std::max(latest_s, occupy(crossing.link, ready_s, sent * crossing.token_s) + crossing.latency_s);
  }
  return latest_s;
}

void PoolNetwork::reset() { std::ranges::fill(links_, LinkState{}); }

LinkId PoolNetwork::busiest_link() const {
  return std::ranges::max_element(links_, {}, &LinkState::busy_s) - links_.begin();
}

double PoolNetwork::busiest_link_s() const { return links_[busiest_link()].busy_s; }

std::string PoolNetwork::busiest_link_name() const { return topology_->link_name(busiest_link()); }

double PoolNetwork::sent_bytes(std::int64_t tokens) const {
  double bytes = 0;
  for (const CacheMove& move : moves_)
    bytes += move.token_bytes * (move.window == 0 ? tokens : std::min(tokens, move.window));
  return bytes;
}

}  // namespace ringsim
