#include "sim/predict/sample_step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "sim/core/units.hpp"
#include "sim/engine/exact.hpp"
#include "sim/workload/documents/padded_batches.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/step/block_builder.hpp"

namespace ringsim {
namespace {

using SampleGroups = std::vector<SampleGroup>;

/// Megatron's Python looks at every rank for each document that it places. Timed for 64 to 512 ranks, on an x86 core.
constexpr double placing_s_per_rank = 0.75e-6;

/// Neighbouring passes that are timed differ by at most this factor, in their tokens and a few more.
constexpr double timed_ratio = 1.3;
constexpr double few_tokens = 512;

struct StepTime {
  TimeParts parts;  // all in one, where only their sum is asked for
  double uncertainty_s = 0;

  double seconds() const { return std::accumulate(parts.seconds.begin(), parts.seconds.end(), 0.0); }
  void add(const StepTime& other, double times) {
    for (std::size_t part = 0; part < parts.seconds.size(); ++part)
      parts.seconds[part] += times * other.parts.seconds[part];
    uncertainty_s += times * other.uncertainty_s;
  }
};

struct PassTime {
  StepTime each;  // forward and backward
  StepTime once;  // what a step adds around it: the weights' and gradients' traffic that it cannot hide, and the update
};

using PassTimer = std::function<PassTime(SamplePass)>;

std::vector<SamplePass> distinct_passes(const SampleGroups& groups) {
  std::vector<SamplePass> passes;
  for (const SampleGroup& group : groups) {
    for (const SampleRing& ring : group) {
      for (const std::int64_t tokens : ring.documents) passes.push_back({ring.ranks, tokens});
    }
  }
  std::ranges::sort(passes);
  passes.erase(std::ranges::unique(passes).begin(), passes.end());
  return passes;
}

/// The shortest and the longest on each size of ring, and as few as will do between them.
std::vector<SamplePass> spaced_passes(const std::vector<SamplePass>& passes) {
  std::vector<SamplePass> kept;
  for (std::size_t index = 0; index < passes.size(); ++index) {
    const SamplePass& pass = passes[index];
    const bool is_end = kept.empty() || kept.back().ranks != pass.ranks || index + 1 == passes.size() ||
                        passes[index + 1].ranks != pass.ranks;
    if (is_end || passes[index + 1].tokens + few_tokens > timed_ratio * (kept.back().tokens + few_tokens))
      kept.push_back(pass);
  }
  return kept;
}

/// The times of some passes. Those between them are interpolated in their FLOPs.
class PassTimes {
 public:
  PassTimes(const Job& job, std::vector<SamplePass> passes, const PassTimer& timer)
      : passes_(std::move(passes)), squared_weight_(weight_of_squared_tokens(job, job.workload.context)) {
    for (const SamplePass& pass : passes_) times_.push_back(timer(pass));
  }

  void add_to(StepTime& sum, SamplePass pass, StepTime PassTime::* which, double times = 1) const {
    const std::size_t above = std::ranges::lower_bound(passes_, pass) - passes_.begin();
    if (passes_[above] == pass) return sum.add(times_[above].*which, times);
    const double below_flops = flops_of(passes_[above - 1]);
    const double share = (flops_of(pass) - below_flops) / (flops_of(passes_[above]) - below_flops);
    sum.add(times_[above].*which, times * share);
    sum.add(times_[above - 1].*which, times * (1 - share));
  }

 private:
  double flops_of(SamplePass pass) const { return pass.tokens * (1 + squared_weight_ * pass.tokens); }

  std::vector<SamplePass> passes_;
  double squared_weight_;
  std::vector<PassTime> times_;
};

/// Each group lasts as long as its slowest ring. What that adds to the mean rank's time is imbalance.
StepTime time_of_groups(const Job& job, const SampleGroups& groups, const PassTimes& times) {
  const double ranks = 1.0 * job.gpus / job.layout.tensor;
  StepTime step;
  SamplePass last;
  for (const SampleGroup& group : groups) {
    StepTime mean;
    double slowest_s = -1;
    for (const SampleRing& ring : group) {
      StepTime own;
      for (const std::int64_t tokens : ring.documents) times.add_to(own, {ring.ranks, tokens}, &PassTime::each);
      mean.add(own, ring.ranks / ranks);
      if (own.seconds() > slowest_s) last = {ring.ranks, ring.documents.back()};
      slowest_s = std::max(slowest_s, own.seconds());
    }
    mean.parts[TimePart::imbalance] += slowest_s - mean.seconds();
    step.add(mean, 1);
  }
  // The first pass hides the gathering of the weights and the last one the gradients, each a share of the bytes.
  const double gathered_share = job.software.zero == 0 ? 0 : 16.0 / (16 + job.software.gradient_bits);
  const SampleRing& first = groups.front().front();
  times.add_to(step, {first.ranks, first.documents.front()}, &PassTime::once, gathered_share);
  times.add_to(step, last, &PassTime::once, 1 - gathered_share);
  return step;
}

struct SampleCounts {
  double documents = 0;
  double tokens = 0;
  double ringless_tokens = 0;
  double received_tokens = 0;  // by the mean rank, which gets the whole of each of its documents
  int largest_ring = 1;
};

SampleCounts counts_of(const SampleGroups& groups, int ranks) {
  SampleCounts counts;
  for (const SampleGroup& group : groups) {
    for (const SampleRing& ring : group) {
      const double tokens = std::accumulate(ring.documents.begin(), ring.documents.end(), 0.0);
      counts.documents += static_cast<double>(ring.documents.size());
      counts.tokens += tokens;
      counts.ringless_tokens += ring.ranks == 1 ? tokens : 0;
      counts.received_tokens += tokens * ring.ranks / ranks;
      counts.largest_ring = std::max(counts.largest_ring, ring.ranks);
    }
  }
  return counts;
}

/// Placing the documents, sending them to their ranks, and a barrier before each group. Nothing runs beside these.
StepTime time_of_dealing(const Job& job, const Partition& partition, const SampleGroups& groups, Machine& machine) {
  Step step{Placement(job.layout, partition.data), partition.schedule};
  BlockBuilder builder(job.software, machine, step);
  const Group all = step.placement.dense_replicas();
  const SampleCounts counts = counts_of(groups, all.size);
  StepTime time;
  time.parts[TimePart::data] = std::ssize(groups) * builder.transfer_seconds({Collective::all_reduce, all}, 4);
  for (const double token_bytes : {8, 8, 8, 4}) {  // tokens, labels, positions and the loss's mask
    time.parts[TimePart::data] += builder.transfer_seconds({Collective::all_to_all, step.placement.along(Axis::data)},
                                                           token_bytes * counts.received_tokens);
  }
  if (!job.software.ideal) time.parts[TimePart::host] = placing_s_per_rank * counts.documents * all.size;
  return time;
}

enum class PassDetail { seconds, parts, exact };

/// Times a pass as what one more adds to a plain step, in which all ranks run rings of its size.
class PassSimulator {
 public:
  PassSimulator(const Job& job, Simulator& simulator, PassDetail detail)
      : job_(job), layers_(layer_runs(job_.model)), simulator_(&simulator), detail_(detail) {}

  PassTime operator()(SamplePass pass) {
    // The first and the last pass carry the weights' traffic, so only a third is plain. Many passes divide that
    // difference and the fast path's doubt about the rest of the step, and take it no longer.
    const bool is_exact = detail_ == PassDetail::exact;
    const int more = is_exact ? 1 : 16;
    const StepTime one = plain_step(pass, 1);
    PassTime time{.once = one};
    time.each.add(plain_step(pass, is_exact ? 3 : 1 + more), 1.0 / more);
    time.each.add(is_exact ? plain_step(pass, 2) : one, -1.0 / more);
    time.each.uncertainty_s = std::abs(time.each.uncertainty_s);
    time.once.add(time.each, -1);
    time.once.uncertainty_s = std::abs(time.once.uncertainty_s);
    return time;
  }

  /// A sketch has nothing but its passes.
  PassTime sketch(SamplePass pass) {
    set_sample_pass(job_, pass, 1);
    PassTime time;
    time.each.parts[TimePart::compute] = simulator_->least_seconds(job_, partition_of(job_, layers_), Detail::sketch);
    return time;
  }

  bool ran_simgrid() const { return ran_simgrid_; }
  const auto& kernel_bases() const { return kernel_bases_; }

 private:
  StepTime plain_step(SamplePass pass, int repeats) {
    simulator_->runtime().throw_if_cancelled();
    set_sample_pass(job_, pass, repeats);
    const Partition partition = partition_of(job_, layers_);
    const Step step = build_step(job_, partition, simulator_->machine());
    BlockTimes times(step, simulator_->folded(step), simulator_->machine());
    ResolvedStep resolved = simulator_->fast_path(times, job_.workload.kind);
    ran_simgrid_ = ran_simgrid_ || resolved.method != Method::recurrence;
    if (detail_ == PassDetail::exact)
      resolved = {exact_step_seconds(step, simulator_->machine(), resolved.step_s, simulator_->runtime().for_part())};
    StepTime time{.uncertainty_s = resolved.uncertainty_s};
    if (detail_ == PassDetail::seconds) {
      time.parts[TimePart::compute] = resolved.step_s;
      return time;
    }
    time.add({time_parts(times)}, resolved.step_s / times.step_seconds());
    for (int category = 0; category < kernel_category_count; ++category)
      kernel_bases_[category] =
          std::max(kernel_bases_[category], step.kernels->basis(static_cast<KernelCategory>(category)));
    return time;
  }

  Job job_;
  LayerRuns layers_;
  Simulator* simulator_;
  PassDetail detail_;
  bool ran_simgrid_ = false;
  std::array<std::optional<Basis>, kernel_category_count> kernel_bases_;
};

StepTime whole_step(const Job& job, const Partition& partition, const SampleGroups& groups, const PassTimes& times,
                    Machine& machine) {
  StepTime step = time_of_groups(job, groups, times);
  step.add(time_of_dealing(job, partition, groups, machine), 1);
  return step;
}

/// A part that is the difference of two steps' can come out a little below zero.
TimeParts without_negative_parts(StepTime step) {
  const double step_s = step.seconds();
  for (double& seconds : step.parts.seconds) seconds = seconds < 1e-10 * step_s ? 0 : seconds;
  const double scale = step_s / step.seconds();
  for (double& seconds : step.parts.seconds) seconds *= scale;
  return step.parts;
}

}  // namespace

double least_sample_step_seconds(const Job& job, const Partition& partition, Simulator& simulator) {
  const auto groups = step_sample_groups(job, partition);
  PassSimulator passes(job, simulator, PassDetail::seconds);
  const PassTimes times(job, spaced_passes(distinct_passes(*groups)),
                        [&](SamplePass pass) { return passes.sketch(pass); });
  return whole_step(job, partition, *groups, times, simulator.machine()).seconds();
}

double sample_step_seconds(const Job& job, const Partition& partition, Simulator& simulator) {
  const auto groups = step_sample_groups(job, partition);
  PassSimulator passes(job, simulator, PassDetail::seconds);
  const PassTimes times(job, spaced_passes(distinct_passes(*groups)), std::ref(passes));
  return whole_step(job, partition, *groups, times, simulator.machine()).seconds();
}

std::vector<Job> timed_pass_jobs(const Job& job, const Partition& partition) {
  std::vector<Job> jobs;
  for (const SamplePass pass : spaced_passes(distinct_passes(*step_sample_groups(job, partition))))
    set_sample_pass(jobs.emplace_back(job), pass, 1);
  return jobs;
}

std::string add_sample_step(Prediction& prediction, const Partition& partition, Simulator& simulator, bool exact) {
  const Job& job = prediction.job;
  const auto groups = step_sample_groups(job, partition);
  const std::vector<SamplePass> distinct = distinct_passes(*groups);
  PassSimulator passes(job, simulator, exact ? PassDetail::exact : PassDetail::parts);
  int done = 0;
  const PassTimes times(job, exact ? distinct : spaced_passes(distinct), [&](SamplePass pass) {
    if (exact) simulator.runtime().report(done++, static_cast<int>(distinct.size()));
    return passes(pass);
  });
  const StepTime step = whole_step(job, partition, *groups, times, simulator.machine());
  prediction.step_s = step.seconds();
  prediction.time = without_negative_parts(step);
  prediction.contention_uncertainty_s = step.uncertainty_s;
  prediction.method = passes.ran_simgrid() ? Method::folded_simgrid : Method::recurrence;
  if (step.uncertainty_s > most_doubt * prediction.step_s) prediction.method = Method::estimate;
  if (exact) prediction.method = Method::exact;
  prediction.kernel_bases = passes.kernel_bases();
  const SampleCounts counts = counts_of(*groups, partition.data * job.layout.ring);
  return fmt::format(
      "A step runs its documents one at a time: {} of them, between {} barriers. The largest ring is of {}, and "
      "{:.0f}% of the tokens need none. No measured run has checked this.",
      format_count(std::llround(counts.documents)), groups->size(), counts.largest_ring,
      100 * counts.ringless_tokens / counts.tokens);
}

}  // namespace ringsim
