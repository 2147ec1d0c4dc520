#include "sim/workload/layout/refusals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/printable.hpp"

namespace ringsim {

bool offers(const Software& software, Feature feature) { return std::ranges::count(software.features, feature) > 0; }

Refusals::Refusals(const Job& job) : model_(job.model, job.workload.kind) {
  for (const Feature feature : enum_values<Feature>) lacking_[bit_of(feature)] = !offers(job.software, feature);
  rules_.reserve(job.software.refusals.size());
  for (const auto& [name, rule] : job.software.refusals) rules_.push_back(rule);
}

bool Refusals::allows(const Job& job, const Traits& open) const { return allows(traits_of(job, model_), open); }

bool Refusals::allows_with(const Job& job, Feature feature) const {
  const Traits traits = traits_of(job, model_);
  return traits[bit_of(feature)] && allows(traits, {});
}

bool Refusals::allows(const Traits& traits, const Traits& open) const {
  return (traits & lacking_ & ~open).none() && std::ranges::none_of(rules_, [&](const TraitRule& rule) {
           return rule.applies_to(traits) && ((rule.when | rule.any | rule.unless) & open).none();
         });
}

int Refusals::count(const Job& job) const {
  const Traits traits = traits_of(job, model_);
  return (traits & lacking_).count() +
         std::ranges::count_if(rules_, [&](const TraitRule& rule) { return rule.applies_to(traits); });
}

std::vector<Feature> Refusals::lacked_features(const Job& job) const {
  const Traits lacked = traits_of(job, model_) & lacking_;
  std::vector<Feature> features;
  std::ranges::copy_if(enum_values<Feature>, std::back_inserter(features),
                       [&](Feature feature) { return lacked[bit_of(feature)]; });
  return features;
}

std::vector<std::string> Refusals::reasons(const Job& job) const {
  const Traits traits = traits_of(job, model_);
  const std::string& framework = job.software.name;
  std::string lacked;
  for (const Feature feature : lacked_features(job)) lacked += (lacked.empty() ? "" : ", ") + name_of(feature);
  std::vector<std::string> sentences;
  if (!lacked.empty()) sentences.push_back(fmt::format("{} would refuse this job: it lacks {}.", framework, lacked));
  for (const TraitRule& rule : rules_) {
    if (rule.applies_to(traits))
      sentences.push_back(fmt::format("{} would refuse this job: {}.", framework, one_line(rule.because)));
  }
  return sentences;
}

void Refusals::waive(const Job& job) {
  const Traits traits = traits_of(job, model_);
  lacking_ &= ~traits;
  std::erase_if(rules_, [&](const TraitRule& rule) { return rule.applies_to(traits); });
}

Refusals refusals_beyond(const Job& job) {
  Refusals refusals(job);
  refusals.waive(job);
  return refusals;
}

std::vector<std::string> caveats_of(const Job& job) {
  const Traits traits = traits_of(job);
  std::vector<std::string> sentences;
  for (const auto& [name, rule] : job.software.caveats) {
    if (rule.applies_to(traits)) sentences.push_back(fmt::format("In {}, {}.", job.software.name, rule.because));
  }
  return sentences;
}

}  // namespace ringsim
