#include "sim/predict/advice/notes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/predict/advice/conventions.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/advice/straddling.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/import_marks.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/remarks.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/legality.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

void note_software(std::vector<std::string>& notes, const Job& job) {
  const Software& software = job.software;
  if (job.workload.kind == WorkloadKind::train && software.weight_bits.value_or(16) < 16 && software.lora_rank == 0) {
    notes.emplace_back("software.weight_bits applies to frozen weights only; trained ones are kept in 16 bits.");
  }
  if (const auto note = weight_storage_note(job)) notes.push_back(*note);
  if (job.workload.kind == WorkloadKind::train && software.optimizer == Optimizer::muon && !software.ideal) {
    notes.emplace_back(
        "Muon's update is timed from its products and transfers, and has not been compared with a measured run.");
  }
}

void note_launches(std::vector<std::string>& notes, const Prediction& prediction) {
  const Software& software = prediction.job.software;
  if (prediction.gains && prediction.gains->ring_priority >= 1.01) {
    notes.push_back(fmt::format(
        "The ring's hops wait for SMs. TORCH_NCCL_HIGH_PRIORITY=1 (software.ring_priority=true) could make the step "
        "{:.2f}x as fast; no trace has confirmed that.",
        prediction.gains->ring_priority));
  }
  // Scenarios from before call_time have the Python in their launch_time.
  constexpr double longest_bare_launch_s = 50e-6;
  if (software.launch_time_s > longest_bare_launch_s && software.call_time_s > 0 && !software.ideal) {
    notes.emplace_back(
        "software.call_time is charged beside launch_time. If your launch_time includes the Python around a kernel, "
        "set call_time to 0s.");
  }
}

void note_precision(std::vector<std::string>& notes, const Prediction& prediction, const Partition& partition) {
  const Job& job = prediction.job;
  const bool follows_cache =
      !job.software.attention_type && has_units_for(job.cluster.gpu, DataType::fp8) &&
      std::ranges::any_of(partition.kinds, [&](const Layer* layer) {
        const auto* attention = find_part<Attention>(*layer);
        return attention != nullptr && !attention->is_sparse() && attention_precision(job, *attention) == DataType::fp8;
      });
  if (follows_cache) {
    notes.emplace_back(
        "Attention runs in fp8, as engines run it over an fp8 cache; software.attention_precision=bf16 keeps 16 bits.");
  }
  if (prediction.fits && prediction.mfu() > 1)
    notes.emplace_back("MFU is a share of the 16-bit peak, which products in fewer bits can exceed.");
}

void note_layout(std::vector<std::string>& notes, const Job& job, const Partition& partition) {
  const Layout& layout = job.layout;
  if (partition.padding > 0) {
    notes.push_back(fmt::format(
        "Each sequence is padded by {} tokens so that it divides evenly; throughput counts only real tokens.",
        format_count(partition.padding)));
  }
  if (traits_of(job)[bit_of(Feature::replicated_kv_heads)]) {
    notes.push_back(fmt::format(
        "tensor x ulysses is {}, which does not divide the KV heads; they are replicated, and the copies charged.",
        layout.tensor * layout.ulysses));
  }
  const PartRemarks remarks = layer_remarks(job, partition.kinds);
  notes.insert(notes.end(), remarks.notes.begin(), remarks.notes.end());
}

std::string sample_note(const Workload& workload) {
  const SampleSummary sample = sample_summary(workload);
  std::string columns = workload.document_column.empty() ? "a list" : "the column '" + workload.document_column + "'";
  if (!workload.document_count_column.empty()) columns += " with counts in '" + workload.document_count_column + "'";
  return fmt::format(
      "Documents are drawn from {}: {} {} with a mean of {} tokens. They are those of a typical step; single steps "
      "vary around it.",
      columns, format_count(sample.count), sample.count == 1 ? "length" : "lengths",
      format_count(std::llround(sample.mean_tokens)));
}

void note_workload(std::vector<std::string>& notes, const Prediction& prediction, const Partition& partition) {
  const Job& job = prediction.job;
  const Workload& workload = job.workload;
  if (workload.kind == WorkloadKind::decode && job.software.ideal) {
    notes.emplace_back("ideal software charges nothing for reading memory, which is what bounds a real decode.");
  }
  const Memory& memory = prediction.memory;
  if (workload.kind == WorkloadKind::prefill && workload.chunk == 0 &&
      memory[MemoryItem::working_layer] > 0.2 * memory.limit_bytes) {
    notes.emplace_back("The prefill runs in one pass. In chunks (workload.chunk=32K), a longer context fits.");
  }
  if (workload.capacity_factor > 0 && workload.capacity_factor < 1)
    notes.emplace_back("Experts drop the tokens beyond their capacity.");
  if (!workload.document_samples.empty()) notes.push_back(sample_note(workload));
  const DegreeLimits limits = degree_limits(job, partition.kinds);
  const int sequence_ranks = job.layout.tensor * job.layout.ulysses * job.layout.ring;
  if (job.gpus > sequence_ranks && sequence_ranks == std::gcd(limits.sequence_ranks, job.gpus)) {
    notes.push_back(fmt::format("{} keep a sequence to {} GPUs of a stage; {} lifts that.", limits.sequence_text->cause,
                                sequence_ranks, limits.sequence_text->remedy));
  }
}

/// Settings that are legal, so that one file can serve several jobs, but do nothing in this one.
void note_idle_settings(std::vector<std::string>& notes, const Job& job, const Partition& partition) {
  const Workload& workload = job.workload;
  const Software& software = job.software;
  const bool has_latents = std::ranges::any_of(partition.kinds, [](const Layer* layer) {
    const auto* attention = find_part<Attention>(*layer);
    return attention != nullptr && attention->latent;
  });
  const bool serves = is_inference(workload.kind);
  const bool decodes = workload.kind == WorkloadKind::decode;
  std::string idle;
  for (const auto& [key, is_idle] :
       {std::pair{"workload.routing", workload.routing_skew && !has_experts(job.model)},
        {"workload.capacity_factor", workload.capacity_factor > 0 && !has_experts(job.model)},
        {"workload.cached", workload.cached > 0 && decodes},
        {"workload.chunk", workload.chunk > 0 && decodes},
        {"software.attention_precision",
         software.attention_type == DataType::fp8 && (decodes || !traits_of(job)[bit_of(Trait::fp8_attention)])},
        {"software.pass_latent", software.pass_latent && !has_latents},
        {"software.shard_kv_cache", software.shard_kv_cache && !serves},
        {"software.recompute", software.recompute != Recompute::none && workload.kind != WorkloadKind::train},
        {"software.recompute_layers", software.recompute_layers > 0 && software.recompute == Recompute::none},
        {"software.recompute_modules", !software.recompute_modules.empty() && workload.kind != WorkloadKind::train},
        {"software.overlap_dispatch", software.overlap_dispatch && job.layout.expert == 1},
        {"software.dispatch_sms", software.dispatch_sms && software.dispatcher == Dispatcher::all_to_all},
        {"software.context_by_sample", software.context_by_sample && !splits_by_sample(job)},
        {"software.offload", serves && !software.offload.empty() && !offloads(software, Offload::parameters)}}) {
    if (is_idle) idle += (idle.empty() ? "" : ", ") + std::string(key);
  }
  if (!idle.empty()) notes.push_back(fmt::format("Without effect on this job: {}.", idle));
}

void note_validation(std::vector<std::string>& notes, const Prediction& prediction) {
  if (prediction.outside_validation.empty() || prediction.job.software.ideal) return;
  notes.push_back(fmt::format("Outside what was validated: {}. The error may exceed the range.",
                              fmt::join(prediction.outside_validation, ", ")));
}

}  // namespace

std::vector<std::string> notes_on(const Prediction& prediction, const Partition& partition, const Topology& topology) {
  const Job& job = prediction.job;
  std::vector<std::string> notes = prediction.refusals;
  if (job.import_marks) std::ranges::move(import_notes(*job.import_marks), std::back_inserter(notes));
  std::ranges::move(caveats_of(job), std::back_inserter(notes));
  std::ranges::move(calibration_notes(job), std::back_inserter(notes));
  if (prediction.method == Method::estimate) {
    notes.push_back(fmt::format(
        "The time is an estimate: flows share links, or ranks drift apart, in ways that could move it by about "
        "{:.1f}%. --exact simulates them.",
        100 * prediction.contention_uncertainty_s / prediction.step_s));
  }
  if (std::ranges::count(prediction.kernel_bases, Basis::scaled) > 0) {
    notes.push_back(
        fmt::format("Some kernel times on {} are scaled from another GPU's by datasheet figures, not measured.",
                    job.cluster.gpu.name));
  }
  if (std::ranges::count(prediction.kernel_bases, Basis::derived) > 0)
    notes.emplace_back(
        "Some kernels have no published timings, so their times are derived from the work that they do.");
  if (topology.gpu_count() > 1 && !job.software.ideal && !job.cluster.nccl.source.starts_with("fitted")) {
    notes.push_back(fmt::format("Transfer times on {} rest on {}.", job.cluster.name, job.cluster.nccl.source));
  }
  note_validation(notes, prediction);
  for (std::string& note : convention_notes(job.cluster)) notes.push_back(std::move(note));
  if (const auto note = batch_note(job.workload, partition.batch)) notes.push_back(*note);
  note_layout(notes, job, partition);
  note_workload(notes, prediction, partition);
  note_idle_settings(notes, job, partition);
  note_software(notes, job);
  note_launches(notes, prediction);
  note_precision(notes, prediction, partition);
  notes.insert(notes.end(), topology.notes().begin(), topology.notes().end());
  if (const auto note = straddling_note(job, partition)) notes.push_back(*note);
  for (std::string& note : notes) note = one_line(note);  // hosts and columns have users' names
  return notes;
}

}  // namespace ringsim
