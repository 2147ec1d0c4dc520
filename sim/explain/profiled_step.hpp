#pragma once

#include "sim/engine/timeline.hpp"
#include "sim/explain/trace_parts.hpp"

namespace ringsim {

/// A simulated step as a profiler would show it. A pipeline's bubble and the wait for a slower rank are communication,
/// and copies to the host are idle time.
class ProfiledStep {
 public:
  /// The timeline must list its kernels, and last `timeline_s`. Its times are multiplied by `scale`, and the GPUs are
  /// then idle for `stall_s`.
  ProfiledStep(Timeline timeline, Placement placement, double timeline_s, double scale, double stall_s);

  int stage_of(int gpu) const;
  PartSeconds parts(int gpu) const;
  Activity activity(int gpu) const;

 private:
  struct Place {
    int stage = 0;
    int track = 0;  // the timeline's rank that stands for it
  };
  Place place_of(int gpu) const;
  /// What a GPU does while it has no block to run.
  TracePart waiting_part() const;

  Timeline timeline_;
  Placement placement_;
  double timeline_s_;
  double scale_;
  double stall_s_;
};

}  // namespace ringsim
