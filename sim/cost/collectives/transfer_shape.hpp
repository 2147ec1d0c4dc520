#pragma once

#include <compare>

#include "sim/core/collectives.hpp"
#include "sim/core/dispatch.hpp"

namespace ringsim {

/// All that the cost of a transfer depends on, other than its size: equal shapes have equal costs.
struct TransferShape {
  Collective collective = Collective::sendrecv;
  int ranks = 0;  // of the communicator
  double route_latency_s = 0;
  // What a collective's longest hop, and its mean hop between domains, take beyond the fitted steps.
  double long_hop_s = 0;
  double mean_long_hop_s = 0;
  double unshared_bytes_per_s = 0;  // least over the links of bandwidth / weight
  double share = 1;                 // bytes over a link of weight 1, for each byte that one rank sends
  double scale_up_bytes_per_s = 0;  // as unshared_bytes_per_s, over the links inside nodes; 0: it loads none
  double network_bytes_per_s = 0;   // and over those between nodes
  int domains = 1;                  // nodes, or NVLink domains, that the communicator spans
  int channels = 0;                 // of the communicator
  int channels_per_peer = 0;        // the most that one send may use
  Dispatch dispatch;
  double dispatch_copies = 0;  // of a token that a rank's SMs make, for each that it receives
  int messages = 1;            // that a send is cut into; each gets its channels by its own size
  bool is_unbatched = false;   // a send that shares its kernel with no receive

  auto operator<=>(const TransferShape&) const = default;
};

/// A transfer waits for latency_s, then moves `bytes` at the lesser of max_bytes_per_s and its share of its links.
struct TransferCost {
  double latency_s = 0;
  double bytes = 0;            // over a link of weight 1, with the protocol's overhead
  double max_bytes_per_s = 0;  // positive, and at most shape.unshared_bytes_per_s
  int sms = 0;                 // that NCCL holds on each GPU meanwhile

  double unshared_seconds() const { return latency_s + bytes / max_bytes_per_s; }
  TransferCost part(double share) const { return {share * latency_s, share * bytes, max_bytes_per_s, sms}; }
};

}  // namespace ringsim
