#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/plan/search/search_space.hpp"

namespace ringsim {

/// The candidates that a job's framework runs. What it has against the user's own settings, or against the model under
/// any layout, excludes nothing: that is left for the result to say.
class Offer {
 public:
  Offer(const Job& job, const Pinned& pinned);

  /// One for each layout that runs, with the defaults of the other choices as far as they run.
  const std::vector<Candidate>& plain() const { return plain_; }
  /// For each ZeRO stage, its choices from the quickest to the leanest, whether or not they run.
  const std::vector<std::vector<Choices>>& ladders() const { return ladders_; }

  bool has(const Candidate& candidate, std::int64_t context);
  /// And the feature is of use to it, as DeepEP is not without expert ranks.
  bool has_with(const Candidate& candidate, std::int64_t context, Feature feature);
  /// False only if the candidate's pipeline and recomputation rule it out, whatever else is chosen.
  bool may_overlap_dispatch(Candidate candidate, std::int64_t context);
  /// False only if its pipeline rules out its ZeRO stage.
  bool may_shard(const Candidate& candidate, std::int64_t context);
  /// The ladder up to the last of its choices that runs with `base`.
  std::span<const Choices> up_to_leanest(std::span<const Choices> ladder, Candidate base, std::int64_t context);

  /// Why the first layout that does not run is refused; none if all run.
  const std::vector<std::string>& first_refusals() const { return first_refusals_; }

 private:
  /// Without tensor ranks, turning the overlap off makes no other job.
  bool repeats(const Candidate& candidate) const;
  /// Sets job_ to the candidate, and gives its traits.
  Traits select(const Candidate& candidate, std::int64_t context);
  /// Of the selected candidate.
  bool allows(const Traits& traits, const Traits& open = {});
  /// Sets job_ to `base` under the choices that the framework has the least against.
  void take_least_refused(Candidate base);
  void waive_users_own(const Candidate& given, bool has_layout);
  bool add_plain(Candidate plain, std::int64_t context);

  Job job_;  // as last judged
  bool asks_for_overlap_;
  Refusals refusals_;
  ModelTraits model_{job_.model, job_.workload.kind};
  // By the open traits and the others. Thousands of candidates have few sets of them.
  std::unordered_map<Traits, std::unordered_map<Traits, bool>> verdicts_;
  std::vector<std::vector<Choices>> ladders_;
  std::vector<Candidate> plain_;
  std::vector<std::string> first_refusals_;
};

}  // namespace ringsim
