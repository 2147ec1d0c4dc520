#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "sim/engine/flow_times.hpp"

namespace ringsim {

/// Sees each operation's start and end on every rank.
using OperationObserver =
    std::function<void(const Operation&, std::span<const double> starts, std::span<const double> ends)>;

struct RecurrenceOptions {
  Cause last_cause = Cause::host;  // operations of later causes take no time
  bool waits_for_peers = true;
  OperationObserver observer;
};

/// When each rank ends the block, if all start it at 0 and every flow's time is known beforehand.
std::vector<double> run_recurrence(const Block& block, const StageGraph& graph, const BlockTransfers& transfers,
                                   const BlockTransfers::FlowSeconds& flow_seconds, const std::stop_token& stop,
                                   const RecurrenceOptions& options);

/// The time of an operation that is no transfer, on one rank.
double local_seconds(const Operation& operation, const StageGraph& graph, int rank);

/// The mean over the stage's ranks of the kernel time that is booked under `cause`.
double mean_kernel_seconds(const Block& block, const StageGraph& graph, Cause cause);

}  // namespace ringsim
