#include "sim/plan/search/candidates.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sim/engine/link_floor.hpp"
#include "sim/plan/search/variants.hpp"
#include "sim/predict/work_counts.hpp"
#include "sim/workload/calibration/calibration.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/legality.hpp"
#include "sim/workload/layout/stage_layers.hpp"
#include "sim/workload/memory/memory.hpp"
#include "sim/workload/step/host_calls.hpp"

namespace ringsim {
namespace {

Job checked(Job job, const Pinned& pinned) {
  check_workload(job);
  if (pinned.layout) partition_of(job);
  return job;
}

double least_stall_of(Job job, const Pinned& pinned) {
  if (job.workload.kind != WorkloadKind::train || job.software.ideal || !job.workload.document_samples.empty())
    return 0;
  const double eager_s = job.software.step_stall_s;
  job.software.cuda_graphs |= !pinned.cuda_graphs && offers(job.software, Feature::cuda_graphs);
  job.software.dispatcher = Dispatcher::hybridep;
  return ratios_of(job)[Constant::stalls] * std::min(eager_s, step_stall_seconds(job));
}

/// Without what a sketch does not depend on.
Candidate as_sketched(Candidate candidate) {
  candidate.choices.zero = candidate.shard_group = 0;
  candidate.choices.chunked_loss = false;
  return candidate;
}

}  // namespace

Candidates::Candidates(const Job& job, const Pinned& pinned, const Runtime& runtime)
    : job_(checked(job, pinned)),
      pinned_(pinned),
      least_stall_s_(least_stall_of(job, pinned)),
      simulator_(job, runtime),
      offer_(job, pinned),
      layer_times_(job, pinned, simulator_.machine()),
      forced_costs_(job, pinned, offer_, layer_times_) {
  if (!plain().empty()) return;
  std::string problem = fmt::format(
      "no layout that {} offers puts this job on {} GPUs; change the batch, the shard group or the GPU count, or give "
      "a layout",
      job.software.name, job.gpus);
  if (!offer_.first_refusals().empty())
    problem += fmt::format(". In the plainest legal layout, {}", fmt::join(offer_.first_refusals(), " "));
  throw NoLayoutError(job.workload.batch ? "workload.batch" : "gpus", problem);
}

std::vector<Candidate> Candidates::leanest_of(Candidate base, std::int64_t context, Recompute most) {
  if (searches_chunks(job_, pinned_)) base.chunk = smallest_chunk;
  std::vector<Candidate> leanest;
  for (const std::vector<Choices>& whole : offer_.ladders()) {
    // ZeRO 0 holds all that ZeRO 1 does.
    if (whole.front().zero == 0 && !leanest.empty() && leanest.back().choices.zero == 1) continue;
    const auto end = std::ranges::upper_bound(whole, most, {}, &Choices::recompute);
    const std::span<const Choices> ladder = offer_.up_to_leanest({whole.begin(), end}, base, context);
    if (ladder.empty()) continue;
    base.choices = ladder.back();
    leanest.push_back(base);
  }
  return leanest;
}

std::vector<Candidate> Candidates::fitting(const Candidate& base, std::int64_t context) {
  std::vector<Candidate> found;
  bool runs_under_zero_1 = false;
  for (const std::vector<Choices>& ladder : offer_.ladders()) {
    const int zero = ladder.front().zero;
    if (zero == 0 && runs_under_zero_1 && leaves_out_zero_0()) continue;
    const std::span<const Choices> running = offer_.up_to_leanest(ladder, base, context);
    if (zero == 1) runs_under_zero_1 = !running.empty();
    add_fitting(found, base, running, context);
  }
  return found;
}

bool Candidates::leaves_out_zero_0() const {
  const std::vector<std::vector<Choices>>& ladders = offer_.ladders();
  return ladders.size() > 1 && ladders[0].front().zero == 1 && ladders[1].front().zero == 0;
}

void Candidates::add_fitting(std::vector<Candidate>& found, Candidate base, std::span<const Choices> ladder,
                             std::int64_t context) {
  if (ladder.empty()) return;
  const auto fits_with = [&](const Choices& choices) {
    base.choices = choices;
    return fits(base, context);
  };
  // One end of the ladder often settles it, and mostly the same end as for the last layout.
  bool& quickest_fits = quickest_fitted_.at(ladder.front().zero);
  const bool tries_quickest = quickest_fits;
  quickest_fits = tries_quickest && fits_with(ladder.front());
  if (!quickest_fits && !fits_with(ladder.back())) return;
  if (!tries_quickest) quickest_fits = ladder.size() == 1 || fits_with(ladder.front());

  for (const Choices& choices : ladder) {
    const auto is_quicker = [&](const Choices& other) {
      return other.zero == choices.zero && other.recompute <= choices.recompute &&
             other.blockwise_ffn <= choices.blockwise_ffn && other.overlap_tensor >= choices.overlap_tensor;
    };
    if (std::ranges::any_of(found, is_quicker, &Candidate::choices)) continue;
    base.choices = choices;
    if (&choices == &ladder.front() ? quickest_fits : &choices == &ladder.back() || fits(base, context))
      found.push_back(base);
  }
}

std::vector<int> Candidates::zero_stages() const {
  std::vector<int> stages;
  for (const std::vector<Choices>& ladder : offer_.ladders()) stages.push_back(ladder.front().zero);
  return stages;
}

std::optional<Partition> Candidates::select(const Candidate& candidate, std::int64_t context) {
  simulator_.runtime().throw_if_cancelled();
  report_progress();
  job_.workload.context = context;
  candidate.apply(job_);
  if (candidate.chunk != 0 && searches_chunks(job_, pinned_)) {
    const std::vector<std::int64_t> chunks = searched_chunks(job_);
    const std::int64_t smallest = chunks.empty() ? 0 : chunks.back();
    if (candidate.chunk == smallest_chunk) job_.workload.chunk = smallest;
    if (job_.workload.chunk < smallest) return std::nullopt;
  }
  try {
    return partition_of(job_, layers_);
  } catch (const KeyError&) {
    return std::nullopt;
  }
}

bool Candidates::fits(const Candidate& candidate, std::int64_t context) {
  if (!runs(candidate, context)) return false;
  const auto partition = select(candidate, context);
  return partition && fit_checker_.fits(job_, *partition);
}

/// How much work a search takes shows only at its end, so this nears the end without reaching it.
void Candidates::report_progress() {
  constexpr std::int64_t interval = 256;
  if (++selections_ % interval != 0) return;
  const std::int64_t halfway = 4 * std::ssize(plain()) + 4 * interval;
  simulator_.runtime().report(100 * selections_ / (selections_ + halfway), 100);
}

std::optional<double> Candidates::closed_form_seconds(const Candidate& candidate, std::int64_t context) {
  constexpr double margin = 0.99;  // a layer's time depends a little on its stage
  if (pinned_.layout || job_.workload.kind != WorkloadKind::train || !job_.workload.document_samples.empty() ||
      candidate.choices.overlap_dispatch || candidate.layout.schedule != ScheduleKind::one_forward_one_backward) {
    return std::nullopt;
  }
  const std::optional<Partition> partition = select(candidate, context);
  if (!partition) return std::nullopt;
  std::vector<int> stage_layers = stage_layers_of(job_);
  const std::optional<ModelSeconds> model = layer_times_.least_in_chunks(candidate, stage_layers, context);
  if (!model) return std::nullopt;
  return margin * least_pipeline_seconds(*model, partition->schedule, std::move(stage_layers));
}

bool Candidates::is_too_slow(const Candidate& candidate, std::int64_t context, double max_step_s) {
  const std::optional<Partition> partition = layer_times_.has_floors() ? select(candidate, context) : std::nullopt;
  if (!partition) return false;
  const double most_s = max_step_s - least_stall_s_;
  return forced_costs_.least(candidate, context, candidate.choices.recompute).floor_s * partition->batch > most_s ||
         closed_form_seconds(candidate, context).value_or(0) > most_s;
}

std::optional<double> Candidates::sketch_seconds(const Candidate& candidate, std::int64_t context) {
  if (std::exchange(sketched_context_, context) != context) sketches_s_.clear();
  Candidate key = as_sketched(candidate);
  const auto known = sketches_s_.lower_bound(key);
  if (known != sketches_s_.end() && known->first == key) return known->second;
  const std::optional<Partition> partition = select(candidate, context);
  const auto sketch_s = partition ? std::optional(seconds(*partition, Depth::sketch)) : std::nullopt;
  sketches_s_.emplace_hint(known, std::move(key), sketch_s);
  return sketch_s;
}

double Candidates::seconds(const Partition& partition, Depth depth) {
  if (depth == Depth::near_links) {
    constexpr int quickly_folded_gpus = 128;
    const bool pays = job_.gpus > quickly_folded_gpus && has_crowded_links(job_.cluster.fabric);
    return pays ? simulator_.least_link_seconds(job_, partition) : 0;
  }
  if (depth < Depth::every_rank)
    return simulator_.least_seconds(job_, partition, depth == Depth::sketch ? Detail::sketch : Detail::full);
  const Workload& workload = job_.workload;
  std::tuple key(workload.context, depth,
                 Candidate{job_.layout, choices_of(job_.software), job_.software.shard_group, workload.micro_batch,
                           workload.chunk});
  if (const auto known = simulated_s_.find(key); known != simulated_s_.end()) return known->second;
  return simulated_s_[std::move(key)] = depth == Depth::full ? simulator_.step_seconds(job_, partition)
                                                             : simulator_.least_folded_seconds(job_, partition);
}

double Candidates::seconds_at_peak(const Partition& partition) {
  // Layouts differ in a sequence's FLOPs only by how many documents they draw.
  const auto [flops, is_new] =
      sequence_flops_.try_emplace({job_.workload.context, partition.variants * partition.draws});
  if (is_new) flops->second = useful_flops_per_sequence(job_, partition);
  return partition.batch * flops->second / job_.gpus / highest_flops_per_s(job_);
}

}  // namespace ringsim
