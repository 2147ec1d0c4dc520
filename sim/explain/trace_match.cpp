#include "sim/explain/trace_match.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/quantile.hpp"
#include "sim/core/units.hpp"
#include "sim/explain/trace_findings.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

/// "a100" of "a100-40gb", which differs only in its memory.
std::string gpu_family(const std::string& preset) { return preset.substr(0, preset.find('-')); }

std::string other_gpu_reason(const Presets& presets, const Gpu& gpu, const std::string& device) {
  if (device.empty() || gpu.preset.empty() || gpu.device == device) return "";
  const std::string preset = gpu_preset_for_device(presets, device);
  // A GPU of the user's own may be any that has no preset.
  if (preset.empty() ? gpu.product == nullptr : gpu_family(preset) == gpu_family(gpu.preset)) return "";
  return fmt::format("The trace is from the GPU '{}', and the scenario has {}. {}", device, gpu.name,
                     preset.empty() ? "It has no preset: describe it under cluster.gpu, with that name as its `device`."
                                    : fmt::format("Give its cluster, such as --cluster {}.", preset));
}

/// Products follow the tokens, where attention also follows the documents and the back end.
double work_ratio(const TraceSummary& trace, const ProfiledStep& predicted) {
  const PartSeconds expected = predicted.parts(trace.rank.value_or(0));
  const PartSeconds seen = parts_of(trace.typical());
  constexpr double least_share = 0.1;
  if (expected[TracePart::products] < least_share * expected.kernels_s())
    return seen.kernels_s() / expected.kernels_s();
  return seen[TracePart::products] / expected[TracePart::products];
}

/// Whether the job's step is one forward pass, and the file's longest product ran about once for each layer.
bool holds_one_pass(const TraceSummary& trace, const Job& job) {
  if (job.workload.kind == WorkloadKind::train || partition_of(job).micro_batches > 1) return false;
  const auto product = std::ranges::find(trace.top_kernels, KernelClass::gemm, &KernelTotal::kind);
  const double layers = 1.0 * job.model.layers.size() / job.layout.pipeline;
  constexpr double unlike_share = 0.1;  // such as the dense layers before those with experts
  return product != trace.top_kernels.end() && std::abs(product->count - layers) <= unlike_share * layers;
}

}  // namespace

std::string other_job_reason(const Presets& presets, const Job& job, const TracedJob& traces) {
  for (const TraceSummary& trace : traces.ranks) {
    if (std::string reason = other_gpu_reason(presets, job.cluster.gpu, trace.gpu); !reason.empty()) return reason;
    if (trace.world_size.value_or(job.gpus) != job.gpus) {
      return fmt::format(
          "The trace is from a job on {0} GPU(s), and the scenario uses {1}. Give --gpus {0}, with that "
          "job's layout and batch.",
          *trace.world_size, job.gpus);
    }
    if (trace.rank && (*trace.rank < 0 || *trace.rank >= job.gpus))
      return fmt::format("The trace is of rank {}, and the scenario has only {} GPU(s).", *trace.rank, job.gpus);
  }
  return "";
}

double close_edge_gap(TraceSummary& trace) {
  if (trace.typical_step) return 0;
  TimeSplit& time = trace.whole;
  const IdleGap gap = longest_gap(trace);
  const double edge_s = std::min(gap.start_s, time.span_s - gap.start_s - gap.seconds);
  if (constexpr double slight = 0.01; edge_s > slight * time.busy_s() || gap.seconds < slight * time.span_s) return 0;
  for (TracedSpan& span : trace.timeline) {
    if (span.start_s < time.start_s + gap.start_s + gap.seconds / 2) continue;
    span.start_s -= gap.seconds;
    span.end_s -= gap.seconds;
  }
  time.span_s -= gap.seconds;
  time.idle_s = std::max(0.0, time.idle_s - gap.seconds);
  IdleCauses& idle = time.idle;
  double* cause_s = std::ranges::max({&idle.host_s, &idle.copies_s, &idle.waiting_s, &idle.unknown_s}, {},
                                     [](const double* seconds) { return *seconds; });
  *cause_s = std::max(0.0, *cause_s - gap.seconds);
  return gap.seconds;
}

StepMatch match_steps(const TracedJob& traces, const Job& job, const ProfiledStep& predicted, const Measured& measured,
                      std::optional<double> stated_steps) {
  const TraceSummary& first = traces.ranks.front();
  const bool is_marked = first.typical_step.has_value();
  if (std::ranges::any_of(traces.ranks,
                          [&](const TraceSummary& one) { return one.typical_step.has_value() != is_marked; }))
    return {std::nullopt, "Some of the traces mark their steps and some do not. Give those of one kind."};
  const std::string window = is_marked ? "a typical marked step" : "the whole file";
  if (stated_steps)
    return {stated_steps, fmt::format("Compared: {}, taken as {:g} of the scenario's steps.", window, *stated_steps)};

  std::vector<double> ratios;
  ratios.reserve(traces.ranks.size());
  for (const TraceSummary& trace : traces.ranks) ratios.push_back(work_ratio(trace, predicted));
  const double ratio = quantile(ratios, 0.5);
  // Precision and recomputation can halve or double a step's products. Where nothing else shows that it is one step,
  // the work must be nearer to that of one step than of two, or of half a step.
  const bool is_one_pass = holds_one_pass(first, job);
  const auto [least, most] = is_marked || is_one_pass ? std::pair(0.45, 2.5) : std::pair(0.7, 1.4);
  const std::string remedy =
      fmt::format("If the scenario is right, say with --steps how many of its steps {} holds.", window);
  const std::string unmarked = is_marked ? "" : "No step is marked. ";
  if (const bool agrees = least <= ratio && ratio <= most; !agrees) {
    return {std::nullopt,
            fmt::format(
                "{}The kernels of {} take about {:.2g} times as long as those of a predicted step, so it may be {} or "
                "of another job. {}",
                unmarked, window, ratio, ratio < 1 ? "a part of a step," : "several steps,", remedy)};
  }
  // A profiler slows a job down, and never speeds it up.
  if (constexpr double least_share = 0.7; first.typical().span_s < least_share * measured.step_s.value_or(0)) {
    return {std::nullopt,
            fmt::format("{}The measured step takes {}, and {} only {}. {}", unmarked, format_seconds(*measured.step_s),
                        window, format_seconds(first.typical().span_s), remedy)};
  }
  if (is_marked) return {1, "Compared: a typical marked step of each rank."};
  return {1, fmt::format(
                 "{}The whole file is taken as one step, since {}; --steps changes that. It lacks any idle "
                 "time before its first kernel and after its last.",
                 unmarked,
                 is_one_pass ? "its longest product runs once in each layer" : "its kernels do about that much work")};
}

}  // namespace ringsim
