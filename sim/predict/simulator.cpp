#include "sim/predict/simulator.hpp"

#include "sim/engine/coupling.hpp"
#include "sim/engine/exact.hpp"
#include "sim/engine/link_floor.hpp"
#include "sim/predict/sample_step.hpp"
#include "sim/predict/site_traffic.hpp"
#include "sim/workload/layout/sample_passes.hpp"

namespace ringsim {
namespace {

/// The coupling is no bound: against --exact on thousands of random jobs, it was up to a fifth too small.
constexpr double coupling_margin = 1.25;
/// A step with more is left an estimate.
constexpr double most_quick_operations = 150'000;
constexpr double rounding = 1 - 1e-6;  // SimGrid's

/// One attention layer is one block, so it can be made exact. Reusing layers is itself good to about 0.1% only.
/// SimGrid runs about 200,000 flows a second.
ContentionEffort effort_for(WorkloadKind kind) {
  return kind == WorkloadKind::attention ? ContentionEffort{1e-7, 300'000} : ContentionEffort{2e-3, 40'000};
}

/// All that a fold takes from a schedule.
std::vector<int> receivers_of(const PipelineSchedule& schedule) {
  std::vector<int> receivers;
  for (int stage = 0; stage < schedule.stages(); ++stage) {
    receivers.push_back(schedule.receiver_of(stage, Pass::forward).value_or(-1));
    if (schedule.has_backward()) receivers.push_back(schedule.receiver_of(stage, Pass::backward).value_or(-1));
  }
  return receivers;
}

}  // namespace

double Simulator::least_seconds(const Job& job, const Partition& partition, Detail detail) {
  if (splits_by_sample(job)) return least_sample_step_seconds(job, partition, *this);
  const Step step = build_step(job, partition, machine_, detail);
  FoldedJob outline = outline_job(step, machine_);
  const double typical_s = BlockTimes(step, outline, machine_).step_seconds();
  if (detail == Detail::sketch || partition.exchange != Exchange::all_gather || step.positions_matter.ring == 0)
    return typical_s;
  if (!job.cluster.fabric.faults.empty()) return typical_s;  // the first rank may be spared the typical one's fault
  // Ranks that gather wait for each other, and under zigzag the first has the longest run of keys.
  for (StageGraph& graph : outline.graphs) graph.positions.front().ring = 0;
  return std::max(typical_s, BlockTimes(step, outline, machine_).step_seconds());
}

double Simulator::least_link_seconds(const Job& job, const Partition& partition) {
  if (splits_by_sample(job)) return 0;
  const Step step = build_step(job, partition, machine_);
  const FoldedJob outline = outline_job(step, machine_);
  const bool is_composed = operation_count(step) > most_quick_operations;
  return rounding * link_floor_seconds(BlockTimes(step, outline, machine_), machine_, is_composed);
}

double Simulator::least_folded_seconds(const Job& job, const Partition& partition) {
  if (splits_by_sample(job)) return least_sample_step_seconds(job, partition, *this);
  const Step step = build_step(job, partition, machine_);
  BlockTimes times(step, folded(step), machine_);
  if (operation_count(step) > most_quick_operations)
    return rounding * times.least_resolved_seconds(effort_for(job.workload.kind));
  // A small step's blocks are far quicker to simulate than the whole, in which ranks can gain by running ahead.
  const ResolvedStep resolved = fast_path(times, job.workload.kind);
  if (resolved.method != Method::estimate) return rounding * resolved.step_s;
  return rounding * times.compose(&BlockTime::earliest_s) - coupling_margin * coupling_seconds(times, 0);
}

double Simulator::step_seconds(const Job& job, const Partition& partition) {
  if (splits_by_sample(job)) return sample_step_seconds(job, partition, *this);
  const Step step = build_step(job, partition, machine_);
  BlockTimes times(step, folded(step), machine_);
  return resolve_contention(times, job.workload.kind).step_s;
}

const FoldedJob& Simulator::folded(const Step& step) {
  // A search comes back to a placement at other contexts and depths. Most fold to a few ranks, but faults prevent that.
  constexpr std::size_t few = 8;
  constexpr std::size_t most_links = 100'000;
  const std::tuple key{step.placement, step.patterns, step.positions_matter, receivers_of(step.schedule),
                       step.blocking_sends};
  if (const auto known = folds_.find(key); known != folds_.end()) return known->second;
  std::size_t links = 0;
  for (const auto& [kept, job] : folds_) {
    for (const StageGraph& graph : job.graphs) links += graph.links.size() + graph.rank_count();
  }
  if (folds_.size() >= few && links > most_links) folds_.clear();
  return folds_.emplace(key, fold_job(step, machine_)).first->second;
}

ResolvedStep Simulator::fast_path(BlockTimes& times, WorkloadKind kind) {
  const bool ran = times.resolve_contention(effort_for(kind), simulations_, runtime_.for_part());
  ResolvedStep resolved{times.step_seconds(), ran ? Method::folded_simgrid : Method::recurrence,
                        times.uncertainty_seconds()};
  const double allowed_s = most_doubt * resolved.step_s;
  const double coupling_s = coupling_seconds(times, allowed_s - resolved.uncertainty_s);
  if (resolved.uncertainty_s + coupling_s <= allowed_s)
    return {resolved.step_s, resolved.method, resolved.uncertainty_s + coupling_s};
  return {std::max(resolved.step_s, site_sends_seconds(times.step(), machine_)), Method::estimate,
          times.likely_uncertainty_seconds() + coupling_margin * coupling_s};
}

ResolvedStep Simulator::resolve_contention(BlockTimes& times, WorkloadKind kind) {
  const ResolvedStep resolved = fast_path(times, kind);
  if (resolved.method != Method::estimate || operation_count(times.step()) > most_quick_operations) return resolved;
  return {exact_step_seconds(times.step(), machine_, resolved.step_s, runtime_.for_part(),
                             SimulatedRanks::one_of_each_kind),
          Method::exact};
}

}  // namespace ringsim
