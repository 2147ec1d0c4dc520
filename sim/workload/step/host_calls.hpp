#pragma once

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// What the host does for an op, beyond launching the kernels and transfers that are timed.
struct HostCall {
  int calls = 0;             // of Python modules or autograd functions
  int launches = 0;          // of kernels that are timed as a part of another, or too short to be timed
  bool is_replayed = false;  // from a CUDA graph, so that the host does nothing for it
};

HostCall host_call(const LayerContext& context, const LayerOp& op, Pass pass);

/// The GPU's wait for the host, once in a training step.
double step_stall_seconds(const Job& job);

}  // namespace ringsim
