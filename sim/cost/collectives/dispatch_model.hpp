#pragma once

#include "sim/cost/collectives/transfer_shape.hpp"
#include "sim/topology/traffic/communicator.hpp"

namespace ringsim {

/// The links that it loads among the communicator's ranks.
LinkTraffic dispatch_traffic(const Communicator& communicator, const Dispatch& dispatch);

/// The copies of a token that a rank's SMs make, for each that it receives.
double dispatch_copies(const Communicator& communicator, const Dispatch& dispatch);

/// Of a shape whose `dispatch` is used.
TransferCost dispatch_cost(const TransferShape& shape, double size_bytes);

}  // namespace ringsim
