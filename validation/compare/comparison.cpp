#include "validation/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/planner.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "validation/compare/runner_job.hpp"

namespace ringsim {
namespace {

BackendKind backend_described_by(const Cluster& cluster) {
  if (cluster.fabric.node == NodeKind::one_gpu) return BackendKind::local;
  return cluster.fabric.node == NodeKind::shared_link ? BackendKind::cpu : BackendKind::nccl;
}

/// Drivers give one kind of GPU several names, so two names that lead to the same preset are the same device.
bool describes_device(const Presets& presets, const Gpu& gpu, const std::string& device) {
  if (!gpu.device.empty() && lower_case(gpu.device) == lower_case(device)) return true;
  const std::string family = gpu.device.empty() ? gpu.preset : gpu_preset_for_device(presets, gpu.device);
  return !family.empty() && gpu_preset_for_device(presets, device) == family;
}

void add_doubts(Validation& comparison, const Prediction& prediction, const Measurement& measurement) {
  std::vector<std::string>& notes = comparison.notes;
  constexpr double noticeable = 0.03;
  const auto share_of = [&](TimePart part) { return prediction.time[part] / prediction.step_s; };
  if (share_of(TimePart::host) > noticeable) {
    notes.push_back(
        fmt::format("{:.0f}% of the prediction is the software's host time, which the runner mostly lacks; "
                    "lower software.launch_time and software.ring_step_host_time.",
                    100 * share_of(TimePart::host)));
  }
  if (measurement.backend == BackendKind::local && share_of(TimePart::imbalance) > noticeable) {
    notes.push_back(
        fmt::format("{:.0f}% of the prediction is ranks waiting for busier ones, which on one GPU they do "
                    "not; compare a balanced layout.",
                    100 * share_of(TimePart::imbalance)));
  }
  std::set<std::string> hosts;
  for (const MeasuredRank& rank : measurement.ranks) hosts.insert(rank.host);
  const std::int64_t nodes = ceil_div(prediction.job.gpus, prediction.job.cluster.fabric.gpus_per_node);
  if (std::ssize(hosts) != nodes) {
    notes.push_back(
        fmt::format("The scenario puts the ranks on {} node(s), but they ran on {} host(s).", nodes, hosts.size()));
  }
  const std::vector<double>& runs = measurement.iteration_seconds;
  if (!runs.empty() && std::ranges::max(runs) > 1.2 * std::ranges::min(runs)) {
    notes.push_back(fmt::format("The runs took from {} to {}; the machine may have been busy.",
                                format_seconds(std::ranges::min(runs)), format_seconds(std::ranges::max(runs))));
  }
}

}  // namespace

std::optional<std::string> mismatch_of(const Presets& presets, const Job& job, const Measurement& measurement) {
  if (measurement.job.moe) return "it is of an MoE layer, and only the runner's attention has a prediction of its own";
  std::optional<RunnerAttention> attention = runner_attention(job);
  if (!attention) return "it is of another job: the scenario has no attention that the runner can run";
  attention->for_runner.kernel = measurement.job.attention->kernel;
  if (const BackendKind described = backend_described_by(job.cluster); described != measurement.backend) {
    const bool needs_gpus = measurement.backend == BackendKind::nccl;
    return fmt::format("it is of the back end {}, and the cluster {} describes the back end {}; use {}",
                       name_of(measurement.backend), job.cluster.name, name_of(described),
                       needs_gpus ? "a cluster of GPUs" : "a cluster based on " + name_of(measurement.backend));
  }
  if (const RunnerJob expected{attention->for_runner}; measurement.job != expected) {
    return "it is of another job: " + first_difference(measurement.job, expected);
  }
  const Gpu& gpu = job.cluster.gpu;
  for (const MeasuredRank& rank : measurement.ranks) {
    if (describes_device(presets, gpu, rank.device)) continue;
    return fmt::format(
        "it is of the device '{:.80}', and the scenario's is {}; set cluster.gpu to that device's preset, "
        "or to its profile from `ringsim calibrate kernels`",
        rank.device, gpu.name);
  }
  return std::nullopt;
}

Job measured_job(const Presets& presets, const Scenario& scenario, const Measurement& measurement,
                 const std::string& file, const Runtime& runtime) {
  return scenario.locating_errors([&] {
    Job job = predict_scenario(scenario, {}, runtime.for_part()).job;
    if (const auto mismatch = mismatch_of(presets, job, measurement))
      throw InputError(fmt::format("{}: {}", file, *mismatch));
    return job;
  });
}

Validation compare_with_runner(const Job& job, const Measurement& measurement) {
  const RunnerAttention attention = *runner_attention(job);
  const Prediction prediction = predict(attention.for_simulator);
  const TimeParts& parts = prediction.time;
  Figure compute_s{prediction.step_s - parts[TimePart::ring] - parts[TimePart::ulysses]};
  const AttentionScheme& scheme = attention.for_runner.scheme;
  Figure sent{sent_bytes(scheme, Pass::forward) +
              (attention.for_runner.backward ? sent_bytes(scheme, Pass::backward) : 0)};
  for (const MeasuredRank& rank : measurement.ranks) {
    const bool share_one_device = measurement.backend == BackendKind::local;
    compute_s.measured =
        share_one_device ? compute_s.measured + rank.compute_s : std::max(compute_s.measured, rank.compute_s);
    sent.measured = std::max(sent.measured, rank.sent_bytes);
  }
  Validation comparison{.job = prediction.job,
                        .seconds = Figure{prediction.step_s, measurement.seconds},
                        .compute_s = compute_s,
                        .transfer_s = Figure{prediction.step_s - compute_s.predicted,
                                             std::max(0.0, measurement.seconds - compute_s.measured)},
                        .sent_bytes = sent,
                        .notes = attention.notes};
  add_doubts(comparison, prediction, measurement);
  return comparison;
}

Validation compare_with_figures(const Scenario& scenario, const OwnFigures& own, const Runtime& runtime) {
  const Prediction prediction = scenario.locating_errors([&] { return predict_scenario(scenario, {}, runtime); });
  Validation comparison{.job = prediction.job, .notes = prediction.notes};
  if (own.step_s) comparison.seconds = {prediction.step_s, *own.step_s};
  if (own.peak_bytes) comparison.peak_bytes = {prediction.memory.tensor_bytes(), *own.peak_bytes};
  if (own.reserved_bytes) comparison.reserved_bytes = {prediction.memory.reserved_bytes(), *own.reserved_bytes};
  if (!prediction.fits) {
    comparison.notes.emplace(comparison.notes.begin(),
                             "ringsim predicts that this job does not fit. If yours ran, check software.recompute, "
                             "zero and chunked_loss.");
  }
  if (!scenario.pinned.layout) {
    comparison.notes.emplace(comparison.notes.begin(),
                             "The scenario gives no layout, so ringsim chose one. Give your job's.");
  }
  return comparison;
}

double parse_tolerance(std::string_view text) {
  return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) / 100 : parse_number(text);
}

}  // namespace ringsim
