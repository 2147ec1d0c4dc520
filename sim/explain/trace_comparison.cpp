#include "sim/explain/trace_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/explain/trace_findings.hpp"

namespace ringsim {
namespace {

/// As a share of the step.
constexpr double slight_difference = 0.02;

double kernel_ratio(const ComparedRank& rank) { return rank.measured.kernels_s() / rank.predicted.kernels_s(); }

/// The lower one of an even count, so that of two ranks one can be slow.
const ComparedRank& median_rank(const std::vector<ComparedRank>& ranks) {
  std::vector<const ComparedRank*> sorted;
  sorted.reserve(ranks.size());
  for (const ComparedRank& rank : ranks) sorted.push_back(&rank);
  std::ranges::sort(sorted, {}, [](const ComparedRank* rank) { return kernel_ratio(*rank); });
  return *sorted[(sorted.size() - 1) / 2];
}

/// Slows the job until it takes as long as traced: first its kernels, then its host, and then its links.
class TraceFit {
 public:
  TraceFit(WhatIfs& what_ifs, const TraceComparison& comparison, double launches_s)
      : what_ifs_(what_ifs), subject_(comparison.ranks[comparison.subject]) {
    fit_kernels(median_rank(comparison.ranks));
    fit_idle(launches_s);
    fit_links();
  }

  Slowdowns slowdowns() const {
    Slowdowns all = fitted_;
    all.stall_s += wait_s_;
    return all;
  }
  std::optional<Slowdowns> with_sound_links() const {
    if (links_s_ == 0) return std::nullopt;
    Slowdowns all = slowdowns();
    all.network = all.scale_up = 1;
    all.stall_s += links_s_;
    return all;
  }
  bool blames_links() const { return links_s_ > 0 && links_s_ >= wait_s_; }

  double gain_s(TracePart part) const {
    Slowdowns mended = slowdowns();
    if (part == TracePart::idle) {
      mended.host = mended.stalls = 1;
      mended.stall_s = wait_s_;
    } else if (part == TracePart::exposed_communication) {
      mended.network = mended.scale_up = 1;
      mended.stall_s = fitted_.stall_s;
    } else {
      mended.of_kernels(part) = 1;
    }
    return gain_s(mended);
  }

  double gain_s(const Slowdowns& mended) const { return std::max(0.0, seconds(slowdowns()) - seconds(mended)); }

 private:
  double seconds(const Slowdowns& slowdowns) const {
    return what_ifs_.seconds(what_ifs_.job(), slowdowns).value_or(subject_.measured.total_s());
  }

  void fit_kernels(const ComparedRank& usual) {
    // Beyond this, the trace has kernels that the prediction lacks or books elsewhere.
    constexpr double most_ratio = 20;
    for (const TracePart part : kernel_parts) {
      // A factor may act on more or less than its part: that of attention slows scans too.
      Slowdowns doubled;
      doubled.of_kernels(part) = 2;
      const auto step = what_ifs_.profile(what_ifs_.job(), doubled);
      const double reach_s = step ? step->parts(usual.rank).kernels_s() - usual.predicted.kernels_s() : 0;
      if (reach_s <= 0) continue;
      const double ratio = 1 + (usual.measured[part] - usual.predicted[part]) / reach_s;
      fitted_.of_kernels(part) = std::clamp(ratio, 1 / most_ratio, most_ratio);
    }
    if (const double slowdown = kernel_ratio(subject_) / kernel_ratio(usual); slowdown > 1 + 2 * slight_difference) {
      fitted_.one_gpu = slowdown;
      fitted_.slow_gpu = subject_.rank;
    }
  }

  /// Moves the factor until the step is longer by `added_s`, or as far as the limit. Returns what that added.
  double fit(double Slowdowns::* factor, double added_s, double limit) {
    const double start_s = seconds(fitted_);
    const Solution solution = solve_for(start_s + added_s, {1, start_s}, limit, [&](double size) {
      Slowdowns tried = fitted_;
      tried.*factor = size;
      return what_ifs_.seconds(what_ifs_.job(), tried);
    });
    // A factor that cannot add it all is not the cause, but one that takes some away still has to.
    if (!solution.reaches && added_s > 0) return 0;
    fitted_.*factor = solution.size;
    return solution.step_s - start_s;
  }

  /// Many short waits for launches are a slow host, which larger kernels would hide. Nothing hides a stall.
  void fit_idle(double launches_s) {
    const auto step = what_ifs_.profile(what_ifs_.job(), fitted_);
    const PartSeconds expected = step ? step->parts(subject_.rank) : subject_.predicted;
    double added_s = subject_.measured[TracePart::idle] - expected[TracePart::idle];
    // Otherwise a change could gain idle time that the job does not have.
    for (const auto factor : {&Slowdowns::stalls, &Slowdowns::host}) {
      constexpr double least_ratio = 0.01;
      if (added_s < -slight_difference / 4 * subject_.measured.total_s()) added_s -= fit(factor, added_s, least_ratio);
    }
    const double late_s = std::min(added_s, launches_s);
    constexpr double slowest_host = 4;  // a wait that would take a slower one is not for launches
    const double host_s = is_notable(late_s) ? fit(&Slowdowns::host, late_s, slowest_host) : 0;
    fitted_.stall_s = added_s - host_s;
  }

  /// What slower links cannot account for is a wait for ranks that were not traced.
  void fit_links() {
    const double added_s = subject_.measured.total_s() - seconds(fitted_);
    if (is_notable(added_s) && what_ifs_.job().gpus > 1) {
      constexpr double slowest_network = 64;
      constexpr double slowest_scale_up = 4;
      if (spans_nodes(what_ifs_.job())) links_s_ = fit(&Slowdowns::network, added_s, slowest_network);
      if (links_s_ == 0) links_s_ = fit(&Slowdowns::scale_up, added_s, slowest_scale_up);
    }
    wait_s_ = added_s - links_s_;
  }

  bool is_notable(double seconds) const { return seconds > slight_difference * subject_.measured.total_s(); }

  WhatIfs& what_ifs_;
  const ComparedRank& subject_;
  Slowdowns fitted_;
  double links_s_ = 0;
  double wait_s_ = 0;
};

std::string kernel_advice(const PartDifference& difference, const Job& job) {
  if (constexpr double usual_error = 0.05; std::abs(difference.added_s()) < usual_error * difference.predicted_s)
    return "That is under 5% of them, which may be ringsim's own error.";
  const bool is_slower = difference.added_s() > 0;
  const bool trains = job.workload.kind == WorkloadKind::train;
  if (difference.part == TracePart::attention && !trains)
    return "See whether the sequences have the scenario's length and cache, and which back end ran.";
  if (difference.part == TracePart::attention) {
    return is_slower ? "See which back end the longest attention kernels belong to, and whether they are recomputed."
                     : "Packed documents or a window that the scenario lacks would do this, as would a newer kernel.";
  }
  if (difference.part == TracePart::products && !trains)
    return "See whether the job has the scenario's batch and precision. With experts, the routing matters too.";
  if (difference.part == TracePart::products) {
    return is_slower ? "Look at the GPU's clock and power cap under load, and at the job's precision and recomputation."
                     : "See whether the job has the scenario's batch, precision and recomputation.";
  }
  return is_slower ? "Fuse the longest of them, or compile the model. Kernels whose names ringsim does not know count "
                     "here too."
                   : "The job fuses more than the scenario says, or runs them beside attention and products.";
}

std::string communication_advice(const Job& job, const TraceFit& fit, bool has_all_ranks) {
  const Slowdowns slowdowns = fit.slowdowns();
  const std::string peers =
      has_all_ranks ? "" : " A slower rank that was not traced looks the same, so trace them all.";
  if (!fit.blames_links()) {
    return "Slower links would not account for it, so the ranks wait for each other or overlap less than predicted." +
           peers;
  }
  const bool is_network = slowdowns.network != 1;
  return fmt::format(
      "It is as if {} ran at {:.0f}% of the rated speed. Test that with nccl-tests, and read the job's overlap "
      "flags.{}",
      is_network ? "the NICs" : node_links_name(job.cluster),
      100 / (is_network ? slowdowns.network : slowdowns.scale_up), peers);
}

/// The one that takes the prediction at least half of the way to the trace.
std::optional<Variation> look_alike(WhatIfs& what_ifs, const ComparedRank& rank) {
  const double distance_s = rank.measured.distance_s(rank.predicted);
  if (distance_s < 2 * slight_difference * rank.measured.total_s()) return std::nullopt;
  std::optional<Variation> closest;
  double least_s = distance_s / 2;
  for (const SettingSuspect& suspect :
       setting_suspects(what_ifs.job(), rank.measured.total_s() / rank.predicted.total_s())) {
    for (const Variation& variation : suspect.variations) {
      const std::optional<ProfiledStep> step = what_ifs.profile(variation.job);
      const double left_s = step ? rank.measured.distance_s(step->parts(rank.rank)) : HUGE_VAL;
      if (left_s >= least_s) continue;
      closest = variation;
      least_s = left_s;
    }
  }
  return closest;
}

}  // namespace

TraceComparison compare_traces(WhatIfs& what_ifs, const ProfiledStep& predicted, const TracedJob& traces,
                               double steps) {
  TraceComparison comparison;
  for (const TraceSummary& trace : traces.ranks) {
    const int rank = trace.rank.value_or(0);
    comparison.ranks.push_back(
        {rank, predicted.stage_of(rank), parts_of(trace.typical()).scaled(1 / steps), predicted.parts(rank)});
  }
  const auto added_wait_s = [](const ComparedRank& rank) {
    return rank.measured[TracePart::exposed_communication] - rank.predicted[TracePart::exposed_communication];
  };
  comparison.subject = std::ranges::min_element(comparison.ranks, {}, added_wait_s) - comparison.ranks.begin();
  const ComparedRank& subject = comparison.ranks[comparison.subject];
  const TraceSummary& trace = traces.ranks[comparison.subject];
  const double launches_s = (trace.typical().idle.host_s - longest_gap(trace).seconds) / steps;
  const TraceFit fit(what_ifs, comparison, launches_s);
  comparison.slowdowns = fit.slowdowns();
  comparison.with_sound_links = fit.with_sound_links();

  if (Slowdowns even = comparison.slowdowns; std::exchange(even.one_gpu, 1) != 1)
    comparison.slow_rank = {subject.rank, comparison.slowdowns.one_gpu, fit.gain_s(even)};
  // What a slow GPU adds to its kernels is reported once, as the slow rank.
  const double slowdown = comparison.slowdowns.one_gpu;
  for (const TracePart part : enum_values<TracePart>) {
    PartDifference& difference =
        comparison.differences.emplace_back(PartDifference{part, subject.measured[part], subject.predicted[part]});
    const bool is_of_kernels = std::ranges::count(kernel_parts, part) > 0;
    const PartDifference own{part, difference.measured_s / (is_of_kernels ? slowdown : 1), difference.predicted_s};
    if (std::abs(own.added_s()) < slight_difference * comparison.step_s() || own.added_s() * difference.added_s() <= 0)
      continue;
    const bool is_slower = own.added_s() > 0;
    if (is_slower) difference.gain_s = fit.gain_s(part);
    if (is_of_kernels) {
      difference.advice = kernel_advice(own, what_ifs.job());
    } else if (is_slower) {
      difference.advice =
          part == TracePart::idle
              ? idle_advice(trace)
              : communication_advice(what_ifs.job(), fit, std::ssize(traces.ranks) == what_ifs.job().gpus);
    }
  }
  std::ranges::stable_sort(comparison.differences, std::greater(),
                           [](const PartDifference& difference) { return std::abs(difference.added_s()); });
  comparison.look_alike = look_alike(what_ifs, median_rank(comparison.ranks));
  comparison.measured_activity = activity_of(trace);
  comparison.predicted_activity = predicted.activity(subject.rank);
  return comparison;
}

}  // namespace ringsim
