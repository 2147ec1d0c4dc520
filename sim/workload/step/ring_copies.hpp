#pragma once

#include "sim/schedule/attention_schedule.hpp"
#include "sim/workload/software.hpp"
#include "sim/workload/step/kernel_timer.hpp"

namespace ringsim {

/// PyTorch's own ring, which torchtitan has left, can gather K and V. It still takes their blocks one at a time, and
/// passes their gradients from rank to rank.
bool steps_through_gathered_keys(const Software& software, const AttentionScheme& scheme);

/// The passes over memory that a framework makes around an `attend` or `attend_backward`, beyond the schedule's own.
KernelWork ring_copies(KernelTimer& timer, const Software& software, const AttentionScheme& scheme,
                       const Instruction& instruction);

}  // namespace ringsim
