#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace ringsim::runner {

/// Notices when a run stops making progress. A call into MPI, NCCL or the driver cannot be cancelled, so `expire`
/// is called on the watchdog's own thread and is expected to end the process.
class Watchdog {
 public:
  Watchdog() = default;  // never expires
  Watchdog(double timeout_s, std::function<void(const std::string& activity)> expire);

  /// Starts the deadline anew, for an activity such as "waiting for the other ranks to start".
  void expect(const std::string& activity);

  /// The latest activity and its seconds so far, for a caller that keeps the deadline itself.
  std::pair<std::string, double> activity();

 private:
  std::mutex mutex_;
  std::condition_variable_any stopping_;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
  std::string activity_ = "starting";
  std::jthread thread_;
};

}  // namespace ringsim::runner
