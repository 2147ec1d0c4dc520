#include "validation/runner/cli/failure_reporter.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <cstdio>
#include <random>
#include <utility>

#include "validation/runner/measure.hpp"

namespace ringsim::runner {

void complain(const Launch& launch, const std::string& problem) {
  fmt::print(stderr, "error: rank {} on {}: {}\n", launch.rank, host_name(), problem);
}

Failure current_failure() {
  try {
    throw;
  } catch (const PeerError& error) {
    return {Failure::symptom, error.what()};
  } catch (const std::bad_alloc&) {
    return {Failure::cause, "too little memory on the host; export a shorter context"};
  } catch (const std::exception& error) {
    return {Failure::cause, error.what()};
  }
}

void FailureReporter::join_peers(Backend& backend, const std::filesystem::path& rendezvous) {
  if (launch_.ranks == 1) return;
  std::random_device random;
  const std::string folder = text_of_each_rank(backend, fmt::format(".ringsim-{:08x}{:08x}", random(), random()))[0];
  std::vector<std::string> hosts = text_of_each_rank(backend, host_name());
  const std::scoped_lock lock(mutex_);
  roll_call_.emplace(rendezvous / folder, launch_.rank, std::move(hosts));
  listener_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex unshared;
    std::unique_lock waiting(unshared);
    std::condition_variable_any stopping;
    while (!stopping.wait_for(waiting, stop, RollCall::period, [&] { return stop.stop_requested(); })) {
      // The main thread may be inside NCCL or MPI, waiting for the rank that failed.
      if (roll_call_->is_called() && report({})) std::_Exit(fault);
    }
  });
}

bool FailureReporter::report(const Failure& failure) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_reported_, true)) return false;
  if (roll_call_) {
    roll_call_->answer(failure, [&](const std::string& message) { complain(launch_, message); });
  } else {
    complain(launch_, failure.text);
  }
  return true;
}

}  // namespace ringsim::runner
