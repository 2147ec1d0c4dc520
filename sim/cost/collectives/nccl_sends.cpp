// File and function names in the comments are those of NCCL 2.29.2, or of RCCL for the MI300X.

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/cost/collectives/nccl_algorithms.hpp"

namespace ringsim {
namespace {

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

}  // namespace

NcclChoice point_to_point(const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const bool is_send = shape.collective == Collective::sendrecv;
  const bool is_remote = shape.network_bytes_per_s > 0;
  const double message_bytes = is_send ? size_bytes : size_bytes / shape.ranks;
  const int peers = is_send ? 1 : shape.ranks - 1;
  const int per_peer = send_channels(shape, message_bytes / shape.messages);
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

}  // namespace ringsim
