#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "sim/plan/search/forced_costs.hpp"
#include "sim/plan/search/layer_times.hpp"
#include "sim/plan/search/offer.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/workload/memory/fit_checker.hpp"

namespace ringsim {

/// How closely a candidate is timed. All but the last are lower bounds, and far quicker to get.
enum class Depth { closed_form, sketch, typical_ranks, near_links, every_rank, full };

/// The candidates of a job on its GPUs that its framework runs, and their memory and time at any context.
class Candidates {
 public:
  /// Throws NoLayoutError if there is none, and KeyError if the job is not legal.
  Candidates(const Job& job, const Pinned& pinned, const Runtime& runtime = {});

  /// One for each layout, with the defaults of the other choices.
  const std::vector<Candidate>& plain() const { return offer_.plain(); }
  /// `base` under each ZeRO stage that can be the leanest, with the choices that need the least memory.
  std::vector<Candidate> leanest_of(Candidate base, std::int64_t context, Recompute most = Recompute::full);
  /// `base` under the choices that keep the headroom and are not simply quicker ones with more recomputing.
  std::vector<Candidate> fitting(const Candidate& base, std::int64_t context);
  /// Whether fitting() leaves ZeRO 0 to the caller: it does where ZeRO 1 is the software's own, and so wins a tie.
  bool leaves_out_zero_0() const;
  std::vector<int> zero_stages() const;
  bool runs(const Candidate& candidate, std::int64_t context) { return offer_.has(candidate, context); }
  /// And the feature is of use to it.
  bool runs_with(const Candidate& candidate, std::int64_t context, Feature feature) {
    return offer_.has_with(candidate, context, feature);
  }

  /// Sets job() to the candidate; nothing if that context breaks one of its limits. Every step of a search comes
  /// here, so this is where it reports progress, in percent, and throws Cancelled.
  std::optional<Partition> select(const Candidate& candidate, std::int64_t context);
  /// Whether it runs, and keeps the software's headroom.
  bool fits(const Candidate& candidate, std::int64_t context);
  /// Whether or not it fits; nothing if it is not legal. Those of the last context are kept.
  std::optional<double> sketch_seconds(const Candidate& candidate, std::int64_t context);
  /// A lower bound, from its layers' times; nothing unless it trains like micro-batches in a plain
  /// pipeline.
  std::optional<double> closed_form_seconds(const Candidate& candidate, std::int64_t context);
  /// By the floor of what its layout forces, and its closed form.
  bool is_too_slow(const Candidate& candidate, std::int64_t context, double max_step_s);
  /// Of the selected candidate, from Depth::sketch on.
  double seconds(const Partition& partition, Depth depth);
  /// Of the selected candidate, if every GPU ran at its peak.
  double seconds_at_peak(const Partition& partition);
  /// The least wait for the host that ends any candidate's step. No floor, closed form or sketch has it.
  double least_stall_seconds() const { return least_stall_s_; }

  const Job& job() const { return job_; }
  const Pinned& pinned() const { return pinned_; }
  Simulator& simulator() { return simulator_; }
  LayerTimes& layer_times() { return layer_times_; }
  ForcedCosts& forced_costs() { return forced_costs_; }

 private:
  void add_fitting(std::vector<Candidate>& found, Candidate base, std::span<const Choices> ladder,
                   std::int64_t context);

  void report_progress();

  Job job_;
  LayerRuns layers_ = layer_runs(job_.model);
  Pinned pinned_;
  double least_stall_s_;
  Simulator simulator_;
  Offer offer_;
  LayerTimes layer_times_;
  ForcedCosts forced_costs_;
  FitChecker fit_checker_;
  std::int64_t selections_ = 0;
  std::map<std::pair<std::int64_t, int>, double> sequence_flops_;  // by context and draws
  std::int64_t sketched_context_ = 0;
  std::map<Candidate, std::optional<double>> sketches_s_;
  std::map<std::tuple<std::int64_t, Depth, Candidate>, double>
      simulated_s_;                                           // the longest context is sought in several passes
  std::array<bool, zero_features.size()> quickest_fitted_{};  // under each ZeRO stage, for the last layout
};

/// The job is legal, but no layout that its software offers uses exactly its GPUs.
class NoLayoutError : public KeyError {
 public:
  using KeyError::KeyError;
};

}  // namespace ringsim
