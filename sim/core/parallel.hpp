#pragma once

#include <functional>

#include "sim/core/runtime.hpp"

namespace ringsim {

/// Calls `work` once for each index below `count`, in rising order of their starts, on the cores that are free. Calls
/// within `work` share those cores, if they pass on the runtime that it is given.
///
/// What each part reports to that runtime adds up to the progress of the whole, in thousandths, on the calling thread.
/// It throws what a plain loop would: the error of the first part that fails. Later parts are then cancelled.
void run_in_parallel(const Runtime& runtime, int count, const std::function<void(int, const Runtime&)>& work);

}  // namespace ringsim
