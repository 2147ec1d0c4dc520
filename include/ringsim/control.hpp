#pragma once

#include <functional>
#include <stop_token>

namespace ringsim {

/// Counts whatever the call works through, such as a sweep's points.
struct Progress {
  int done = 0;
  int total = 0;
};

/// Follows and stops one long call.
struct Control {
  /// Once a stop is requested, from any thread, the call throws Cancelled.
  std::stop_token stop = {};
  /// Runs on the calling thread, and must not start a simulation. What it throws ends the call and leaves it.
  std::function<void(const Progress&)> on_progress = {};
};

}  // namespace ringsim
