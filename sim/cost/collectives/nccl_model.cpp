// File and function names in the comments are those of NCCL 2.29.2, or of RCCL for the MI300X.

#include "sim/cost/collectives/nccl_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

constexpr double nominal_net_channel_bytes_per_s = 14e9;  // NCCL_P2P_PER_CHANNEL_NET_BW
constexpr double nominal_nvlink_bytes_per_s = 25e9;       // one link, from Volta to Hopper
constexpr double most_ring_channel_bytes_per_s = 25e9;    // ncclTopoDupChannels splits a faster ring in two
constexpr int max_channels = 64;
constexpr int sends_per_batch = 8;  // NCCL_MAX_DEV_WORK_P2P_PER_BATCH

/// A protocol's hops take this many times LL's (tuning.cc).
struct Protocol {
  const char* name;
  double payload;  // the share of its bytes that are data and not flags
  double extra_launch_s;
  double ring_scale_up_steps;
  double ring_network_steps;
  double tree_scale_up_steps;
  double tree_network_steps;
};

constexpr Protocol protocol_ll{"LL", 0.5, 0, 1, 1, 1, 5.0 / 2.7};
constexpr Protocol protocol_ll128{"LL128", 120.0 / 128, 14e-6 - 6.6e-6, 1.9 / 0.6, 4.0 / 2.7, 1.25 / 0.6, 8.5 / 2.7};
constexpr Protocol protocol_simple{"Simple", 1, 8.4e-6 - 6.6e-6, 3.4 / 0.6, 14 / 2.7, 4.0 / 0.6, 14 / 2.7};
// RCCL's table gives a Simple ring 320 us between nodes, which is no hop's time, so the tree's stands for it.
constexpr Protocol rccl_ll{"LL", 0.5, 0, 1, 1, 0.9 / 0.8, 10.5 / 9.5};
constexpr Protocol rccl_simple{"Simple", 1, 17e-6 - 12e-6, 2.1 / 0.8, 25 / 9.5, 2.3 / 0.8, 25 / 9.5};

bool is_ll(const Protocol& protocol) { return &protocol == &protocol_ll || &protocol == &rccl_ll; }

bool is_rccl(const NcclModel& nccl) { return nccl.library == CollectiveLibrary::rccl; }

int power_of_two_above(int value) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(value))); }

int channels_to_fill(double nic_bytes_per_s) {
  return std::clamp(std::ceil(nic_bytes_per_s / nominal_net_channel_bytes_per_s), 1.0, double{max_channels});
}

/// `bytes` over a link of weight 1, of whose rated bandwidth `efficiency` is payload.
struct Stage {
  double bytes = 0;
  double link_bytes_per_s = 0;  // 0: there is no such stage
  double efficiency = 1;
  double chunk_s = 0;

  double seconds() const { return link_bytes_per_s > 0 ? bytes / efficiency / link_bytes_per_s : 0; }
  /// In k chunks, filling the pipeline adds seconds / k and the chunks add k x chunk_s. This is the least of that sum.
  double fill_seconds() const { return 2 * std::sqrt(chunk_s * seconds()); }
};

/// The stages are pipelined, so the slowest sets the time, unless the channels need longer still.
NcclChoice pipelined(NcclChoice choice, const TransferShape& shape, double latency_s, const Stage& scale_up,
                     const Stage& network, double channel_seconds = 0) {
  const Stage& slowest = scale_up.seconds() > network.seconds() ? scale_up : network;
  // The latency is the least that filling the pipeline takes, so the two do not add.
  const double fill_s = std::max({latency_s, scale_up.fill_seconds(), network.fill_seconds()});
  const double seconds = std::max(slowest.seconds(), channel_seconds) + (fill_s - latency_s);
  double bytes_per_s = shape.unshared_bytes_per_s;
  if (slowest.seconds() > 0) bytes_per_s = std::min(bytes_per_s, slowest.bytes / slowest.efficiency / seconds);
  choice.cost = {latency_s, bytes_per_s * seconds, bytes_per_s};
  choice.is_channel_bound = channel_seconds > slowest.seconds();
  return choice;
}

/// addP2pToPlan, enqueue.cc: a message starts on its peer's share of the channels, and takes more as it grows.
int send_channels(const TransferShape& shape, double bytes) {
  int fair_share = shape.channels_per_peer;
  while (fair_share > 1 && std::int64_t{fair_share} * shape.ranks > power_of_two_above(shape.channels)) fair_share /= 2;
  const double least_part_bytes = 64 * kib;
  const double most_part_bytes = shape.domains > 1 ? 128 * kib : 16 * mib;
  int channels = std::clamp(std::ceil(bytes / least_part_bytes), 1.0, static_cast<double>(fair_share));
  while (bytes / channels > most_part_bytes && channels <= shape.channels_per_peer / 2) channels *= 2;
  return channels;
}

NcclChoice point_to_point(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool is_send = shape.collective == Collective::sendrecv;
  const bool is_remote = shape.network_bytes_per_s > 0;
  const double message_bytes = is_send ? size_bytes : size_bytes / shape.ranks;
  const int peers = is_send ? 1 : shape.ranks - 1;
  const int per_peer = send_channels(shape, message_bytes);
  const int channels = std::min<std::int64_t>(std::int64_t{per_peer} * peers, power_of_two_above(shape.channels));

  // A channel serves a batch of peers at once.
  const double lanes = std::min(1.0 * per_peer * peers, 1.0 * channels * sends_per_batch);
  double lane_bytes_per_s = nccl.scale_up_channel_bytes_per_s;
  if (is_remote) lane_bytes_per_s = nccl.network_channel_bytes_per_s;
  double latency_s = nccl.launch_latency_s + shape.route_latency_s;
  latency_s += is_remote ? nccl.network_send_latency_s : nccl.scale_up_send_latency_s;
  if (!is_send) latency_s += nccl.network_peer_s * (shape.ranks - 1.0 * shape.ranks / shape.domains);

  const double bytes = message_bytes * peers * shape.share;
  // A send is one hop with no pipeline to fill, while an all-to-all takes its peers in turns.
  const char* protocol = message_bytes / per_peer <= 16 * kib ? "LL" : "Simple";
  return pipelined({"send", protocol, channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, nccl.scale_up_efficiency, is_send ? 0 : nccl.chunk_s},
                   {bytes, shape.network_bytes_per_s, nccl.network_send_efficiency},
                   message_bytes * peers / (lanes * lane_bytes_per_s));
}

/// What all the channels of one rank can copy.
double copy_bytes_per_s(const NcclModel& nccl, const TransferShape& shape, const Protocol& protocol) {
  const double all_channels = shape.channels * nccl.scale_up_channel_bytes_per_s * protocol.payload;
  if (!is_ll(protocol)) return all_channels;
  return std::min(all_channels, shape.domains > 1 ? nccl.network_ll_bytes_per_s : nccl.scale_up_ll_bytes_per_s);
}

/// What long links add to one pass of a ring, or of a tree, over the domains or else the ranks.
double long_links_seconds(const TransferShape& shape, bool is_ring) {
  const int stops = shape.domains > 1 ? shape.domains : shape.ranks;
  return std::max(shape.long_hop_s, (is_ring ? stops - 1 : std::log2(stops)) * shape.mean_long_hop_s);
}

NcclChoice ring_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes, const Protocol& protocol) {
  const int passes = shape.collective == Collective::all_reduce ? 2 : 1;
  const double local_step_s = shape.domains > 1 ? nccl.proxied_step_s : nccl.scale_up_step_s;
  const double local_steps = shape.ranks - shape.domains;
  const double pass_s = local_steps * local_step_s * protocol.ring_scale_up_steps +
                        (shape.domains - 1) * nccl.network_step_s * protocol.ring_network_steps +
                        long_links_seconds(shape, true);
  const double latency_s = nccl.launch_latency_s + protocol.extra_launch_s + passes * pass_s;
  const double sent_bytes = size_bytes * sent_per_byte(shape.collective, shape.ranks);
  const double bytes = sent_bytes * shape.share;
  return pipelined({"ring", protocol.name, shape.channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, nccl.scale_up_efficiency * protocol.payload, nccl.chunk_s},
                   {bytes, shape.network_bytes_per_s, nccl.network_efficiency * protocol.payload},
                   sent_bytes / copy_bytes_per_s(nccl, shape, protocol));
}

double tree_chunk_s(const NcclModel& nccl, const TransferShape& shape) {
  return nccl.tree_chunk_s * std::log2(shape.ranks);
}

/// A tree sends the buffer up and down, so twice through each node's NICs. Two nodes just swap their halves.
Stage tree_network_stage(const NcclModel& nccl, const TransferShape& shape, double size_bytes, double payload) {
  const double efficiency = nccl.network_efficiency * payload;
  const double chunk_s = tree_chunk_s(nccl, shape);
  if (shape.domains == 2) return {size_bytes * shape.share, shape.network_bytes_per_s, efficiency, chunk_s};
  return {2 * size_bytes * shape.share, shape.network_bytes_per_s, efficiency * nccl.tree_efficiency, chunk_s};
}

NcclChoice tree_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes, const Protocol& protocol) {
  const double chain = 1.0 * shape.ranks / shape.domains - 1;
  const double pass_s = chain * nccl.scale_up_step_s * protocol.tree_scale_up_steps +
                        std::log2(shape.domains) * nccl.network_step_s * protocol.tree_network_steps +
                        long_links_seconds(shape, false);
  const double latency_s = nccl.launch_latency_s + protocol.extra_launch_s + 2 * pass_s;
  const Stage scale_up{2 * size_bytes * shape.share, shape.scale_up_bytes_per_s,
                       nccl.scale_up_efficiency * nccl.tree_efficiency * protocol.payload, tree_chunk_s(nccl, shape)};
  return pipelined({"tree", protocol.name, shape.channels}, shape, latency_s, scale_up,
                   tree_network_stage(nccl, shape, size_bytes, protocol.payload),
                   is_ll(protocol) ? 2 * size_bytes / copy_bytes_per_s(nccl, shape, protocol) : 0);
}

/// The switch adds: a GPU sends its whole buffer, and then the part that it owns. A tree joins the domains.
NcclChoice nvls_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  constexpr double nvls_latency_s = 25e-6;
  constexpr double nvls_network_steps = 20.9 / 2.7;
  const double latency_s = nvls_latency_s + 2 * std::log2(shape.domains) * nccl.network_step_s * nvls_network_steps +
                           2 * long_links_seconds(shape, false);
  const double bytes = size_bytes * (1 + 1.0 * shape.domains / shape.ranks) * shape.share;
  const double efficiency = nccl.nvls_efficiency * (shape.domains > 1 ? nccl.tree_efficiency : 1);
  return pipelined({"nvls", "Simple", nccl.nvls_channels}, shape, latency_s,
                   {bytes, shape.scale_up_bytes_per_s, efficiency, tree_chunk_s(nccl, shape)},
                   tree_network_stage(nccl, shape, size_bytes, 1));
}

NcclChoice fastest_collective(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool is_all_reduce = shape.collective == Collective::all_reduce;
  const Protocol& simple = is_rccl(nccl) ? rccl_simple : protocol_simple;
  const Protocol& ll = is_rccl(nccl) ? rccl_ll : protocol_ll;
  NcclChoice best = ring_choice(nccl, shape, size_bytes, simple);
  const auto consider = [&](const NcclChoice& choice) {
    if (choice.cost.unshared_seconds() < best.cost.unshared_seconds()) best = choice;
  };
  consider(ring_choice(nccl, shape, size_bytes, ll));
  if (nccl.ll128) consider(ring_choice(nccl, shape, size_bytes, protocol_ll128));
  if (is_all_reduce && shape.domains > 1) {
    consider(tree_choice(nccl, shape, size_bytes, simple));
    consider(tree_choice(nccl, shape, size_bytes, ll));
    if (nccl.ll128) consider(tree_choice(nccl, shape, size_bytes, protocol_ll128));
  }
  if (may_use_nvls(nccl, shape)) consider(nvls_choice(nccl, shape, size_bytes));
  return best;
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

bool may_use_nvls(const NcclModel& nccl, const TransferShape& shape) {
  return shape.collective == Collective::all_reduce && nccl.nvls_channels > 0 && shape.ranks > 2 * shape.domains;
}

NcclChoice nccl_choice(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool by_sends = shape.collective == Collective::sendrecv || shape.collective == Collective::all_to_all;
  NcclChoice choice = by_sends ? point_to_point(nccl, shape, size_bytes) : fastest_collective(nccl, shape, size_bytes);
  choice.cost.sms = nccl.holds_sms ? choice.channels : 0;
  return choice;
}

}  // namespace ringsim
