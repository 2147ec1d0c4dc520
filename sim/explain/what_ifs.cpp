#include "sim/explain/what_ifs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/predict/step_timeline.hpp"
#include "sim/workload/calibration/calibration.hpp"
#include "sim/workload/layers/routing.hpp"
#include "sim/workload/layout/sample_passes.hpp"

namespace ringsim {
namespace {

void slow_one_gpu(std::vector<Fault>& faults, int gpu, double slowdown) {
  for (Fault& fault : faults) {
    auto* known = std::get_if<GpuFault>(&fault);
    if (known == nullptr || known->gpu != gpu) continue;
    known->slowdown *= slowdown;
    return;
  }
  faults.emplace_back(GpuFault{gpu, slowdown});
}

}  // namespace

Job slowed(Job job, const Slowdowns& slowdowns) {
  Fabric& fabric = job.cluster.fabric;
  if (slowdowns.scale_up != 1) fabric = with_scale_up_scaled(fabric, 1 / slowdowns.scale_up);
  if (slowdowns.network != 1) fabric = with_network_scaled(fabric, 1 / slowdowns.network);
  if (slowdowns.one_gpu != 1) slow_one_gpu(fabric.faults, slowdowns.slow_gpu, slowdowns.one_gpu);
  if (slowdowns.routing != 1)
    job.workload.routing_skew = slowdowns.routing * job.workload.routing_skew.value_or(natural_routing_skew);
  TimeRatios ratios;
  ratios[Constant::attention] = slowdowns.attention;
  ratios[Constant::products] = slowdowns.products;
  ratios[Constant::memory_kernels] = slowdowns.other_kernels;
  ratios[Constant::host] = slowdowns.host;
  ratios[Constant::stalls] = slowdowns.stalls;
  return with_ratios(std::move(job), ratios);
}

WhatIfs::WhatIfs(const Prediction& prediction, const Runtime& runtime)
    : prediction_(&prediction), simulator_(prediction.job, runtime.for_part()) {
  scale_ = prediction.step_s / *simulate(prediction.job, {}, nullptr);
}

std::optional<double> WhatIfs::simulate(const Job& job, const Slowdowns& slowdowns, const Reader& read_kernels) {
  runtime().throw_if_cancelled();
  try {
    const Job changed = slowed(job, slowdowns);
    const Partition partition = partition_of(changed);
    if (splits_by_sample(changed)) return Simulator(changed, runtime()).step_seconds(changed, partition);
    // Routing and folding take most of the time, and hold wherever the links and the faults do.
    std::optional<Simulator> own;
    if (slowdowns.scale_up != 1 || slowdowns.network != 1 || slowdowns.one_gpu != 1) own.emplace(changed, runtime());
    Simulator& links = own ? *own : simulator_;
    Machine machine(changed, links.machine(), true);
    const Step step = build_step(changed, partition, machine, read_kernels ? Detail::with_kernel_list : Detail::full);
    BlockTimes times(step, links.folded(step), machine);
    const double step_s = links.fast_path(times, changed.workload.kind).step_s;
    if (read_kernels) read_kernels(times, step_s);
    return step_s;
  } catch (const KeyError&) {
    return std::nullopt;
  }
}

std::optional<double> WhatIfs::seconds(const Job& job, const Slowdowns& slowdowns) {
  const std::optional<double> step_s = simulate(job, slowdowns, nullptr);
  return step_s ? std::optional(scale_ * *step_s + slowdowns.stall_s) : std::nullopt;
}

std::optional<ProfiledStep> WhatIfs::profile(const Job& job, const Slowdowns& slowdowns) {
  // A decode pipeline's timeline follows one of the groups that take turns on its stages.
  if (!has_timeline(prediction()) || (job.workload.kind == WorkloadKind::decode && job.layout.pipeline > 1))
    return std::nullopt;
  constexpr int most_ranks = 8;
  std::optional<ProfiledStep> profiled;
  simulate(job, slowdowns, [&](const BlockTimes& times, double step_s) {
    const double timeline_s = times.step_seconds();
    profiled.emplace(timeline_of(times, timeline_ranks(job.layout, most_ranks)), times.step().placement, timeline_s,
                     scale_ * step_s / timeline_s, slowdowns.stall_s);
  });
  return profiled;
}

Solution solve_for(double target_s, const Solution& start, double limit,
                   const std::function<std::optional<double>(double size)>& seconds_at) {
  const auto at = [&](double size) { return Solution{size, seconds_at(size).value_or(start.step_s), true}; };
  const auto is_short = [&](const Solution& tried) {
    return (target_s - tried.step_s) * (target_s - start.step_s) > 0;
  };
  Solution near = start;
  Solution far = at(limit);
  if (is_short(far)) return {limit, far.step_s, false};

  // A step's time is nearly piecewise linear in each size, so secants through the latest two tries soon end on it.
  constexpr int most_tries = 10;
  const double allowed_s = 0.01 * std::abs(target_s - start.step_s);
  Solution earlier = near;
  Solution latest = far;
  for (int tries = 0; tries < most_tries && std::abs(latest.step_s - target_s) > allowed_s; ++tries) {
    double size = std::lerp(earlier.size, latest.size, (target_s - earlier.step_s) / (latest.step_s - earlier.step_s));
    if (!((size - near.size) * (far.size - size) > 0)) size = std::midpoint(near.size, far.size);
    earlier = std::exchange(latest, at(size));
    (is_short(latest) ? near : far) = latest;
  }
  return latest;
}

}  // namespace ringsim
