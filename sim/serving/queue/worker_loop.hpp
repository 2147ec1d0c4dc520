#pragma once

#include <cstdint>
#include <vector>

#include "sim/serving/queue/scheduler.hpp"

namespace ringsim {

/// What the workers of a pool share.
struct PoolContext {
  WorkerCosts& costs;
  const Batching& batching;
  PoolRole role;
  const CountedPeriod& span;
  LatencyTally& tally;
  std::vector<Handover>& handovers;
  PoolUse sums = {};  // over time and over the workers, where the result has means
};

/// One worker's iterations. As in the engines, it forms batches when one ends, or when it is idle and a request comes.
class WorkerLoop {
 public:
  explicit WorkerLoop(PoolContext& pool);

  /// Brings it to `now_s`, so that a scheduler can be changed. It must not be past `wake_s`.
  void interrupt(double now_s);
  BatchScheduler& scheduler(int index) { return schedulers_[index]; }

  /// When `end_batch` and `form_batches` are due; infinite if it has nothing to do.
  double wake_s() const { return wake_s_; }
  void end_batch(double now_s);
  void form_batches(double now_s);

 private:
  struct Flight {
    double end_s = 0;
    int group = 0;
    bool is_plain = false;  // it only decodes, and ends no request
    std::vector<Handover> handovers = {};
  };

  /// Rounds in which each group takes a plain step. They are planned at once, and taken when their time has passed.
  struct Stretch {
    std::int64_t rounds = 0;
    double first_s = 0;
    double growth_s = 0;  // from each round to the next

    double seconds(std::int64_t count) const { return count * (first_s + growth_s * (count - 1) / 2); }
  };

  Flight& flight(int place) { return flights_[(oldest_ + place) % flights_.size()]; }
  int stages() const { return std::ssize(stage_free_s_); }
  /// Whether a group has two batches in flight.
  bool runs_ahead() const { return stages() < std::ssize(flights_); }
  int groups_in_flight() const { return stages() > 1 ? in_flight_ : 1; }

  void account(double now_s);
  void land();
  bool launch(double now_s);
  double count_busy(double start_s, double end_s, double seconds, const TimeParts& parts);
  int fill_decoding(int group, double steps_on);
  double round_s(double steps_on);
  void plan_stretch();
  void take_stretch(std::int64_t rounds);

  PoolContext& pool_;
  const WorkerShape& shape_;
  std::vector<BatchScheduler> schedulers_;
  std::vector<IterationBatch> batches_;
  std::vector<double> stage_free_s_;
  std::vector<Flight> flights_;  // a ring
  int oldest_ = 0;
  int in_flight_ = 0;
  std::vector<int> idle_groups_;  // of a pipeline; only the last can have requests
  Stretch stretch_;
  bool has_landed_ = false;  // between `end_batch` and `form_batches`
  double accounted_s_ = 0;
  double wake_s_ = HUGE_VAL;
};

}  // namespace ringsim
