#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/plan/search/candidates.hpp"

namespace ringsim {

/// A candidate that is made from another, and the least share of that one's time that it is hoped to take.
struct Hope {
  Candidate candidate;
  double share = 1;
};

/// About how often the micro-batches fill the stages.
int rounds_of(double micro_batches, const Layout& layout);

/// The changes that may make a candidate quicker at one context: speed-ups such as another dispatcher or schedule,
/// stages balanced by time, and less recomputation. Memory is left to the caller.
///
/// What they gain is sketched once for all candidates whose layers are split alike, so a hope costs next to nothing.
class Refinements {
 public:
  Refinements(Candidates& candidates, std::int64_t context);

  /// The candidate itself, then with the first speed-up that pays, with the first two, and so on.
  std::vector<Hope> speedups_of(const Candidate& plain, bool only_of_layers = false);
  /// Those that only its recomputation rules out, and so recomputed modules may allow. They recompute nothing.
  /// `quickest` has the others.
  std::vector<Hope> speedups_beside_modules(const Candidate& plain, const Candidate& quickest);
  /// With each one speed-up that it lacks and the framework runs.
  std::vector<Candidate> with_one_more(const Candidate& candidate);
  std::optional<Candidate> with_graphs(const Candidate& candidate);

  /// With layers moved off the busiest stage, if that pays: first to any stage, and then sparing the first, which needs
  /// the most memory for them.
  std::vector<Hope> balanced(const Hope& hope);

  /// The share of a training sequence's time that is left in the largest micro-batches.
  double share_in_large_micro_batches(const Candidate& single);

  /// The share of its time that is left if it recomputes nothing; nothing if that is not for the search to say.
  std::optional<double> share_without_recomputing(const Candidate& plain);
  /// Whether it fits with no more recomputation than this, under the leanest other choices and modules.
  bool has_room_under(Recompute recompute, const Candidate& plain);
  /// Ways for `refined` to recompute more and more: by modules, and by whole layers. Each step needs less memory than
  /// the one before. Their shares are of the time without recomputation.
  std::vector<std::vector<Hope>> recomputing_steps(const Candidate& refined, const Candidate& plain);

 private:
  /// What the gain of a speed-up depends on.
  struct Situation {
    Candidate split;
    int speedup = 0;
    int rounds = 0;  // about how often the micro-batches fill the stages

    auto operator<=>(const Situation&) const = default;
  };

  std::optional<Candidate> with_speedup(const Candidate& candidate, int speedup);
  double share_with(int speedup, const Candidate& without, const Candidate& with);
  /// Of the time of the whole model, which no uneven pipeline distorts.
  std::optional<double> layers_share(const Candidate& before, const Candidate& after);
  /// Of the time of a sequence.
  std::optional<double> sketch_share(const Candidate& before, const Candidate& after);
  double share_under(Recompute recompute, const Candidate& plain);
  bool tries_modules(const Candidate& plain) const;
  std::vector<Hope> module_steps(const Candidate& refined);
  std::vector<Hope> layer_steps(const Candidate& refined, const Candidate& plain);

  Candidates& candidates_;
  std::int64_t context_;
  std::vector<int> speedups_;                           // those that the software offers and the user has left open
  std::vector<std::vector<RecomputedModule>> modules_;  // ever more of the model's, the cheapest first
  bool searches_recomputation_ = false;
  bool has_latent_attention_ = false;

  std::map<Situation, double> speedup_shares_;
  std::map<std::pair<Candidate, Recompute>, double> recompute_shares_;
  std::map<Candidate, std::vector<BalancedStages>> balances_;
};

}  // namespace ringsim
