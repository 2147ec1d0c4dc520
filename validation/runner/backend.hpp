#pragma once

#include <algorithm>
#include <vector>

#include "validation/runner/task.hpp"

namespace ringsim::runner {

struct Interval {
  double start_s = 0;
  double end_s = 0;
};

/// On a GPU, the timers around each task can keep transfers from running beside kernels.
enum class Timing { end, spans };

/// Since the clock was restarted.
struct PassTimes {
  double end_s = 0;
  std::vector<std::vector<Interval>> spans;  // [own rank][task]; under Timing::end, only where they disturb nothing
};

/// For a back end that has taken the spans.
inline PassTimes pass_times_of(std::vector<std::vector<Interval>> spans) {
  double end_s = 0;
  for (const std::vector<Interval>& rank : spans) {
    for (const Interval& span : rank) end_s = std::max(end_s, span.end_s);
  }
  return {end_s, std::move(spans)};
}

/// Runs the tasks of this process's ranks, and carries their messages.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device& device() = 0;
  virtual int ranks() const = 0;
  /// One, or all.
  virtual std::vector<int> own_ranks() const = 0;
  virtual bool has_collectives() const { return false; }
  /// Whether a rank's kernels on two streams can run beside each other.
  virtual bool overlaps_kernels() const { return false; }

  virtual void restart_clock() = 0;

  /// A program calls this whenever it has written a list that it will run many times, so that plans and connections
  /// can be made off the clock. The list's tasks stay where they are until it is prepared again.
  virtual void prepare(const TaskList& /*tasks*/) {}

  /// Runs one list for each own rank to its end.
  virtual PassTimes run(const std::vector<const TaskList*>& lists, Timing timing) = 0;
};

}  // namespace ringsim::runner
