#include "sim/predict/advice/validated.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "sim/core/units.hpp"
#include "sim/predict/advice/run_distance.hpp"
#include "sim/predict/advice/validated_fabric.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/remarks.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/layout/sample_passes.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

/// GPUs of one die, and the largest published run on them.
struct CoveredGpus {
  std::vector<std::string_view> presets;
  int most_gpus = 0;
};

/// A published run's GPU that is a preset with other rates.
struct GpuVariant {
  std::string_view preset;
  double peak_flops_per_s = 0;
  double memory_bytes_per_s = 0;
  int sms = 0;
};

constexpr GpuVariant h100_with_hbm2e{"h100", 800e12, 2.4e12, 132};
constexpr GpuVariant l20{"l40s", 119.5e12, 864e9, 92};

/// What the published runs of one kind of workload cover. tests/published holds this table to the cases.
struct Coverage {
  std::vector<CoveredGpus> gpus;
  GpuVariant variant;
  int most_ring_ranks = 0;
  std::int64_t longest_context = 0;
  std::vector<std::string_view> mechanisms;  // as the kinds of layer name them
};

const Coverage& coverage_of(const Job& job) {
  static const std::vector<std::string_view> ampere{"a100", "a800"};
  static const std::vector<std::string_view> hopper{"h100", "h800", "h200"};
  static const std::vector<std::string_view> h20{"h20", "h20-141gb"};
  static const std::vector<std::string_view> cdna4{"mi350x", "mi355x"};
  static const Coverage dense_training{
      {{ampere, 64}, {hopper, 16'384}, {{"b200", "gb200"}, 512}, {{"b300", "gb300"}, 512}, {cdna4, 8}},
      h100_with_hbm2e,
      64,
      15'500'000};
  static const Coverage moe_training{{{hopper, 2048}, {{"b200", "gb200"}, 256}, {{"b300", "gb300"}, 256}},
                                     {},
                                     16,
                                     131'072,
                                     {"experts", "MLA", "multi-token prediction"}};
  static const Coverage attention{{{ampere, 64}, {hopper, 8}, {{"l40s"}, 8}}, l20, 64, 1'048'576};
  static const Coverage prefill{{{hopper, 128}, {h20, 32}}, h100_with_hbm2e, 16, 1'048'576, {"experts", "MLA"}};
  static const Coverage decode{{{hopper, 16}}, h100_with_hbm2e, 2, 128'000};
  switch (job.workload.kind) {
    case WorkloadKind::attention:
      return attention;
    case WorkloadKind::prefill:
      return prefill;
    case WorkloadKind::decode:
      return decode;
    case WorkloadKind::train:
      break;
  }
  return has_experts(job.model) ? moe_training : dense_training;
}

/// 0 where no run of the class had this GPU.
int largest_run_on(const Coverage& covered, const Gpu& gpu) {
  for (const CoveredGpus& gpus : covered.gpus) {
    if (std::ranges::count(gpus.presets, gpu.preset) > 0) return gpus.most_gpus;
  }
  return 0;
}

/// The keys in which the GPU differs from its preset by more than a datasheet's rounding, unless a run had it so.
std::string overridden_rates(const Coverage& covered, const Gpu& gpu) {
  if (gpu.preset.empty()) return "";
  const auto differs = [](double value, double known) { return std::abs(value - known) > 0.005 * known; };
  GpuFigures known = gpu.preset_figures;
  const GpuVariant& variant = covered.variant;
  if (gpu.preset == variant.preset && !differs(gpu.peak_flops_per_s, variant.peak_flops_per_s) &&
      !differs(gpu.memory_bytes_per_s, variant.memory_bytes_per_s) && gpu.sms == variant.sms) {
    known.peak_fp8_flops_per_s *= variant.peak_flops_per_s / known.peak_flops_per_s;
    known.peak_flops_per_s = variant.peak_flops_per_s;
    known.memory_bytes_per_s = variant.memory_bytes_per_s;
    known.sms = variant.sms;
  }
  // The narrower rates follow the 16-bit one unless they are given.
  const double implied_fp8 = known.peak_fp8_flops_per_s * gpu.peak_flops_per_s / known.peak_flops_per_s;
  const double implied_fp4 = known.peak_fp4_flops_per_s * gpu.peak_flops_per_s / gpu.preset_figures.peak_flops_per_s;
  std::string keys;
  for (const auto& [key, is_changed] : {std::pair{"peak_flops", differs(gpu.peak_flops_per_s, known.peak_flops_per_s)},
                                        {"peak_fp8_flops", differs(gpu.peak_fp8_flops_per_s, implied_fp8)},
                                        {"peak_fp4_flops", differs(gpu.peak_fp4_flops_per_s, implied_fp4)},
                                        {"memory_bandwidth", differs(gpu.memory_bytes_per_s, known.memory_bytes_per_s)},
                                        {"sms", gpu.sms != known.sms},
                                        {"tile_rows", gpu.tile_rows != known.tile_rows},
                                        {"sustained_clock", differs(gpu.sustained_clock, known.sustained_clock)}}) {
    if (is_changed) keys += (keys.empty() ? "" : " and ") + std::string(key);
  }
  return keys;
}

/// Says so where the job outgrows the logs of its cluster's fit. A preset's fit also holds as far as the `published`
/// runs go, since those were predicted with it.
std::string beyond_fitted_logs(const Job& job, int published_gpus) {
  const NcclModel& nccl = job.cluster.nccl;
  if (!nccl.source.starts_with("fitted")) return "";
  if (nccl.source.starts_with("fitted to public") && job.gpus <= published_gpus) return "";
  if (nccl.fitted_gpus == 0) {
    return job.gpus > job.cluster.fabric.gpus_per_node ? "a cluster fitted to logs of unknown size" : "";
  }
  if (job.gpus <= nccl.fitted_gpus) return "";
  return fmt::format("more GPUs than the {} in the logs that the cluster was fitted to",
                     format_count(nccl.fitted_gpus));
}

}  // namespace

JobClass class_of(const Job& job) {
  switch (job.workload.kind) {
    case WorkloadKind::attention:
      return JobClass::attention;
    case WorkloadKind::prefill:
      return JobClass::prefill;
    case WorkloadKind::decode:
      return JobClass::decode;
    case WorkloadKind::train:
      break;
  }
  constexpr int shortest_plain_ring = 4;
  if (job.layout.ring >= shortest_plain_ring && job.layout.ulysses == 1) return JobClass::ring_training;
  return has_experts(job.model) ? JobClass::moe_training : JobClass::dense_training;
}

ErrorRange error_range(JobClass kind) {
  // As `validate --published` draws them, rounded outwards.
  constexpr std::array<ErrorRange, enum_names<JobClass>.size()> ranges{
      {{0.88, 1.47}, {0.9, 1.47}, {1, 1.55}, {0.76, 1.24}, {0.9, 2.02}, {0.9, 1.52}}};
  return ranges[static_cast<int>(kind)];
}

std::optional<std::array<double, 2>> likely_seconds(const Job& job, double predicted_s) {
  if (job.software.ideal) return std::nullopt;
  const ErrorRange range = calibrated_range(job, error_range(class_of(job)));
  return std::array{range.low * predicted_s, range.high * predicted_s};
}

std::vector<std::string> beyond_validation(const Job& job) {
  std::vector<std::string> beyond = beyond_published_runs(job);
  for (const RunDistance& to : distances_to_runs(job)) {
    if (to.closeness < near_closeness) break;
    if (!is_explained(*to.run)) continue;
    for (const std::string& measured : to.run->outline.unvalidated) std::erase(beyond, measured);
  }
  return beyond;
}

std::vector<std::string> beyond_published_runs(const Job& job) {
  const Coverage& covered = coverage_of(job);
  const Model& model = job.model;
  const Gpu& gpu = job.cluster.gpu;
  std::vector<std::string> beyond;
  const auto add = [&](bool applies, std::string what) {
    if (applies) beyond.push_back(std::move(what));
  };
  const int published_gpus = largest_run_on(covered, gpu);
  const int most_gpus = std::ranges::max(covered.gpus, {}, &CoveredGpus::most_gpus).most_gpus;
  const std::string overridden = overridden_rates(covered, gpu);
  const std::string beyond_logs = beyond_fitted_logs(job, published_gpus);
  add(published_gpus == 0, "the GPU " + gpu.name);
  add(job.cluster.gpu_is_assumed, fmt::format("a GPU that the import assumed ({})", gpu.name));
  add(!overridden.empty(), "a GPU with overridden " + overridden);
  for (std::string& what : unvalidated_links(job)) beyond.push_back(std::move(what));
  add(!beyond_logs.empty(), beyond_logs);
  add(job.gpus > most_gpus, fmt::format("over {} GPUs", format_count(most_gpus)));
  add(job.layout.ring > covered.most_ring_ranks, fmt::format("a ring of over {} ranks", covered.most_ring_ranks));
  add(job.workload.context > covered.longest_context,
      fmt::format("over {} tokens", format_count(covered.longest_context)));

  const PartRemarks remarks = layer_remarks(job, layer_runs(model).kinds);
  for (const std::string_view mechanism : remarks.mechanisms)
    add(std::ranges::count(covered.mechanisms, mechanism) == 0, std::string(mechanism));
  add(job.workload.mask.value_or(model.mask) == Mask::none, "attention without a mask");
  const DataType precision = job.workload.precision;
  const bool trains = job.workload.kind == WorkloadKind::train;
  add(precision == DataType::fp4 || (precision == DataType::mxfp8 && !trains), name_of(precision) + " products");
  add(job.software.attention_type == DataType::fp8 && (!trains || job.layout.ring > 1), "fp8 attention");
  add(job.layout.pipeline > 1 && job.layout.schedule != ScheduleKind::one_forward_one_backward,
      fmt::format("the {} schedule", name_of(job.layout.schedule)));
  add(splits_by_sample(job), "context parallelism by sample");
  add(trains && job.software.optimizer == Optimizer::muon, "Muon");
  add(trains && job.software.lora_rank > 0, "LoRA");
  if (is_inference(job.workload.kind)) {
    const int weight_bits = stored_weight_bits(job);
    add(weight_bits < 8, fmt::format("{}-bit weights", weight_bits));
    add(offloads(job.software, Offload::parameters), "offloaded weights");
    const bool dispatches = job.layout.expert > 1;
    add(dispatches && job.software.dispatcher != Dispatcher::all_to_all,
        "the dispatcher " + name_of(job.software.dispatcher));
    add(dispatches && job.software.overlap_dispatch, "overlapped half batches");
  }
  return beyond;
}

}  // namespace ringsim
