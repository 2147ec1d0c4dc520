#include "sim/predict/advice/what_if.hpp"

#include <algorithm>
#include <utility>

#include "sim/predict/advice/remedies.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/step/attention_lowering.hpp"

namespace ringsim {
namespace {

/// `same_links`: the times of a job on the same fabric, `original`'s, whose routes and folding may serve.
double recurrence_seconds(const Job& job, const Machine& original, const BlockTimes* same_links) {
  const Partition partition = partition_of(job);
  Machine machine(job, original, same_links != nullptr);
  const Step step = build_step(job, partition, machine);
  if (same_links != nullptr && step.patterns == same_links->step().patterns &&
      step.positions_matter == same_links->step().positions_matter) {
    return BlockTimes(step, same_links->job(), machine).step_seconds();
  }
  const FoldedJob folded = fold_job(step, machine);
  return BlockTimes(step, folded, machine).step_seconds();
}

/// With as little offloading and recomputing as fits, and as the framework runs.
Job relaxed(Job job) {
  if (job.workload.kind != WorkloadKind::train) return job;
  const Refusals refusals = refusals_beyond(job);
  const auto try_change = [&]<typename Value>(Value& setting, Value lighter) {
    if (setting == lighter) return;
    Value before = std::exchange(setting, std::move(lighter));
    if (!refusals.allows(job) || !fits_with_headroom(job, partition_of(job))) setting = std::move(before);
  };
  try_change(job.software.offload, {});
  for (const Recompute less : {Recompute::keep_attention, Recompute::selective, Recompute::none})
    try_change(job.software.recompute, std::min(job.software.recompute, less));
  try_change(job.software.recompute_modules, {});
  try_change(job.software.blockwise_ffn, false);
  return job;
}

bool recomputes_alike(const Software& first, const Software& second) {
  return first.recompute == second.recompute && first.blockwise_ffn == second.blockwise_ffn &&
         first.offload == second.offload && first.recompute_modules == second.recompute_modules;
}

bool uses_links(const BlockTimes& times, const Topology& topology, bool scale_up) {
  if (times.step().stages.size() > 1) return true;
  return std::ranges::any_of(times.job().graphs.front().links, [&](const StageGraph::Link& link) {
    return is_scale_up(topology.link_kind(link.id)) == scale_up;
  });
}

}  // namespace

Gains gains_of(const Job& job, const BlockTimes& times, double recurrence_s, const Machine& machine) {
  const auto gain_of = [&](const BlockTimes* same_links, auto change) {
    Job changed = job;
    change(changed.cluster);
    return recurrence_s / recurrence_seconds(changed, machine, same_links);
  };
  Gains gains;
  gains.compute = gain_of(&times, [](Cluster& cluster) {
    cluster.gpu.peak_flops_per_s *= 2;
    cluster.gpu.peak_fp8_flops_per_s *= 2;
    cluster.gpu.peak_fp4_flops_per_s *= 2;
  });
  if (!job.software.ideal)
    gains.memory_bandwidth = gain_of(&times, [](Cluster& cluster) { cluster.gpu.memory_bytes_per_s *= 2; });
  if (uses_links(times, machine.topology(), true)) {
    gains.nvlink = gain_of(nullptr, [](Cluster& cluster) { cluster.fabric = with_scale_up_scaled(cluster.fabric, 2); });
  }
  if (uses_links(times, machine.topology(), false)) {
    gains.nics = gain_of(nullptr, [](Cluster& cluster) { cluster.fabric = with_network_scaled(cluster.fabric, 2); });
  }

  if (job.layout.ring > 1 && hops_start_late(job.software) && partition_of(job).exchange != Exchange::all_gather) {
    Job urgent = job;
    urgent.software.ring_priority = true;
    gains.ring_priority = recurrence_s / recurrence_seconds(urgent, machine, &times);
  }

  // What could be relaxed already is no gain of the larger memory's.
  Job roomy = job;
  roomy.cluster.gpu.memory_bytes *= 2;
  const Job now = relaxed(job);
  const Job then = relaxed(roomy);
  if (!recomputes_alike(now.software, then.software)) {
    const double now_s =
        recomputes_alike(now.software, job.software) ? recurrence_s : recurrence_seconds(now, machine, &times);
    gains.memory = now_s / recurrence_seconds(then, machine, &times);
  }
  gains.longest_context = longest_context_in_layout(job);
  gains.longest_context_with_twice_the_memory = longest_context_in_layout(roomy);
  return gains;
}

}  // namespace ringsim
