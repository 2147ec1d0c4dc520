#pragma once

// What a Workspace returns. Each is an immutable value: cheap to copy, safe to share between threads, and valid after
// the workspace is gone. None simulates anything. text(), json(), csv() and html() give what the command does.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ringsim/export.hpp"
#include "ringsim/inputs.hpp"
#include "ringsim/outcomes.hpp"

namespace ringsim {

namespace detail {

struct ScenarioState;
struct PredictionState;
struct PlanState;
struct ComparisonState;
struct SweepState;
struct GpuProfileState;
struct ClusterProfileState;

/// Copies share one state. It has no move, so that no value is ever left empty.
template <typename State>
class RINGSIM_API Shared {
 public:
  explicit Shared(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  Shared(const Shared&) = default;
  Shared& operator=(const Shared&) = default;
  ~Shared() = default;

  /// For ringsim's own use.
  const std::shared_ptr<const State>& state() const { return state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace detail

/// A scenario that has been read and checked, with every preset and file that it names.
class RINGSIM_API LoadedScenario : public detail::Shared<detail::ScenarioState> {
 public:
  using Shared::Shared;

  const std::string& model() const;
  const std::string& cluster() const;
  std::optional<int> gpus() const;
  std::optional<std::int64_t> context() const;
};

/// One step.
class RINGSIM_API PredictionResult : public detail::Shared<detail::PredictionState> {
 public:
  /// The degrees, as given or as the search chose them.
  struct Layout {
    int tensor = 1;
    int ulysses = 1;
    int ring = 1;
    int data = 1;
    int pipeline = 1;
    int virtual_stages = 1;
    int expert = 1;
    int expert_tensor = 1;
    std::string description;        // "tensor 8 x ring 4 (zigzag, pass_kv) x data 2"
    std::string choices;            // "ZeRO 1, full recompute, chunked loss"
    std::string schedule;           // "1f1b", "zero_bubble" or "dualpipe_v"
    std::vector<int> stage_layers;  // in each of pipeline x virtual_stages chunks
    std::string dispatcher;         // "all_to_all", "deepep" or "hybridep"
  };

  /// Of the fullest GPU, at its peak.
  struct Memory {
    double peak_bytes = 0;      // allocated to tensors
    double reserved_bytes = 0;  // with the allocator's cache, which it gives back before it fails
    double needed_bytes = 0;    // the least that the allocator runs in, with the runtime's own; it decides the verdict
    double available_bytes = 0;
    double host_bytes = 0;                     // offloaded by the fullest node
    std::map<std::string, double> item_bytes;  // "weights", "activations" and so on; they add up to the peak
  };

  using Shared::Shared;

  Verdict verdict() const;
  /// Also where it is tight.
  bool fits() const;

  // These five are empty where the job does not fit.
  std::optional<double> step_time_s() const;
  std::optional<double> tokens_per_s() const;
  std::optional<double> tokens_per_s_per_gpu() const;
  std::optional<double> mfu() const;
  /// Where a real run's time is likely to lie, unless outside_validation() has entries. Ideal software has none.
  std::optional<std::pair<double, double>> step_time_range_s() const;

  double step_time_if_it_fit_s() const;
  /// "attention", "bubble" and so on. They add up to step_time_if_it_fit_s().
  std::map<std::string, double> time_parts_s() const;
  /// "memory" where it does not fit, and otherwise the largest part.
  std::string bottleneck() const;
  Method method() const;
  Memory memory() const;

  /// That have work, which may be fewer than were given.
  int gpus() const;
  std::int64_t context() const;
  std::int64_t batch() const;
  Layout layout() const;
  /// Where the budget has tokens, and the job fits and would end.
  std::optional<Totals> totals() const;

  /// What would make it fit.
  const std::vector<std::string>& remedies() const;
  /// What the job has that no published run has.
  const std::vector<std::string>& outside_validation() const;
  const std::vector<std::string>& notes() const;

  std::string text() const;
  std::string json() const;
  /// A scenario that gives this very job, with its layout and every choice pinned.
  std::string scenario_json() const;
  /// Needs PredictRequest::html. `command` is shown as the way to reproduce the page.
  std::string html(const std::string& command = "") const;
  /// For ui.perfetto.dev. Needs PredictRequest::trace.
  std::string trace() const;
};

/// One plan, or several side by side.
class RINGSIM_API PlanResult : public detail::Shared<detail::PlanState> {
 public:
  struct Row {
    std::string plan;  // its name, among several
    int gpus = 0;
    std::optional<PredictionResult> prediction;  // of the fastest layout; empty if none will do
    std::optional<Verdict> verdict;              // in a row that memory leaves empty: of the leanest layout
    Limit limit = Limit::none;
    std::string reason;                 // under Limit::layout, why that count is not legal
    std::vector<std::string> remedies;  // where memory leaves the row empty
  };

  /// A whole run on one count of one cluster, for a request with a context and tokens, or with stages.
  struct Quote {
    std::string plan;  // its name, among several
    std::string model;
    std::string cluster;
    int gpus = 0;  // that have work in any stage
    int rank = 0;  // from 1 for each model; 0 if it misses a limit
    Totals totals;
    std::optional<std::pair<double, double>> days_range;  // ideal software has none
    std::optional<std::pair<double, double>> cost_range;
    bool ties_with_best = false;
    bool ties_with_fastest = false;
    std::optional<bool> meets_limits_at_slow_end;  // empty without a limit or a range
    std::vector<PredictionResult> stages;
  };

  using Shared::Shared;

  /// For each count and stage, but the counts that miss `max_days` or `max_cost`. Without a context, they are of the
  /// longest that fits.
  std::vector<Row> rows() const;
  /// Without a context: the same at a usable pace, or within `max_step_s`.
  std::vector<Row> usable_rows() const;
  /// Of rows(), the one with the longest context, and among those the fewest GPUs. Empty if no count will do.
  std::optional<Row> best() const;

  /// Within the limits, model by model: the cheapest first, or without prices the fewest GPUs.
  std::vector<Quote> ranking() const;
  // These three are empty for several models, which are not the same purchase.
  /// The soonest of those that tie on cost with the first of ranking(), which is `best` in the JSON.
  std::optional<Quote> recommended() const;
  std::optional<Quote> fastest() const;
  /// Only where nothing is within the limits.
  std::optional<Quote> closest() const;

  /// Something fits, within every limit.
  bool succeeds() const;
  /// In a few sentences.
  std::string answer() const;

  std::string text() const;
  std::string json() const;
  std::string csv() const;
  /// Needs PlanRequest::html.
  std::string html(const std::string& command = "") const;
};

class RINGSIM_API ComparisonResult : public detail::Shared<detail::ComparisonState> {
 public:
  /// Inputs that change together, and the time that this adds once the causes before it have had their turn.
  struct Cause {
    std::string name;
    double seconds = 0;
  };

  struct Case {
    std::string name;
    PredictionResult prediction;
    std::optional<double> speedup;  // in tokens a second over the baseline, where both fit
    double added_s = 0;             // to the baseline's step for as many tokens, whether or not they fit
    std::vector<Cause> causes;      // they add up to added_s
  };

  using Shared::Shared;

  /// The first is the baseline.
  std::vector<Case> cases() const;
  bool all_fit() const;
  std::string answer() const;

  std::string text() const;
  std::string json() const;
  /// Needs CompareRequest::html.
  std::string html(const std::string& command = "") const;
};

class RINGSIM_API SweepResult : public detail::Shared<detail::SweepState> {
 public:
  /// What a sweep keeps of a prediction, under the names of PredictionResult.
  struct Figures {
    Verdict verdict = Verdict::does_not_fit;
    std::optional<double> step_time_s;
    std::optional<double> tokens_per_s;
    std::optional<double> tokens_per_s_per_gpu;
    std::optional<double> mfu;
    double peak_memory_bytes = 0;
    std::optional<double> reserved_memory_bytes;  // empty in the stored sweeps of release 0.1.0
    double needed_memory_bytes = 0;
    int gpus = 0;
    std::int64_t context = 0;
    std::int64_t batch = 0;
    std::string bottleneck;
    std::string layout;
    std::string choices;
    std::vector<std::string> outside_validation;
    std::vector<std::string> notes;
    std::vector<std::string> refusals;
    std::optional<Totals> totals;  // of the request's budget
  };

  struct Row {
    int point = 0;                    // from 0; the last axis changes fastest
    std::vector<std::string> values;  // one of each axis
    PointStatus status = PointStatus::illegal;
    std::string reason;              // unless it fits
    std::optional<Figures> figures;  // unless it is illegal or failed
  };

  using Shared::Shared;

  const std::vector<SweepAxis>& axes() const;
  /// In the order of their points.
  std::vector<Row> rows() const;
  bool has_failed_points() const;
  std::string answer() const;
  /// The file that SweepRequest::journal_beside made. Delete it once the result is stored.
  const std::optional<std::filesystem::path>& journal() const;

  std::string text(std::size_t most_rows = SIZE_MAX) const;
  /// Also what merge_sweeps reads.
  std::string json() const;
  std::string csv() const;
  std::string html(const std::string& command = "") const;
};

/// One sweep from the JSON of all its shards.
RINGSIM_API SweepResult merge_sweeps(const std::vector<std::filesystem::path>& shard_files);

/// A GPU that is fitted to kernel timings.
class RINGSIM_API GpuProfile : public detail::Shared<detail::GpuProfileState> {
 public:
  struct Family {
    std::string name;
    int rows = 0;
    double against_base = 1;                      // the median of measured time over the base GPU's
    std::optional<double> held_out_median_error;  // empty where there are too few shapes, or no long kernel
  };

  using Shared::Shared;

  /// The kinds of kernel that were fitted.
  std::vector<Family> families() const;

  /// The file for `cluster.gpu`.
  const std::string& yaml() const;
  // Both tell the reader that yaml() was written to `saved_as`.
  std::string text(const std::string& saved_as) const;
  std::string json(const std::string& saved_as) const;
};

/// A cluster beside nccl-tests logs, and fitted to them unless that was turned off.
class RINGSIM_API ClusterProfile : public detail::Shared<detail::ClusterProfileState> {
 public:
  using Shared::Shared;

  /// Of the times at 1 MiB and above; empty if the logs have none.
  std::optional<double> median_error() const;
  /// On tables that were left out, or look wrong. text() does not repeat them.
  const std::vector<std::string>& notes() const;

  /// The file for `cluster`. Needs a fit.
  std::string yaml() const;
  std::string text() const;
  std::string json() const;
};

}  // namespace ringsim
