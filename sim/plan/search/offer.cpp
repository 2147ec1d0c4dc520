#include "sim/plan/search/offer.hpp"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

Traits traits_among(auto... traits) { return (Traits().set(bit_of(traits)) | ...); }

// The traits that differ between the choices of one ladder, and between any choices. They let a refusal that no choice
// escapes be found at the first try.
const Traits ladder_traits = traits_among(Feature::selective_recompute, Feature::keep_attention_recompute,
                                          Feature::full_recompute, Feature::chunked_loss, Feature::blockwise_ffn,
                                          Trait::overlap_tensor, Feature::recompute_layers, Trait::recomputed_experts);
const Traits choice_traits =
    ladder_traits | traits_among(Feature::zero_0, Feature::zero_1, Feature::zero_2, Feature::zero_3,
                                 Feature::pipeline_with_zero_2_or_3, Trait::sharded_gradients, Trait::shard_groups,
                                 Trait::unsharded_context_ranks, Trait::only_context_ranks_shard,
                                 Trait::experts_across_shard_groups);

}  // namespace

Offer::Offer(const Job& job, const Pinned& pinned)
    : job_(job),
      asks_for_overlap_(job.software.overlap_tensor),
      refusals_(job),
      ladders_(candidate_choices(job, pinned)) {
  Candidate plain{job.layout, choices_of(job.software), job.software.shard_group, job.workload.micro_batch,
                  job.workload.chunk};
  waive_users_own(plain, pinned.layout);
  const std::vector<Layout> layouts = candidate_layouts(job, pinned);
  plain_.reserve(layouts.size());
  const auto add = [&](const Layout& layout) {
    plain.layout = layout;
    if (add_plain(plain, job.workload.context)) return true;
    if (!first_refusals_.empty()) return false;
    take_least_refused(plain);
    first_refusals_ = refusals_.reasons(job_);
    return false;
  };

  // Tensor ranks that outnumber the KV heads and leave the node send every activation over the network, to hold about
  // what a ring's ranks would. So training tries them only where no other layout splits a sequence as many ways.
  const int kv_heads = degree_limits(job, layer_runs(job.model).kinds).kv_heads;
  const auto is_wide = [&](const Layout& layout) {
    return job.workload.kind == WorkloadKind::train && layout.tensor > job.cluster.fabric.gpus_per_node &&
           kv_heads % layout.tensor != 0;
  };
  const auto split_of = [](const Layout& layout) {
    return std::pair(layout.tensor * layout.ulysses * layout.ring, layout.pipeline);
  };
  std::set<std::pair<int, int>> splits;
  auto last = splits.end();
  for (const Layout& layout : layouts) {
    if (!is_wide(layout) && add(layout)) last = splits.insert(last, split_of(layout));
  }
  const std::ptrdiff_t narrow = std::ssize(plain_);
  for (const Layout& layout : layouts) {
    if (is_wide(layout) && !splits.contains(split_of(layout))) add(layout);
  }
  std::ranges::inplace_merge(plain_, plain_.begin() + narrow, {}, [](const Candidate& candidate) {
    return std::pair(candidate.layout.pipeline, candidate.layout.tensor);
  });
}

bool Offer::has(const Candidate& candidate, std::int64_t context) {
  return !repeats(candidate) && allows(select(candidate, context));
}

bool Offer::has_with(const Candidate& candidate, std::int64_t context, Feature feature) {
  candidate.apply(job_);
  job_.workload.context = context;
  return refusals_.allows_with(job_, feature);
}

bool Offer::may_overlap_dispatch(Candidate candidate, std::int64_t context) {
  candidate.choices.overlap_dispatch = true;
  return allows(select(candidate, context), ~traits_among(Feature::overlap_dispatch, Feature::pipeline,
                                                          Feature::virtual_stages, Trait::recomputed_experts));
}

bool Offer::may_shard(const Candidate& candidate, std::int64_t context) {
  return allows(select(candidate, context),
                ~traits_among(Feature::pipeline, Feature::pipeline_with_zero_2_or_3, Trait::sharded_gradients));
}

std::span<const Choices> Offer::up_to_leanest(std::span<const Choices> ladder, Candidate base, std::int64_t context) {
  for (; !ladder.empty(); ladder = ladder.first(ladder.size() - 1)) {
    base.choices = ladder.back();
    if (repeats(base)) continue;
    const Traits traits = select(base, context);
    if (allows(traits)) break;
    if (!allows(traits, ladder_traits)) return {};
  }
  return ladder;
}

bool Offer::repeats(const Candidate& candidate) const {
  return candidate.layout.tensor == 1 && candidate.choices.overlap_tensor != asks_for_overlap_;
}

Traits Offer::select(const Candidate& candidate, std::int64_t context) {
  candidate.apply(job_);
  job_.workload.context = context;
  return traits_of(job_, model_);
}

bool Offer::allows(const Traits& traits, const Traits& open) {
  const auto [verdict, is_new] = verdicts_[open].try_emplace(traits & ~open);
  if (is_new) verdict->second = refusals_.allows(job_, open);
  return verdict->second;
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
  plain.choices = ladders_.front().front();
  const Traits traits = select(plain, context);
  if (!repeats(plain) && allows(traits)) {
    plain_.push_back(std::move(plain));
    return true;
  }
  if (!allows(traits, choice_traits)) return false;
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
