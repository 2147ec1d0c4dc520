// File and function names in the comments are those of NCCL 2.29.2, or of RCCL for the MI300X.

#include "sim/cost/collectives/nccl_model.hpp"

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/cost/collectives/nccl_algorithms.hpp"
#include "sim/cost/collectives/nccl_windows.hpp"

namespace ringsim {
namespace {

constexpr double nominal_net_channel_bytes_per_s = 14e9;  // NCCL_P2P_PER_CHANNEL_NET_BW
constexpr double nominal_nvlink_bytes_per_s = 25e9;       // one link, from Volta to Hopper
constexpr double most_ring_channel_bytes_per_s = 25e9;    // ncclTopoDupChannels splits a faster ring in two
constexpr int max_channels = 64;

int channels_to_fill(double nic_bytes_per_s) {
  return std::clamp(std::ceil(nic_bytes_per_s / nominal_net_channel_bytes_per_s), 1.0, double{max_channels});
}

constexpr int rccl_node_gpus = 8;  // RCCL has rings ready for a whole node (rome_models.cc), and searches for any less

/// Two rings on each of a GPU's links to the others, doubled. init.cc gives groups of two and four more.
int rccl_part_of_node_channels(int ranks) {
  if (ranks == 2) return 32;
  return ranks == 4 ? 24 : 4 * (ranks - 1);
}

/// paths.cc: four on an xGMI link and two on PCIe, doubled within one node.
int rccl_local_peer_channels(const CommunicatorShape& shape) {
  return (shape.narrowest_nvlink_bytes_per_s > 0 ? 4 : 2) * (shape.domains == 1 ? 2 : 1);
}

}  // namespace

// search.cc lays a ring for each NIC, and it and connect.cc double them until each is about one channel's worth.
int nccl_channels(const NcclModel& nccl, const CommunicatorShape& shape) {
  if (is_rccl(nccl)) {
    const bool has_whole_nodes = shape.ranks >= rccl_node_gpus * shape.domains;
    if (has_whole_nodes && shape.domains > 1) return nccl.network_channels;
    if (!has_whole_nodes && shape.domains == 1) {
      return std::min(nccl.scale_up_channels, rccl_part_of_node_channels(shape.ranks));
    }
  }
  if (shape.domains == 1) return nccl.scale_up_channels;
  const int per_nic = std::max(2, power_of_two_above(channels_to_fill(shape.nic_bytes_per_s)));
  const double to_fill_nics = std::ceil(shape.nics_per_domain * shape.nic_bytes_per_s / most_ring_channel_bytes_per_s);
  const int most = std::max<double>(nccl.network_channels, std::min<double>(to_fill_nics, nccl.scale_up_channels));
  return std::min(most, shape.nics_per_domain * per_nic);
}

// ncclTopoComputeP2pChannels, paths.cc: the least that any peer gets, and across nodes less in a larger communicator.
int nccl_channels_per_peer(const NcclModel& nccl, const CommunicatorShape& shape) {
  const int available = power_of_two_above(nccl_channels(nccl, shape));
  const double nvlinks = std::round(shape.narrowest_nvlink_bytes_per_s / nominal_nvlink_bytes_per_s);
  int per_peer = std::clamp(2 * nvlinks, 2.0, double{max_channels});
  if (is_rccl(nccl) && std::isfinite(nvlinks)) per_peer = rccl_local_peer_channels(shape);
  const bool is_set = nccl.channels_per_net_peer > 0;
  if (shape.domains > 1) {
    per_peer = std::min(per_peer, is_set ? nccl.channels_per_net_peer : channels_to_fill(shape.nic_bytes_per_s));
  }
  per_peer = std::min(power_of_two_above(per_peer), available);
  if (shape.domains == 1 || is_set) return per_peer;
  while (per_peer > 1 && per_peer * ceil_div(shape.ranks, sends_per_batch) > available) per_peer /= 2;
  return per_peer;
}

NcclChoice nccl_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool by_sends = shape.collective == Collective::sendrecv || shape.collective == Collective::all_to_all;
  NcclChoice choice = by_sends ? point_to_point(nccl, shape, size_bytes) : fastest_collective(nccl, shape, size_bytes);
  if (by_sends) choice = within_windows(choice, nccl, shape, size_bytes);
  choice.cost.sms = nccl.holds_sms ? choice.channels : 0;
  return choice;
}

}  // namespace ringsim
