#include "sim/plan/search/offer.hpp"

#include <climits>

namespace ringsim {

Offer::Offer(const Job& job, const Pinned& pinned)
    : job_(job),
      asks_for_overlap_(job.software.overlap_tensor),
      refusals_(job),
      ladders_(candidate_choices(job, pinned)) {
  Candidate plain{job.layout, {}, job.software.shard_group, job.workload.micro_batch, job.workload.chunk};
  waive_users_own(plain, pinned.layout);
  for (const Layout& layout : candidate_layouts(job, pinned)) {
    plain.layout = layout;
    if (add_plain(plain, job.workload.context) || !first_refusals_.empty()) continue;
    take_least_refused(plain);
    first_refusals_ = refusals_.reasons(job_);
  }
}

bool Offer::has(const Candidate& candidate, std::int64_t context) {
  // Without tensor ranks, turning the overlap off makes no other job.
  if (candidate.layout.tensor == 1 && candidate.choices.overlap_tensor != asks_for_overlap_) return false;
  candidate.apply(job_);
  job_.workload.context = context;
  return refusals_.allows(job_);
}

std::span<const Choices> Offer::up_to_leanest(std::span<const Choices> ladder, Candidate base, std::int64_t context) {
  for (; !ladder.empty(); ladder = ladder.first(ladder.size() - 1)) {
    base.choices = ladder.back();
    if (has(base, context)) break;
  }
  return ladder;
}

void Offer::take_least_refused(Candidate base) {
  Choices best;
  int fewest = INT_MAX;
  for (const std::vector<Choices>& ladder : ladders_) {
    for (const Choices& choices : ladder) {
      base.choices = choices;
      base.apply(job_);
      const int count = refusals_.count(job_);
      if (count < fewest) best = choices;
      fewest = std::min(fewest, count);
    }
  }
  base.choices = best;
  base.apply(job_);
}

/// With no layout given, `given` has nothing but replicas, so no layout is to blame for what is refused in it.
void Offer::waive_users_own(const Candidate& given, bool has_layout) {
  // A given layout is the user's own at every context.
  if (has_layout) job_.workload.context = max_context;
  take_least_refused(given);
  refusals_.waive(job_);
  for (const auto& [exchange, feature] : exchange_features) {
    if (given.layout.exchange == exchange) refusals_.waive(feature);
  }
  if (is_inference(job_.workload.kind)) refusals_.waive(Feature::expert_tensor);  // which is the default there
}

bool Offer::add_plain(Candidate plain, std::int64_t context) {
  for (const std::vector<Choices>& ladder : ladders_) {
    for (const Choices& choices : ladder) {
      plain.choices = choices;
      if (!has(plain, context)) continue;
      plain_.push_back(std::move(plain));
      return true;
    }
  }
  return false;
}

}  // namespace ringsim
