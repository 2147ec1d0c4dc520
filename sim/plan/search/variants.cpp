#include "sim/plan/search/variants.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layout/legality.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/layout/placement.hpp"
#include "sim/workload/layout/recomputed_modules.hpp"

namespace ringsim {
namespace {

constexpr int most_searched_micro_batch = 4096;

/// Tensor ranks stay innermost, since they send the most and nothing hides it.
void add_orders(std::vector<Layout>& layouts, const Job& job, const Layout& layout) {
  const Fabric& fabric = job.cluster.fabric;
  if (job.gpus <= fabric.gpus_per_node && fabric.node == NodeKind::nvswitch && fabric.faults.empty()) return;
  const Placement placement(layout, replicas_of(job.gpus, layout));
  std::vector<int> places;  // of the axes whose place matters
  std::vector<Axis> axes;
  for (int place = 1; place < std::ssize(layout.order); ++place) {
    if (placement.size(layout.order[place]) == 1) continue;
    places.push_back(place);
    axes.push_back(layout.order[place]);
  }
  for (int from = 0; from < std::ssize(axes); ++from) {
    for (int to = 0; to < std::ssize(axes); ++to) {
      if (to == from || to == from - 1) continue;  // the second is its neighbour's move
      std::vector<Axis> moved = axes;
      moved.erase(moved.begin() + from);
      moved.insert(moved.begin() + to, axes[from]);
      Layout& other = layouts.emplace_back(layout);
      for (std::size_t axis = 0; axis < moved.size(); ++axis) other.order[places[axis]] = moved[axis];
    }
  }
}

/// With as many expert ranks, or as many ranks that hold one copy of the experts.
void add_expert_splits(std::vector<Layout>& layouts, const Job& job, const Layout& layout) {
  const DegreeLimits limits = degree_limits(job, layer_runs(job.model).kinds);
  const int holders = layout.expert * layout.expert_tensor;
  for (const int expert : divisors(std::gcd(holders, limits.expert))) {
    if (expert != layout.expert && !offers(job.software, Feature::expert)) continue;
    Layout other = layout;
    other.expert = expert;
    for (const int split : expert_tensor_degrees(job, limits, other)) {
      other.expert_tensor = split;
      if ((expert == layout.expert) != (expert * split == holders)) layouts.push_back(other);
    }
  }
}

}  // namespace

std::vector<int> searched_micro_batches(const Job& job, const Pinned& pinned, const Layout& layout) {
  const Workload& workload = job.workload;
  std::vector<int> sizes;
  if (pinned.layout || pinned.micro_batch || workload.kind == WorkloadKind::decode) return sizes;
  if (!asked_batch(workload)) {
    for (int size = 2; size <= most_searched_micro_batch && workload.kind == WorkloadKind::train; size *= 2)
      sizes.push_back(size);
    return sizes;
  }
  const std::int64_t multiple =
      std::int64_t{replicas_of(job.gpus, layout)} *
      PipelineSchedule::micro_batch_multiple(layout.pipeline, layout.virtual_stages, layout.schedule);
  const std::int64_t most = *batch_for(workload, multiple) / multiple;
  for (int size = 2; size <= std::min<std::int64_t>(most, most_searched_micro_batch); ++size) {
    if (most % size == 0) sizes.push_back(size);
  }
  return sizes;
}

bool searches_chunks(const Job& job, const Pinned& pinned) {
  const Workload& workload = job.workload;
  return !pinned.layout && !pinned.chunk && workload.kind == WorkloadKind::prefill && workload.documents.empty() &&
         workload.document_samples.empty() && workload.mask.value_or(job.model.mask) == Mask::causal;
}

std::vector<std::int64_t> searched_chunks(const Job& job) {
  // Attention is simulated anew for each chunk, and beside its cache a 128th of the activations is little.
  const int most_pieces = pair_flops_by_reach(job.model.layers).attention.empty() ? max_prefill_pieces : 128;
  constexpr std::int64_t least_tokens = 512;
  const std::int64_t fresh = job.workload.context - job.workload.cached;
  std::vector<std::int64_t> chunks;
  for (std::int64_t chunk = std::bit_floor<std::uint64_t>(std::max<std::int64_t>(fresh - 1, 0));
       chunk >= least_tokens && chunk * most_pieces >= fresh; chunk /= 2) {
    chunks.push_back(chunk);
  }
  return chunks;
}

std::vector<int> searched_shard_groups(const Job& job, const Pinned& pinned, const Layout& layout) {
  if (pinned.layout || pinned.shard_group || job.workload.kind != WorkloadKind::train) return {};
  const int all = job.gpus / layout.pipeline / layout.tensor;
  std::vector<int> groups = divisors(all);
  std::erase_if(groups, [&](int group) { return group == 1 || group == all; });
  std::ranges::reverse(groups);
  return groups;
}

std::vector<std::vector<RecomputedModule>> searched_modules(const Job& job, const Pinned& pinned) {
  using enum RecomputedModule;
  if (job.workload.kind != WorkloadKind::train || pinned.recompute || pinned.recomputed_parts ||
      !offers(job.software, Feature::recompute_modules))
    return {};
  const std::vector<RecomputedModule> present = modules_of(job.model);
  const auto has = [&](RecomputedModule module) { return std::ranges::count(present, module) > 0; };
  std::vector<std::vector<RecomputedModule>> sets;
  if (!has(moe) && !has(mla_up_proj)) return sets;
  for (const RecomputedModule module : {layernorm, moe_act, mla_up_proj, shared_experts, mlp}) {
    if (!has(module)) continue;
    sets.push_back(sets.empty() ? std::vector<RecomputedModule>{} : sets.back());
    sets.back().push_back(module);
    std::ranges::sort(sets.back());
  }
  return sets;
}

std::vector<Layout> neighbouring_layouts(const Job& job, const Pinned& pinned, const Layout& layout) {
  std::vector<Layout> layouts;
  if (pinned.layout) return layouts;
  add_orders(layouts, job, layout);
  add_expert_splits(layouts, job, layout);
  return layouts;
}

}  // namespace ringsim
