#include "sim/predict/advice/run_distance.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

// The weights and the two constants were chosen so that four in five published runs lie in their range.
constexpr double farthest_distance = 3;
constexpr double error_at_a_run = 0.05;  // in the logarithm of the time

std::vector<std::string> only_in(const std::vector<std::string>& these, const std::vector<std::string>& others) {
  std::vector<std::string> own = these;
  std::erase_if(own, [&](const std::string& name) { return std::ranges::count(others, name) > 0; });
  return own;
}

/// Adds up the steps from a run to a job.
struct DistanceSum {
  double distance = 0;
  std::vector<std::string> differences;

  void add(double step, const std::string& what) {
    distance += step;
    if (step > 0 && std::ranges::count(differences, what) == 0) differences.push_back(what);
  }
  void add_multiple(double per_doubling, double run, double job, const char* what) {
    const double ratio = std::max(job, 1.0) / std::max(run, 1.0);
    const std::string times = ratio >= 100 ? format_count(std::llround(ratio)) : fmt::format("{:.3g}", ratio);
    add(per_doubling * std::abs(std::log2(ratio)), fmt::format("{} times the {}", times, what));
  }
  void add_setup(const JobSetup& run, const JobSetup& job) {
    add(run.kind == job.kind ? 0 : farthest_distance, "another kind of workload");
    add(run.software == job.software ? 0 : 1.5, "other software");
    add(run.gpu == job.gpu ? 0 : 1, "another GPU");
    add(run.cluster == job.cluster ? 0 : 0.5, "another cluster");
    add(0.4 * (1 - model_likeness(run, job)), "another model");
    add(run.precision == job.precision ? 0 : 0.2, "another precision");
    add(run.attention_kernel == job.attention_kernel ? 0 : 0.4, "another attention kernel");
  }
  void add_rates(const JobOutline& run, const JobOutline& job) {
    add_multiple(0.5, run.peak_flops_per_s, job.peak_flops_per_s, "peak rate");
    add_multiple(0.3, run.memory_bytes_per_s, job.memory_bytes_per_s, "memory bandwidth");
    add_multiple(0.2, run.nvlink_bytes_per_s, job.nvlink_bytes_per_s, "NVLink bandwidth");
    add_multiple(0.2, run.nic_bytes_per_s, job.nic_bytes_per_s, "NIC bandwidth");
  }
  void add_outline(const JobOutline& run, const JobOutline& job) {
    const auto doublings = [](double first, double second) { return std::abs(std::log2(first / second)); };
    add_multiple(0.1, run.context, job.context, "context");
    add_multiple(0.1, run.gpus, job.gpus, "GPUs");
    for (const auto degree :
         {&JobOutline::tensor, &JobOutline::ulysses, &JobOutline::ring, &JobOutline::pipeline, &JobOutline::expert})
      add(0.1 * doublings(run.*degree, job.*degree), "another layout");
    add(0.15 * doublings(run.pass_tokens, job.pass_tokens) + 0.05 * doublings(run.micro_batches, job.micro_batches),
        "other micro-batches");
    add(0.08 * (only_in(run.traits, job.traits).size() + only_in(job.traits, run.traits).size()), "other settings");
    add(0.3 * only_in(run.unvalidated, job.unvalidated).size(), "other settings");
    add(0.6 * only_in(job.unvalidated, run.unvalidated).size(), "parts that were not validated");
  }
};

/// The mean share of the setup's constants that reaches the job.
double carried_share(const JobSetup& run, const JobSetup& job) {
  double sum = 0;
  for (const Constant constant : enum_values<Constant>) sum += shared_error(constant, run, job);
  return sum / enum_values<Constant>.size();
}

double log_correction(const CalibrationRun& run) { return std::log(run.calibrated_s / run.uncalibrated_s); }

}  // namespace

JobOutline outline_of(const Job& job) {
  const Partition partition = partition_of(job);
  const Layout& layout = job.layout;
  const Fabric& fabric = job.cluster.fabric;
  JobOutline outline{.context = job.workload.context,
                     .gpus = job.gpus,
                     .pass_tokens = std::max<std::int64_t>(partition.tokens / layout.tensor, 1),
                     .micro_batches = std::max(partition.micro_batches, 1),
                     .tensor = layout.tensor,
                     .ulysses = layout.ulysses,
                     .ring = layout.ring,
                     .pipeline = layout.pipeline,
                     .expert = layout.expert,
                     .peak_flops_per_s = job.cluster.gpu.peak_flops_per_s,
                     .memory_bytes_per_s = job.cluster.gpu.memory_bytes_per_s,
                     .nvlink_bytes_per_s = fabric.nvlink_bytes_per_s,
                     .nic_bytes_per_s = fabric.nic_bytes_per_s * fabric.nics_per_node / fabric.gpus_per_node};
  const Traits traits = traits_of(job);
  for (const Feature feature : enum_values<Feature>) {
    if (traits[bit_of(feature)]) outline.traits.push_back(name_of(feature));
  }
  for (const Trait trait : enum_values<Trait>) {
    if (traits[bit_of(trait)]) outline.traits.push_back(name_of(trait));
  }
  for (const std::string& what : beyond_published_runs(job)) outline.unvalidated.push_back(one_line(what));
  return outline;
}

std::vector<RunDistance> distances_to_runs(const Job& job) {
  if (!is_calibrated(job) || job.calibration->setups.empty()) return {};
  const JobSetup setup = setup_of(job);
  const JobOutline outline = outline_of(job);
  std::multimap<double, RunDistance> by_distance;
  for (const CalibratedSetup& known : job.calibration->setups) {
    for (const CalibrationRun& run : known.runs) {
      DistanceSum sum;
      sum.add_setup(known.setup, setup);
      if (known.setup.gpu == setup.gpu && known.setup.cluster == setup.cluster) sum.add_rates(run.outline, outline);
      sum.add_outline(run.outline, outline);
      const double closeness = std::pow(std::max(1 - sum.distance / farthest_distance, 0.0), 3);
      by_distance.emplace(sum.distance, RunDistance{&known, &run, closeness, std::move(sum.differences)});
    }
  }
  std::vector<RunDistance> distances;
  for (auto& [distance, to_run] : by_distance) distances.push_back(std::move(to_run));
  return distances;
}

ErrorRange calibrated_range(const Job& job, ErrorRange uncalibrated) {
  const std::vector<RunDistance> distances = distances_to_runs(job);
  if (distances.empty()) return uncalibrated;
  const RunDistance& nearest = distances.front();
  // Far from the runs their correction may be wrong, so the range reaches back over the uncalibrated prediction's.
  // Its cause may also weigh more there, so a large one may be needed twice.
  const double correction = carried_share(nearest.setup->setup, setup_of(job)) * log_correction(*nearest.run);
  // One run does not show what a large correction is for, so that is doubted sooner.
  const bool is_a_guess = nearest.setup->runs.size() == 1 && needed_a_large_correction(*nearest.run);
  const double doubt = 1 - std::pow(nearest.closeness, is_a_guess ? 3 : 1);
  const double fast_end = std::log(uncalibrated.low);
  const double slow_end = std::log(uncalibrated.high);
  double low = std::lerp(fast_end, -error_at_a_run, nearest.closeness) -
               doubt * std::max({correction, fast_end - correction, 0.0});
  double high = std::lerp(slow_end, error_at_a_run, nearest.closeness) +
                doubt * std::max({-correction, correction - slow_end, 0.0});
  // What the constants leave unexplained in a run may well be there in a job like it, unless another run is far nearer.
  for (const RunDistance& to : distances) {
    double unexplained = std::log(to.run->measured_s / to.run->calibrated_s);
    double share = to.closeness;
    if (to.closeness < nearest.closeness) {
      unexplained = std::clamp(unexplained, -std::log(most_believed_ratio), std::log(most_believed_ratio));
      share *= (1 - nearest.closeness) / (1 - to.closeness);
    }
    low = std::min(low, share * (unexplained - error_at_a_run));
    high = std::max(high, share * (unexplained + error_at_a_run));
  }
  return {std::exp(low), std::exp(high)};
}

bool is_near_a_run(const Job& job) {
  const std::vector<RunDistance> distances = distances_to_runs(job);
  return !distances.empty() && distances.front().closeness >= near_closeness;
}

std::vector<std::string> calibration_notes(const Job& job) {
  if (job.software.ideal && job.calibration != nullptr && !job.calibration->setups.empty())
    return {"The calibration does not apply to ideal software."};
  const std::vector<RunDistance> distances = distances_to_runs(job);
  if (distances.empty()) return {};
  const RunDistance& nearest = distances.front();
  const std::string run = describe_run(nearest.setup->setup, nearest.run->outline);
  std::string note = distances.size() == 1
                         ? fmt::format("Calibrated on one measured run: {}.", run)
                         : fmt::format("Calibrated on {} measured runs; the nearest is {}.", distances.size(), run);
  if (!nearest.differences.empty()) {
    const bool is_near = nearest.closeness >= near_closeness;
    note += fmt::format(" This job is {} it, with {}{}.", is_near ? "near" : "far from",
                        fmt::join(nearest.differences, ", "), is_near ? "" : ", so its range is wide again");
  }
  std::vector<std::string> notes{note};

  const JobSetup own = setup_of(job);
  const auto is_own_platform = [&](const CalibratedSetup& known) { return has_same_platform(known.setup, own); };
  if (std::ranges::none_of(job.calibration->setups, is_own_platform)) {
    notes.push_back(fmt::format(
        "No run was on this GPU, cluster, software and kind of workload. About {:.0f}% of the nearest's correction of "
        "{:+.0f}% carries over, so compare the two without the calibration too.",
        100 * carried_share(nearest.setup->setup, own), 100 * std::expm1(log_correction(*nearest.run))));
  }
  const CalibrationRun& measured = *nearest.run;
  if (!is_explained(measured)) {
    notes.push_back(fmt::format(
        "The calibration does not explain that run, which took {} against a predicted {}; see `ringsim explain`.",
        format_seconds(measured.measured_s), format_seconds(measured.calibrated_s)));
  } else if (needed_a_large_correction(measured)) {
    notes.push_back(fmt::format(
        "That run took {:.2f} times its uncalibrated prediction. If that was a fault, this prediction inherits it; see "
        "`ringsim explain`.",
        measured.measured_s / measured.uncalibrated_s));
  }
  return notes;
}

std::string describe_run(const JobSetup& setup, const JobOutline& outline) {
  return fmt::format("{} at {} tokens on {} GPU{} of {} with {}", setup.model, format_tokens(outline.context),
                     format_count(outline.gpus), outline.gpus == 1 ? "" : "s", setup.cluster, setup.software);
}

}  // namespace ringsim
