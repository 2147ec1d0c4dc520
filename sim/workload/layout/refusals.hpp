#pragma once

#include <string>
#include <vector>

#include "sim/workload/layout/job_traits.hpp"

namespace ringsim {

bool offers(const Software& software, Feature feature);

/// What a framework does not run: the features that it lacks, and the combinations that its preset lists. It judges
/// jobs with the model, the kind of workload and the framework of the one that it was made from.
class Refusals {
 public:
  explicit Refusals(const Job& job);

  /// Rules that name a trait in `open` are left out, since it may yet change.
  bool allows(const Job& job, const Traits& open = {}) const;
  /// And the job uses the feature.
  bool allows_with(const Job& job, Feature feature) const;
  int count(const Job& job) const;
  std::vector<Feature> lacked_features(const Job& job) const;
  /// A sentence for each rule, and one for the features.
  std::vector<std::string> reasons(const Job& job) const;

  /// From now on, lets pass whatever it has against this job.
  void waive(const Job& job);
  void waive(Feature feature) { lacking_.reset(bit_of(feature)); }

 private:
  bool allows(const Traits& traits, const Traits& open) const;

  ModelTraits model_;
  Traits lacking_;
  std::vector<TraitRule> rules_;
};

/// Judges changes to the job: it allows those that the framework has nothing new against.
Refusals refusals_beyond(const Job& job);

/// Where the framework runs the job, but not quite as predicted: a sentence each.
std::vector<std::string> caveats_of(const Job& job);

}  // namespace ringsim
