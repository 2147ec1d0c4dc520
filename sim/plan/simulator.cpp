#include "sim/plan/simulator.hpp"

#include "sim/engine/coupling.hpp"
#include "sim/engine/exact.hpp"

namespace ringsim {

double Simulator::least_seconds(const Job& job, const Partition& partition, Detail detail) {
  const Step step = build_step(job, partition, machine_, detail);
  const FoldedJob outline = outline_job(step, machine_);
  return BlockTimes(step, outline, machine_).step_seconds();
}

double Simulator::step_seconds(const Job& job, const Partition& partition) {
  const Step step = build_step(job, partition, machine_);
  BlockTimes times(step, folded(step), machine_);
  return settle(times, job.workload.kind).step_s;
}

const FoldedJob& Simulator::folded(const Step& step) {
  constexpr std::size_t most_kept = 8;
  const std::tuple key{step.placement, step.patterns, step.seats_matter, step.chunks.size()};
  if (const auto known = folds_.find(key); known != folds_.end()) return known->second;
  if (folds_.size() == most_kept) folds_.clear();
  return folds_.emplace(key, fold_job(step, machine_)).first->second;
}

Settled Simulator::fast_path(BlockTimes& times, WorkloadKind kind) {
  // One attention layer is one block, so it can be made exact. Reusing layers is itself good to about 0.1% only.
  // SimGrid runs about 200,000 flows a second.
  const bool ran = kind == WorkloadKind::attention ? times.settle(1e-7, 300'000) : times.settle(2e-3, 40'000);
  Settled settled{times.step_seconds(), ran ? Method::folded_simgrid : Method::recurrence, times.uncertainty_seconds()};
  const double allowed_s = 0.008 * settled.step_s;
  const double coupling_s = coupling_seconds(times, allowed_s - settled.uncertainty_s);
  if (settled.uncertainty_s + coupling_s <= allowed_s)
    return {settled.step_s, settled.method, settled.uncertainty_s + coupling_s};
  // The coupling is no bound: against --exact on thousands of random jobs, it was up to a fifth too small.
  constexpr double coupling_margin = 1.25;
  return {settled.step_s, Method::estimate, settled.uncertainty_s + coupling_margin * coupling_s};
}

Settled Simulator::settle(BlockTimes& times, WorkloadKind kind) const {
  const Settled settled = fast_path(times, kind);
  constexpr double most_quick_operations = 150'000;
  if (settled.method != Method::estimate || operation_count(times.step()) > most_quick_operations) return settled;
  return {exact_step_seconds(times.step(), machine_, settled.step_s), Method::exact};
}

}  // namespace ringsim
