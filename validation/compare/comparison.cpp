#include "validation/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/core/units.hpp"
#include "sim/plan/planner.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/workload/import_marks.hpp"
#include "sim/workload/layout/partition.hpp"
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

/// What a runner's host spends.
struct HostTimes {
  double launch_s = 0;     // on each kernel or transfer
  double ring_step_s = 0;  // further, on posting a ring step's sends and receives
  double routing_s = 0;    // with the GPU idle, on gathering and reading the experts' token counts
};

/// Estimates. Those of Python are the ones that the software presets have for plain PyTorch.
HostTimes host_times_of(const Measurement& measurement) {
  if (measurement.backend == BackendKind::cpu) return {};  // a kernel's time includes its call
  return measurement.runner == RunnerKind::pytorch ? HostTimes{15e-6, 200e-6, 300e-6} : HostTimes{10e-6, 0, 50e-6};
}

/// The job's layer of the kind that was measured, with the measurement's kernel and its runner's ways.
std::optional<RunnerLayer> layer_as_run(const Job& job, const Measurement& measurement) {
  std::optional<RunnerLayer> layer = measurement.job.moe ? runner_moe(job) : runner_attention(job);
  if (!layer) return layer;
  layer->for_simulator.calibration = nullptr;  // of a framework, which the runner is not
  Software& software = layer->for_simulator.software;
  const HostTimes host = host_times_of(measurement);
  software.launch_time_s = host.launch_s;
  software.ring_step_host_time_s = host.ring_step_s;
  software.routing_stall_s = host.routing_s;
  software.fused_merge = measurement.runner == RunnerKind::native;
  software.copies_attention_results = measurement.runner == RunnerKind::pytorch;
  if (!measurement.job.attention) return layer;
  layer->for_runner.attention->compute_streams = measurement.job.attention->compute_streams;
  if (const std::optional<double> step_s = software.runner_step_time_s) {
    software.launch_time_s = 0;
    // A CPU's kernels cannot hide it, since they run on the host.
    (measurement.backend == BackendKind::cpu ? software.ring_step_stall_s : software.ring_step_host_time_s) = *step_s;
  }
  const AttentionKernel ran = measurement.job.attention->kernel;
  software.attention_kernel = layer->for_runner.attention->kernel = ran;
  // A CPU has one kernel for each runner, whatever the software.
  if (ran != job.software.attention_kernel && measurement.backend != BackendKind::cpu) {
    layer->notes.push_back(fmt::format("The attention kernel that ran, and is predicted, is {}; the scenario's is {}.",
                                       name_of(ran), name_of(job.software.attention_kernel)));
  }
  return layer;
}

/// What the step would take if nothing held up the compute stream. A span of kernels includes their launches.
double compute_seconds(const Prediction& prediction, bool is_moe) {
  const TimeParts& parts = prediction.time;
  if (is_moe) return parts[TimePart::compute] + parts[TimePart::imbalance];
  return prediction.step_s - parts[TimePart::ring] - parts[TimePart::ulysses] - parts[TimePart::tensor];
}

void add_doubts(Validation& comparison, const Prediction& prediction, const Measurement& measurement) {
  std::vector<std::string>& notes = comparison.notes;
  constexpr double noticeable = 0.03;
  const auto share_of = [&](TimePart part) { return prediction.time[part] / prediction.step_s; };
  if (share_of(TimePart::host) > noticeable && !prediction.job.software.runner_step_time_s) {
    notes.push_back(
        fmt::format("{:.0f}% of the prediction is the runner's time on the host, which is only an estimate; longer "
                    "kernels hide it.",
                    100 * share_of(TimePart::host)));
  }
  if (measurement.backend == BackendKind::local && share_of(TimePart::imbalance) > noticeable) {
    notes.push_back(
        fmt::format("{:.0f}% of the prediction is ranks waiting for busier ones, which on one GPU they do "
                    "not; compare a balanced layout.",
                    100 * share_of(TimePart::imbalance)));
  }
  const auto is_guessed = [](std::optional<Basis> basis) {
    return basis == Basis::extrapolated || basis == Basis::scaled;
  };
  if (std::ranges::any_of(prediction.kernel_bases, is_guessed)) {
    notes.emplace_back(
        "The device's profile has no timings near some of these kernels. Time the job's with `python -m "
        "ringsim.bench`, "
        "and fit them with `ringsim calibrate kernels`.");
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
  const std::optional<RunnerLayer> layer = layer_as_run(job, measurement);
  if (!layer) {
    return fmt::format("it is of another job: the scenario has no {} that the runner can run",
                       measurement.job.moe ? "MoE layer" : "attention");
  }
  if (const BackendKind described = backend_described_by(job.cluster); described != measurement.backend) {
    const bool needs_gpus = measurement.backend == BackendKind::nccl;
    return fmt::format("it is of the back end {}, and the cluster {} describes the back end {}; use {}",
                       name_of(measurement.backend), job.cluster.name, name_of(described),
                       needs_gpus ? "a cluster of GPUs" : "a cluster based on " + name_of(measurement.backend));
  }
  if (measurement.job != layer->for_runner)
    return "it is of another job: " + first_difference(measurement.job, layer->for_runner);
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

namespace {

/// What a scenario leaves open is chosen anew on each cluster, so calibrating can change it. This is the job with those
/// choices as the measurement has them, if that is the measurement's job.
std::optional<Job> with_measured_choices(const Presets& presets, Scenario scenario, const Measurement& measurement,
                                         const Runtime& runtime) {
  if (!measurement.job.attention) return std::nullopt;
  const AttentionJob& ran = *measurement.job.attention;
  const AttentionScheme& scheme = ran.scheme;
  Layout& layout = scenario.job.layout;
  const bool is_open = !std::exchange(scenario.pinned.layout, true);
  try {
    if (is_open) {
      layout = {
          .tensor = std::max(1, widest_attention(scenario.job.model).heads * scheme.cache_shards / scheme.heads.heads),
          .ulysses = scheme.ulysses,
          .ring = scheme.sequence.ranks,
          .pipeline = std::max(1, scenario.job.gpus / ran.ranks),
          .inner_ring = scheme.inner_ring,
          .tokens = scheme.sequence.layout};
    }
    if (!layout.exchange) layout.exchange = scheme.exchange;
    if (!scenario.origins.contains("software.window_stops_ring"))
      scenario.job.software.window_stops_ring = scheme.window_stops_ring;
    if (!scheme.decodes && !std::exchange(scenario.pinned.micro_batch, true))
      scenario.job.workload.micro_batch = scheme.heads.batch;
    Job job = predict_scenario(scenario, {}, runtime.for_part()).job;
    // Any order that gives the measurement's strides puts its ranks in the same places.
    do {
      if (!mismatch_of(presets, job, measurement)) return job;
    } while (is_open && std::ranges::next_permutation(job.layout.order).found);
  } catch (const InputError&) {
    return std::nullopt;  // the scenario cannot have that layout
  }
  return std::nullopt;
}

}  // namespace

Job measured_job(const Presets& presets, const Scenario& scenario, const Measurement& measurement,
                 const std::string& file, const Runtime& runtime) {
  return scenario.locating_errors([&] {
    Job job = predict_scenario(scenario, {}, runtime.for_part()).job;
    const std::optional<std::string> mismatch = mismatch_of(presets, job, measurement);
    if (!mismatch) return job;
    if (std::optional<Job> same = with_measured_choices(presets, scenario, measurement, runtime))
      return std::move(*same);
    const bool was_chosen = !scenario.pinned.layout && mismatch->starts_with("it is of another job");
    throw InputError(fmt::format("{}: {}{}", file, *mismatch,
                                 was_chosen ? ". The scenario has no layout, and another cluster may get another; give "
                                              "it the one that `ringsim export` printed"
                                            : ""));
  });
}

Prediction predict_as_run(const Job& job, const Measurement& measurement) {
  return predict(layer_as_run(job, measurement)->for_simulator);
}

Validation compare_with_runner(const Job& job, const Measurement& measurement) {
  const RunnerLayer layer = *layer_as_run(job, measurement);
  const Prediction prediction = predict(layer.for_simulator);
  Figure compute_s{compute_seconds(prediction, measurement.job.moe.has_value())};
  Figure sent{sent_bytes_of(prediction.job)};
  for (const MeasuredRank& rank : measurement.ranks) {
    const bool share_one_device = measurement.backend == BackendKind::local;
    compute_s.measured =
        share_one_device ? compute_s.measured + rank.compute_s : std::max(compute_s.measured, rank.compute_s);
    sent.measured = std::max(sent.measured, rank.sent_bytes);
  }
  Validation comparison{.job = prediction.job.workload.timed_roles.empty() ? prediction.job : job,
                        .ran = Validation::Ran{measurement.runner, measurement.job},
                        .seconds = Figure{prediction.step_s, measurement.seconds},
                        .compute_s = compute_s,
                        .transfer_s = Figure{prediction.step_s - compute_s.predicted,
                                             std::max(0.0, measurement.seconds - compute_s.measured)},
                        .sent_bytes = sent,
                        .notes = layer.notes};
  add_doubts(comparison, prediction, measurement);
  return comparison;
}

Validation compare_with_figures(const Scenario& scenario, const Measured& own, const Runtime& runtime) {
  const Prediction prediction = scenario.locating_errors([&] { return predict_scenario(scenario, {}, runtime); });
  Validation comparison{.job = prediction.job, .notes = prediction.notes};
  if (own.step_s) comparison.seconds = {prediction.step_s, *own.step_s};
  if (own.peak_bytes) comparison.peak_bytes = {prediction.memory.tensor_bytes(), *own.peak_bytes};
  if (own.reserved_bytes) comparison.reserved_bytes = {prediction.memory.reserved_bytes(), *own.reserved_bytes};
  const ImportMarks* marks = scenario.job.import_marks.get();
  comparison.peaks_are_floors =
      (is_marked_assumed(marks, "measured.peak_memory") && own.peak_bytes == scenario.measured.peak_bytes) ||
      (is_marked_assumed(marks, "measured.reserved_memory") && own.reserved_bytes == scenario.measured.reserved_bytes);
  if (comparison.peaks_are_floors)
    comparison.notes.emplace(comparison.notes.begin(),
                             "The log gave the memory of the first step, and later steps need more. So a higher "
                             "prediction is not held against it.");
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
