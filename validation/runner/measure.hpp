#pragma once

#include "sim/records/measurement.hpp"
#include "validation/runner/backend.hpp"
#include "validation/runner/watchdog.hpp"

namespace ringsim::runner {

struct RunOptions {
  bool check = false;
  double warm_up_s = 1;  // a GPU's clock settles under load
  int iterations = 5;
};

/// A result differs from the one-rank result by more than rounding can.
class CheckFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Up to 255 bytes from each rank. Every process calls it.
std::vector<std::string> text_of_each_rank(Backend& backend, const std::string& own);

/// Runs the job's one layer. Every process calls it and gets the same result, but for the back end's name, which is
/// left to the caller.
Measurement measure(RunnerJob job, Backend& backend, const RunOptions& options, Watchdog& watchdog);

}  // namespace ringsim::runner
