#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/cost/collectives/nccl_model.hpp"

namespace ringsim {

inline constexpr int sends_per_batch = 8;  // NCCL_MAX_DEV_WORK_P2P_PER_BATCH

inline bool is_rccl(const NcclModel& nccl) { return nccl.library == CollectiveLibrary::rccl; }

inline int power_of_two_above(int value) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(value))); }

/// `bytes` over a link of weight 1, of whose rated bandwidth `efficiency` is payload.
struct TransferStage {
  double bytes = 0;
  double link_bytes_per_s = 0;  // 0: there is no such stage
  double efficiency = 1;
  double chunk_s = 0;

  double seconds() const { return link_bytes_per_s > 0 ? bytes / efficiency / link_bytes_per_s : 0; }
  /// In k chunks, filling the pipeline adds seconds / k and the chunks add k x chunk_s. This is the least of that sum.
  double fill_seconds() const { return 2 * std::sqrt(chunk_s * seconds()); }
};

/// The stages are pipelined, so the slowest sets the time, unless the channels need longer still.
inline NcclChoice pipelined(NcclChoice choice, const TransferShape& shape, double latency_s,
                            const TransferStage& scale_up, const TransferStage& network, double channel_seconds = 0) {
  const TransferStage& slowest = scale_up.seconds() > network.seconds() ? scale_up : network;
  // The latency is the least that filling the pipeline takes, so the two do not add.
  const double fill_s = std::max({latency_s, scale_up.fill_seconds(), network.fill_seconds()});
  const double seconds = std::max(slowest.seconds(), channel_seconds) + (fill_s - latency_s);
  double bytes_per_s = shape.unshared_bytes_per_s;
  if (slowest.seconds() > 0) bytes_per_s = std::min(bytes_per_s, slowest.bytes / slowest.efficiency / seconds);
  choice.cost = {latency_s, bytes_per_s * seconds, bytes_per_s};
  choice.is_channel_bound = channel_seconds > slowest.seconds();
  return choice;
}

/// A send or an all-to-all.
NcclChoice point_to_point(const NcclModel& nccl, const TransferShape& shape, double size_bytes);

NcclChoice fastest_collective(const NcclModel& nccl, const TransferShape& shape, double size_bytes);

}  // namespace ringsim
