// A network connection has only its buffer in flight, and reuses a slot one round trip after it sent it
// (sendProxyProgress in transport/net.cc; the sizes are in init.cc). Only a long link makes that the limit.
#pragma once

#include "sim/cost/collectives/nccl_model.hpp"

namespace ringsim {

/// The choice, at no more than the rate that its channels' buffers allow over the transfer's longest route.
NcclChoice within_windows(NcclChoice choice, const NcclModel& nccl, const TransferShape& shape, double size_bytes);

}  // namespace ringsim
