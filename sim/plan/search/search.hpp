#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "sim/plan/search/branch_and_bound.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

/// Answers questions about the layouts and choices of a job on all of its GPUs. What it finds keeps the software's
/// headroom and the limit on the step time.
class Search {
 public:
  /// Throws as Candidates does.
  Search(const Job& job, const Pinned& pinned, double max_step_s = HUGE_VAL, const Runtime& runtime = {})
      : candidates_(job, pinned, runtime), max_step_s_(max_step_s) {}

  /// The most tokens a second, if a sequence then takes less than `to_beat_s`.
  std::optional<Job> fastest(std::int64_t context, double to_beat_s = HUGE_VAL);
  /// Whether fastest() would find one.
  bool anything_is_quick_enough(std::int64_t context);
  struct Contenders {
    std::optional<Job> fastest;
    std::vector<Job> promising;  // only their lower bounds are held to the step time
  };
  /// Beside the fastest, up to `most` jobs of distinct degrees that promise the most tokens a second, and as many that
  /// promise the shortest step.
  Contenders contenders(std::int64_t context, int most);
  /// The candidate that needs the least memory, whether or not it fits.
  Job leanest(std::int64_t context);
  /// Whatever the step time.
  bool anything_fits(std::int64_t context);
  /// By memory and the least time of the kernels alone, no candidate keeps the step time and takes less than
  /// `to_beat_s` a sequence.
  bool is_out_of_reach(std::int64_t context, double to_beat_s);

  /// An index of the context grid, from `first` on; nothing if even that one fails.
  std::optional<int> longest(int first);
  int first_index() const;

  /// With the searches of the same job on other numbers of GPUs.
  void share(std::shared_ptr<LayerTimes::Sketches> sketches);

  Simulator& simulator() { return candidates_.simulator(); }

 private:
  Job job_of(const Candidate& candidate, std::int64_t context);
  bool is_quick_enough(const Candidate& candidate, std::int64_t context, Depth depth);
  /// The first index from `next` on at which the candidate fails.
  int stretch(const Candidate& candidate, int next, Depth deepest);
  /// The same for the best of the layouts, each with the defaults of the other choices.
  int stretch_each(const std::vector<Candidate>& layouts, int next, Depth depth);
  /// The same for other micro-batches, chunks and variants. They save time, and no memory that the leanest have not.
  int stretch_quickest(int next);

  Candidates candidates_;
  double max_step_s_;
  std::optional<Candidate> longest_;  // which reached the longest context so far
};

}  // namespace ringsim
