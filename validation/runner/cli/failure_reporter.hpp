#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>

#include "validation/runner/backend.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/roll_call.hpp"

namespace ringsim::runner {

enum Status { done = 0, check_failed = 1, bad_input = 2, fault = 3 };

void complain(const Launch& launch, const std::string& problem);

/// Of the exception that is being handled, which must be a std::exception.
Failure current_failure();

/// Prints one message for this rank, from whichever thread first learns of a failure.
class FailureReporter {
 public:
  explicit FailureReporter(Launch launch) : launch_(std::move(launch)) {}

  /// All ranks call it together. From then on, a failure of one ends the processes of the others too.
  void join_peers(Backend& backend, const std::filesystem::path& rendezvous);

  /// Returns whether it was the first.
  bool report(const Failure& failure);

 private:
  Launch launch_;
  std::mutex mutex_;
  bool has_reported_ = false;
  std::optional<RollCall> roll_call_;
  std::jthread listener_;
};

}  // namespace ringsim::runner
