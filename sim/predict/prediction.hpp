#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ringsim/outcomes.hpp"
#include "sim/core/runtime.hpp"
#include "sim/engine/breakdown.hpp"
#include "sim/engine/timeline.hpp"
#include "sim/predict/budget.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

class Simulator;

template <>
inline constexpr auto enum_names<Method> = std::array{"recurrence", "folded_simgrid", "exact", "estimate"};

template <>
inline constexpr auto enum_names<Verdict> = std::array{"fits", "tight", "does_not_fit"};

/// How many times as fast the step would be with twice as much of one thing.
struct Gains {
  double compute = 1;
  double memory_bandwidth = 1;
  double nvlink = 1;
  double nics = 1;
  double memory = 1;         // by recomputing and offloading less
  double ring_priority = 1;  // not a doubling: if the ring's hops got their SMs first
  // The longest that this layout and software hold; nothing where packed documents fix the length.
  std::optional<std::int64_t> longest_context;
  std::optional<std::int64_t> longest_context_with_twice_the_memory;
};

struct BusiestLink {
  std::string name;
  double utilization = 0;  // over the whole step
};

struct Prediction {
  Job job;  // with every default filled in
  int micro_batches = 1;
  std::int64_t padding = 0;  // tokens added to each sequence

  Memory memory;
  bool fits = false;                  // also where it is tight
  std::vector<std::string> remedies;  // where it is tight or does not fit

  double step_s = 0;  // also where it does not fit
  Method method = Method::recurrence;
  double contention_uncertainty_s = 0;
  TimeParts time;
  double step_tokens = 0;
  double useful_flops = 0;  // of a step

  std::optional<std::int64_t> ring_hidden_from_tokens;  // on each GPU; nothing without a ring, or if it never is
  std::optional<BusiestLink> busiest_link;
  std::optional<TimeParts> site_link_time;  // what the link between sites adds to each part; nothing within one site
  std::array<std::optional<Basis>, kernel_category_count> kernel_bases;
  std::optional<Gains> gains;
  std::optional<Timeline> timeline;
  std::optional<Budget> budget;
  std::vector<std::string> outside_validation;  // of the job, and of one on more GPUs that it was preferred to
  std::vector<std::string> refusals;            // why the framework would not run the job; the notes begin with them
  std::vector<std::string> notes;

  double tokens_per_s() const { return step_tokens / step_s; }
  /// Against the dense 16-bit peak, also under fp8.
  double mfu() const { return useful_flops / step_s / job.gpus / job.cluster.gpu.peak_flops_per_s; }
  Verdict verdict() const;
  TimePart largest_part() const;
  /// Before all other notes but the refusals.
  void add_leading_note(std::string note);
};

struct PredictionOptions {
  bool exact = false;
  bool gains = false;
  int timeline_ranks = 0;      // above 0, records a timeline of at most this many ranks of each stage
  bool lists_kernels = false;  // in that timeline
};

/// Where the user left `data` to take the GPUs that are left, it takes no more than have a sequence, unless experts
/// or shards lie on the others.
Job without_empty_replicas(const Job& job);

/// Says so first, if the prediction is for fewer GPUs than were given.
void note_idle_gpus(Prediction& prediction, int given_gpus);

/// One step under the job's own layout. Throws KeyError if that is not legal. Only an exact one reports progress.
Prediction predict(const Job& job, const PredictionOptions& options = {}, const Runtime& runtime = {});
Prediction predict(const Job& job, Simulator& simulator, const PredictionOptions& options = {});

/// The distinct kernels of the job's step.
KernelRequests kernels_of(const Job& job);

/// What a rank of the first stage sends to others in the step's blocks. Under uneven routing, it is the busiest one.
/// Not for a job that splits its context by sample.
double sent_bytes_of(const Job& job);

}  // namespace ringsim
