#pragma once

#include "validation/runner/task.hpp"

namespace ringsim::runner {

/// The end of the tasks from `first` on that can be one NCCL group: sends and receives on one communicator that wait
/// for nothing more and do not depend on each other. A GPU with one work queue starts kernels in the order of their
/// launch, so a second transfer that waited for the first would hold up the attention behind it.
std::size_t end_of_transfer_group(const TaskList& tasks, std::size_t first);

}  // namespace ringsim::runner
