#pragma once

#include <atomic>
#include <cmath>
#include <filesystem>
#include <memory>

#include "ringsim/control.hpp"
#include "ringsim/errors.hpp"

namespace ringsim {

/// What a long computation needs from its caller. No result depends on it.
struct Runtime {
  std::filesystem::path simgrid_module;  // empty: the installed one
  Control control;
  std::shared_ptr<std::atomic<int>> free_cores = nullptr;  // within run_in_parallel; null: all but the caller's

  void throw_if_cancelled() const {
    if (control.stop.stop_requested()) throw Cancelled();
  }

  void report(int done, int total) const {
    if (control.on_progress) control.on_progress({done, total});
    throw_if_cancelled();
  }

  /// For a part of the work, whose progress is not that of the whole.
  Runtime for_part() const { return {simgrid_module, {control.stop}, free_cores}; }

  /// For the work from one share of the whole to another, which is reported in thousandths. It refers to this runtime.
  Runtime for_span(double first, double last) const {
    const auto on_progress = [=, this](const Progress& part) {
      report(static_cast<int>(1000 * std::lerp(first, last, 1.0 * part.done / part.total)), 1000);
    };
    return {simgrid_module, {control.stop, on_progress}, free_cores};
  }
};

}  // namespace ringsim
