#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "validation/runner/device.hpp"
#include "validation/runner/watchdog.hpp"

namespace ringsim::runner {

/// Long work on the hosts, of which the processes have unequal shares. They meet a few times a second, so that the
/// watchdog of one that is done does not take the others for dead.
class HostWork {
 public:
  /// Returns the values of all processes in turn. Each gives as many.
  using Exchange = std::function<std::vector<double>(const std::vector<double>&)>;

  HostWork(Watchdog& watchdog, Exchange exchange) : watchdog_(&watchdog), exchange_(std::move(exchange)) {}

  /// To be called after each short piece of work. The activity must outlive the object.
  void progress(const char* activity);

  /// Returns once every process has called it.
  void finish();

  /// Finishes, and returns the values of all processes in turn. Each may give any number.
  std::vector<double> from_all_processes(std::vector<double> own);

 private:
  /// Whether any process is still working.
  bool meet(bool is_working);

  Watchdog* watchdog_;
  Exchange exchange_;
  const char* activity_ = nullptr;
  std::chrono::steady_clock::time_point met_at_ = std::chrono::steady_clock::now();
};

// These move a slab that has all its columns between a device and the host, a few megabytes at a time. A row is one
// token of one sequence.

/// Calls fill(values, row) for each row, with zeros in `values`.
void upload_rows(Device& device, const Slab& to, HostWork& work,
                 const std::function<void(std::span<float>, std::int64_t)>& fill);

/// Quickest for rows in rising order.
class RowReader {
 public:
  RowReader(Device& device, const Slab& slab) : device_(&device), slab_(slab) {}

  /// Valid until the next call.
  const float* operator[](std::int64_t row);

 private:
  Device* device_;
  Slab slab_;
  std::int64_t first_ = 0;
  std::vector<float> values_;
};

}  // namespace ringsim::runner
