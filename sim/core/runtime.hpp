#pragma once

#include <filesystem>

#include "ringsim/control.hpp"
#include "ringsim/errors.hpp"

namespace ringsim {

/// What a long computation needs from its caller. No result depends on it.
struct Runtime {
  std::filesystem::path simgrid_module;  // empty: the installed one
  Control control;

  void throw_if_cancelled() const {
    if (control.stop.stop_requested()) throw Cancelled();
  }

  void report(int done, int total) const {
    if (control.on_progress) control.on_progress({done, total});
    throw_if_cancelled();
  }

  /// For a part of the work, whose progress is not that of the whole.
  Runtime for_part() const { return {simgrid_module, {control.stop}}; }
};

}  // namespace ringsim
