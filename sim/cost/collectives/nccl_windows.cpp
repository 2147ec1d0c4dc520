#include "sim/cost/collectives/nccl_windows.hpp"

#include <algorithm>
#include <string_view>

namespace ringsim {
namespace {

constexpr int slots_per_connection = 8;  // NCCL_STEPS
constexpr int shared_slots = 16;         // NCCL_SHARED_STEPS: of a channel, for all the peers of an all-to-all

/// Of the payload. LL and LL128 have buffers of their own, which hold flags too.
double collective_window_bytes(const NcclModel& nccl, std::string_view protocol) {
  constexpr double ll_bytes = (512 << 10) / 2.0;
  constexpr double ll128_bytes = 4'915'200 * 120.0 / 128;
  if (protocol == "LL") return ll_bytes;
  return protocol == "LL128" ? ll128_bytes : nccl.buffer_bytes;
}

/// How many times a connection on the longest route fills its window.
double window_count(const NcclChoice& choice, const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  const double chunk_bytes = std::min(nccl.send_chunk_bytes, nccl.buffer_bytes / slots_per_connection);
  if (shape.collective == Collective::sendrecv)
    return size_bytes / choice.channels / slots_per_connection / chunk_bytes;
  if (shape.collective == Collective::all_to_all) {
    // Half of the peers are taken to be far, as with two sites.
    const int slots = shape.ranks - 1 > choice.channels ? shared_slots : slots_per_connection;
    return size_bytes / 2 / choice.channels / slots / chunk_bytes;
  }
  // A tree's way up and its way down are connections of their own, and each carries the buffer once.
  const std::string_view algorithm = choice.algorithm;
  const double passes = algorithm == "tree" || algorithm == "nvls" ? 1 : sent_per_byte(shape.collective, shape.ranks);
  return passes * size_bytes / shape.channels / collective_window_bytes(nccl, choice.protocol);
}

}  // namespace

NcclChoice within_windows(NcclChoice choice, const NcclModel& nccl, const TransferShape& shape, double size_bytes) {
  constexpr double shortest_limiting_s = 25e-6;  // the fitted figures cover routes up to EFA's 21 us
  if (shape.network_bytes_per_s == 0 || shape.route_latency_s < shortest_limiting_s) return choice;
  // The first window leaves at once.
  const double seconds = (window_count(choice, nccl, shape, size_bytes) - 1) * 2 * shape.route_latency_s;
  TransferCost& cost = choice.cost;
  if (cost.bytes <= 0 || seconds * cost.max_bytes_per_s <= cost.bytes) return choice;
  cost.max_bytes_per_s = cost.bytes / seconds;
  choice.is_channel_bound = true;
  return choice;
}

}  // namespace ringsim
