#pragma once

// Constants fitted to measured jobs; docs/calibration.md is their manual.

#include <string>
#include <vector>

#include "ringsim/export.hpp"
#include "ringsim/results.hpp"

namespace ringsim {

/// A scenario with a layout and `measured.step_time`. A calibration of its own is ignored.
struct MeasuredRun {
  std::string name;  // shown in results, and not stored
  LoadedScenario scenario;
};

namespace detail {
struct RunFitState;
}  // namespace detail

class RINGSIM_API RunFit : public detail::Shared<detail::RunFitState> {
 public:
  using Shared::Shared;

  struct Run {
    std::string name;
    double measured_s = 0;
    double uncalibrated_s = 0;
    double calibrated_s = 0;
    bool is_explained = false;  // otherwise it had little weight
  };

  /// In the order given.
  std::vector<Run> runs() const;
  /// False if every run is too far off for the constants. The calibration then does little but widen ranges.
  bool explains_a_run() const;
  std::vector<std::string> notes() const;

  /// The file, or the value, for a scenario's `calibration`.
  std::string yaml() const;
  std::string text() const;
  std::string json() const;
};

}  // namespace ringsim
