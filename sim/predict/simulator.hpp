#pragma once

#include <map>
#include <tuple>
#include <utility>

#include "sim/engine/block_times.hpp"
#include "sim/predict/prediction.hpp"

namespace ringsim {

/// A step whose time is in more doubt than this share of it is an estimate.
inline constexpr double most_doubt = 0.008;

struct ResolvedStep {
  double step_s = 0;
  Method method = Method::recurrence;
  double uncertainty_s = 0;  // about how far --exact can be from it
};

/// Times any layout, context and choice of a job on its cluster and GPU count, and keeps what they have in common.
class Simulator {
 public:
  explicit Simulator(const Job& job, Runtime runtime = {})
      : machine_(job, runtime.control.stop), runtime_(std::move(runtime)) {}

  /// For a job with the fabric and NCCL of `original`'s, whose routes it shares.
  Simulator(const Job& job, const Simulator& original)
      : machine_(job, original.machine_, true), runtime_(original.runtime_) {}

  Machine& machine() { return machine_; }
  const Runtime& runtime() const { return runtime_; }

  /// No more than step_seconds(), and far quicker to get.
  double least_seconds(const Job& job, const Partition& partition, Detail detail);
  /// The same from the bytes that the links near one rank must carry; 0 where none is known.
  double least_link_seconds(const Job& job, const Partition& partition);
  /// The same from every rank, with the links that like ranks share, and without SimGrid unless the step is small.
  double least_folded_seconds(const Job& job, const Partition& partition);
  double step_seconds(const Job& job, const Partition& partition);

  /// Valid until the next call.
  const FoldedJob& folded(const Step& step);

  /// The fast path's own figure and doubt: an estimate where that is too large.
  ResolvedStep fast_path(BlockTimes& times, WorkloadKind kind);
  /// Simulates as much as it takes to be within 1% of --exact, or as much as a quick answer allows.
  ResolvedStep resolve_contention(BlockTimes& times, WorkloadKind kind);

 private:
  Machine machine_;
  Runtime runtime_;
  BlockSimulations simulations_;
  std::map<std::tuple<Placement, std::vector<Pattern>, RankPosition, std::vector<int>, bool>, FoldedJob> folds_;
};

}  // namespace ringsim
