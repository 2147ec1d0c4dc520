#pragma once

#include <functional>
#include <map>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/engine/block_simulations.hpp"
#include "sim/engine/flow_times.hpp"
#include "sim/engine/folded_job.hpp"
#include "sim/engine/recurrence.hpp"

namespace ringsim {

/// One block on one folded stage.
struct BlockTime {
  const Block* block = nullptr;
  const StageGraph* graph = nullptr;
  const std::stop_token* stop = nullptr;
  BlockTransfers transfers;
  BlockTransfers::FlowSeconds flow_seconds;  // where each flow shares links with its own operation's only
  std::int64_t uses = 0;                     // the most of any stage

  // When each class of ranks ends the block: the best figure, and bounds on what SimGrid would give.
  std::vector<double> ends_s;
  std::vector<double> earliest_s;
  std::vector<double> latest_s;
  double resolved_gap_s = 0;  // how far the bounds lay from what SimGrid found, with all ranks starting together
  double early_s = 0;         // the least by which a rank has the block's early result before its end

  double gap_s() const;
  /// By the recurrence, where its flows take those times.
  std::vector<double> ends_under(const BlockTransfers::FlowSeconds& seconds,
                                 const RecurrenceOptions& options = {}) const {
    return run_recurrence(*block, *graph, transfers, seconds, *stop, options);
  }
};

/// How much of a step's contention SimGrid resolves.
struct ContentionEffort {
  double tolerance = 0;  // the share of the step that may stay in doubt
  double most_flows = 0;
};

/// The times of a step's distinct blocks, and of the step that they make up. Its arguments must outlive it.
class BlockTimes {
 public:
  using Ends = std::function<const std::vector<double>&(const BlockTime&)>;

  /// By the recurrence, with each flow's time taken from the loads on its links.
  BlockTimes(const Step& step, const FoldedJob& job, const Machine& machine);

  /// Bounds what contention can do, and has SimGrid run the blocks where it matters most. Returns whether it ran any.
  bool resolve_contention(ContentionEffort effort, BlockSimulations& simulations, const Runtime& runtime = {});
  /// No more than step_seconds() after that, and without SimGrid.
  double least_resolved_seconds(ContentionEffort effort);

  double step_seconds() const;
  /// The most that step_seconds() can be off for contention that was not simulated; call resolve_contention first.
  double uncertainty_seconds() const;
  /// The same, unless that is much of the step. It lets every flow meet every other, which can take dozens of times as
  /// long as carrying them all. So a block is then taken to wait no longer than its busiest link is busy.
  double likely_uncertainty_seconds() const;

  /// For the slowest lane, whose index it writes to `lane` if given.
  double compose(const Ends& ends, bool with_sends = true, int* lane = nullptr) const;
  double compose_lane(const Ends& ends, int lane, const SendSeconds& sends, const WorkObserver& observer = {}) const;
  /// One lane's time of a block.
  BlockSeconds block_seconds(const Ends& ends, int lane) const;

  const Step& step() const { return *step_; }
  const FoldedJob& job() const { return *job_; }
  const SendSeconds& send_seconds() const { return send_seconds_; }
  SendSeconds quickest_send_seconds() const { return job_->quickest_send_seconds(machine_->transfers(), *step_); }
  const std::vector<BlockTime>& all() const { return times_; }
  const BlockTime& at(int stage, int block) const { return times_[indices_[job_->graph_of_stage[stage]][block]]; }

 private:
  /// Bounds every block, and lists those for SimGrid, each with its contended graph.
  std::vector<std::pair<BlockTime*, StageGraph>> doubtful_blocks(ContentionEffort effort);

  const Step* step_;
  const FoldedJob* job_;
  const Machine* machine_;
  SendSeconds send_seconds_;
  std::vector<BlockTime> times_;
  std::vector<std::vector<int>> indices_;  // by graph and block; -1: it is not run there
};

}  // namespace ringsim
