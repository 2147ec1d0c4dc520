#pragma once

#include <span>
#include <vector>

#include "sim/core/collectives.hpp"
#include "sim/cost/collectives/nccl_model.hpp"
#include "sim/cost/collectives/transfer_shape.hpp"
#include "sim/topology/topology.hpp"

namespace ringsim {

struct TimeRatios;

struct ChannelCounts {
  int in_all = 0;
  int per_peer = 0;
};

/// One transfer among some GPUs, as the links that it loads. It does not depend on the transfer's size.
struct LinkLoads {
  std::vector<int> gpus;        // those that take part; for sendrecv, the sender and then the receiver
  std::vector<LinkLoad> loads;  // each link once; the weights are small whole numbers
  TransferShape shape;
  ChannelCounts on_slowest_links;  // what its communicator would get, whatever the rates of the links that it has
  ChannelCounts on_usual_links;
};

/// What a transfer takes from the kernels beside it.
struct HeldSms {
  int sms = 0;
  double seconds = 0;
};

/// The topology, the model and the ratios must outlive the object.
class TransferCosts {
 public:
  /// `ideal`: the route's latency, plus bytes over a share of the rated bandwidth.
  TransferCosts(const Topology& topology, const NcclModel& nccl, bool ideal, const TimeRatios* ratios = nullptr);

  /// One operation of the communicator `gpus`, which has at least two.
  LinkLoads collective(Collective collective, std::span<const int> gpus) const;

  /// The same for an all-to-all that DeepEP or HybridEP makes.
  LinkLoads dispatch(const Dispatch& dispatch, std::span<const int> gpus) const;

  /// Sends among `gpus`: gpus[i] sends to gpus[receivers[i]], or to nobody where that is -1. Overwrites flows[i] with
  /// that send, or with one that has no GPUs, so that a caller with many to route can reuse the memory. Sends that are
  /// not batched are plain isend and irecv, for which PyTorch gives each pair of GPUs a communicator and a stream.
  void route_sends(std::span<const int> gpus, std::span<const int> receivers, bool is_batched,
                   std::span<LinkLoads> flows) const;

  TransferCost cost(const TransferShape& shape, double size_bytes) const;

  /// The time of a transfer that has its links to itself.
  double unshared_seconds(const TransferShape& shape, double size_bytes) const;

  /// NCCL rounds its channels up, so that a faster link may hold more SMs for just as long. A job that lost by that
  /// would cap them. So neither figure grows as a link gets faster.
  HeldSms held_sms(const LinkLoads& flow, double size_bytes) const;
  /// Of all the flows that one GPU has in an operation.
  HeldSms held_sms(std::span<const LinkLoads> flows, double size_bytes) const;

 private:
  const Topology* topology_;
  const NcclModel* nccl_;
  bool ideal_;
  const TimeRatios* ratios_;
};

}  // namespace ringsim
