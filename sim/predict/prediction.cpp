#include "sim/predict/prediction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "sim/core/task.hpp"
#include "sim/engine/exact.hpp"
#include "sim/engine/pipeline.hpp"
#include "sim/predict/advice/notes.hpp"
#include "sim/predict/advice/remedies.hpp"
#include "sim/predict/advice/ring_hiding.hpp"
#include "sim/predict/advice/site_link.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/predict/advice/what_if.hpp"
#include "sim/predict/sample_step.hpp"
#include "sim/predict/simulator.hpp"
#include "sim/predict/site_traffic.hpp"
#include "sim/predict/work_counts.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/memory/reserved_memory.hpp"

namespace ringsim {
namespace {

/// Inference takes the faster of pass-KV and pass-Q where the layout names neither.
Exchange chosen_exchange(Job job, const Partition& partition, Simulator& simulator) {
  const WorkloadKind kind = job.workload.kind;
  const bool offers_pass_q = kind == WorkloadKind::decode || offers(job.software, Feature::pass_q);
  if (!is_inference(kind) || job.layout.exchange || job.layout.ring == 1 || job.layout.inner_ring > 0 ||
      partition.exchange != Exchange::pass_kv || !offers_pass_q) {
    return partition.exchange;
  }
  const auto merit = [&](Exchange exchange) {
    job.layout.exchange = exchange;
    const Partition with_it = partition_of(job);
    return std::pair(!fits_with_headroom(job, with_it), simulator.step_seconds(job, with_it));
  };
  return merit(Exchange::pass_q) < merit(Exchange::pass_kv) ? Exchange::pass_q : Exchange::pass_kv;
}

Job resolved(Job job, Simulator& simulator) {
  const Partition partition = partition_of(job);
  job.layout.exchange = chosen_exchange(job, partition, simulator);
  job.layout.data = partition.data;
  job.workload.batch = partition.batch;
  job.workload.mask = partition.mask;
  return job;
}

void add_step(Prediction& prediction, const Partition& partition, Simulator& simulator,
              const PredictionOptions& options) {
  Machine& machine = simulator.machine();
  const Step step =
      build_step(prediction.job, partition, machine, options.lists_kernels ? Detail::with_kernel_list : Detail::full);
  const FoldedJob& folded = simulator.folded(step);
  BlockTimes times(step, folded, machine);
  const double recurrence_s = times.step_seconds();
  ResolvedStep resolved = simulator.resolve_contention(times, prediction.job.workload.kind);
  if ((options.exact || is_worth_exact(step, machine, resolved)) && resolved.method != Method::exact)
    resolved = {exact_step_seconds(step, machine, resolved.step_s, simulator.runtime()), Method::exact};
  prediction.step_s = resolved.step_s;
  prediction.method = resolved.method;
  prediction.contention_uncertainty_s = resolved.uncertainty_s;
  // Only the fast path can take a step apart, so the parts of an exact one keep its shares.
  prediction.time = time_parts(times);
  const double scale = prediction.step_s / times.step_seconds();
  for (double& seconds : prediction.time.seconds) seconds *= scale;
  for (int category = 0; category < kernel_category_count; ++category) {
    prediction.kernel_bases[category] = step.kernels->basis(static_cast<KernelCategory>(category));
  }
  if (options.timeline_ranks > 0) prediction.timeline = timeline_of(times, options.timeline_ranks);
  if (const auto use = busiest_link(times)) {
    prediction.busiest_link = {machine.topology().link_name(use->link), use->busy_s / prediction.step_s};
  }
  prediction.ring_hidden_from_tokens = ring_hidden_from_tokens(prediction.job, step, folded, machine);
  if (options.gains) prediction.gains = gains_of(prediction.job, times, recurrence_s, machine);
}

double step_cached_bytes(const Job& job, const Partition& partition, const Memory& memory) {
  if (!splits_by_sample(job)) return cached_bytes(job, partition, memory);
  const Job pass = fullest_pass_job(job);
  return cached_bytes(pass, partition_of(pass), memory);
}

}  // namespace

Verdict Prediction::verdict() const {
  if (!fits) return Verdict::does_not_fit;
  return memory.fits(job.software.headroom) ? Verdict::fits : Verdict::tight;
}

TimePart Prediction::largest_part() const {
  return static_cast<TimePart>(std::ranges::max_element(time.seconds) - time.seconds.begin());
}

void Prediction::add_leading_note(std::string note) {
  notes.insert(notes.begin() + std::ssize(refusals), std::move(note));
}

Job without_empty_replicas(const Job& job) {
  const Partition partition = partition_of(job);
  if (job.layout.data || partition.batch >= partition.data) return job;
  Job fewer = job;
  fewer.gpus = job.gpus / partition.data * partition.batch;
  try {
    partition_of(fewer);
    return job.software.zero == 3 ? job : fewer;
  } catch (const KeyError&) {
    return job;
  }
}

void note_idle_gpus(Prediction& prediction, int given_gpus) {
  if (prediction.job.gpus == given_gpus) return;
  prediction.add_leading_note(
      fmt::format("The batch has work for {} of the {} GPUs; the others are idle, and not counted.",
                  prediction.job.gpus, given_gpus));
}

Prediction predict(const Job& job, const PredictionOptions& options, const Runtime& runtime) {
  const Job used = without_empty_replicas(job);  // refuses a bad layout before a large cluster is built
  Simulator simulator(used, runtime);
  Prediction prediction = predict(used, simulator, options);
  note_idle_gpus(prediction, job.gpus);
  return prediction;
}

Prediction predict(const Job& job, Simulator& simulator, const PredictionOptions& options) {
  simulator.runtime().throw_if_cancelled();
  Prediction prediction{resolved(job, simulator)};
  const Partition partition = partition_of(prediction.job);
  prediction.micro_batches = partition.micro_batches;
  prediction.padding = partition.padding;
  prediction.step_tokens = step_tokens(prediction.job.workload, partition);
  prediction.useful_flops = partition.batch * useful_flops_per_sequence(prediction.job, partition);
  prediction.memory = peak_memory(prediction.job, partition);
  // The allocator's replay is a third of the work, and nothing below reads its result. Only a lone prediction asks
  // for gains; sweeps fill the cores already.
  auto replay =
      start_task(options.gains ? std::launch::async | std::launch::deferred : std::launch::deferred,
                 [&, memory = prediction.memory] { return step_cached_bytes(prediction.job, partition, memory); });
  prediction.fits = prediction.memory.fits();
  if (prediction.verdict() != Verdict::fits)
    prediction.remedies = memory_remedies(prediction.job, prediction.memory, offloadings_for(prediction.job));

  std::string passes_note;
  if (splits_by_sample(job)) {
    passes_note = add_sample_step(prediction, partition, simulator, options.exact);
  } else {
    add_step(prediction, partition, simulator, options);
  }
  prediction.outside_validation = beyond_validation(prediction.job);
  prediction.refusals = Refusals(prediction.job).reasons(prediction.job);
  prediction.notes = notes_on(prediction, partition, simulator.machine().topology());
  add_site_findings(prediction, simulator.runtime().for_part());
  if (!passes_note.empty()) prediction.add_leading_note(std::move(passes_note));
  if (is_inference(job.workload.kind) && !job.workload.batch && !job.workload.batch_tokens) {
    prediction.notes.emplace_back(
        "With no workload.batch, a replica serves one request at a time. For throughput, set the batch to yours.");
  }
  if (job.service) prediction.notes.emplace_back("This is one step, without the traffic; `ringsim serving` runs that.");
  if (partition.batch < partition.data) {
    prediction.notes.push_back(
        fmt::format("{} of the {} replicas have no sequence.", partition.data - partition.batch, partition.data));
  }
  prediction.memory.cached_bytes = replay.get();
  return prediction;
}

KernelRequests kernels_of(const Job& job) {
  Machine machine(job);
  KernelRequests all;
  for (const Job& plain : splits_by_sample(job) ? timed_pass_jobs(job, partition_of(job)) : std::vector{job}) {
    const Partition partition = partition_of(plain);
    const Step step = build_step(plain, partition, machine, Detail::with_kernel_list);
    const FoldedJob folded = fold_job(step, machine);
    // Timing the step asks for the shapes of every rank.
    const BlockTimes times(step, folded, machine);
    all.merge(step.kernels->requests());
  }
  return all;
}

double sent_bytes_of(const Job& job) {
  if (splits_by_sample(job)) throw InternalError("ranks that run different documents send different amounts");
  const Partition partition = partition_of(job);
  Machine machine(job);
  const Step step = build_step(job, partition, machine);
  double bytes = 0;
  for (const auto& [block, uses] : block_uses(step, 0)) {
    for (const Operation& operation : step.blocks[block].operations) {
      if (operation.pattern < 0) continue;
      const Pattern& pattern = step.patterns[operation.pattern];
      bytes += uses * operation.bytes * sent_per_byte(pattern.collective, pattern.group.size);
    }
  }
  return std::round(bytes);
}

}  // namespace ringsim
