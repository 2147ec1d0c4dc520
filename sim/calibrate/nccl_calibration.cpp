#include "sim/calibrate/nccl_calibration.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <set>

#include "sim/core/units.hpp"
#include "sim/cost/collectives/lone_collective.hpp"

namespace ringsim {
namespace {

/// A thread launches on each of its GPUs in turn: the least times of such logs are 35 to 40 us on 8 GPUs and 20 to 23
/// on 4, from A100 to B200.
constexpr double launch_per_gpu_s = 4.8e-6;

/// Several GPUs' network proxies in one process add up to a millisecond to a collective, which a job with a process for
/// each GPU does not pay. Only rows from this size on are long enough to hide that.
constexpr double shared_proxy_bytes = gib;

bool shares_proxies(const PlacedRun& placed) {
  return placed.run.table.gpus_per_process > 1 && placed.shape.domains > 1 &&
         placed.run.collective != Collective::sendrecv;
}

double launch_seconds(const PlacedRun& placed) {
  const int gpus = placed.run.table.gpus_per_thread;
  return gpus > 1 ? gpus * launch_per_gpu_s : 0;
}

/// Whether the row shows more of how nccl-tests was started than of NCCL.
bool shows_the_harness(const PlacedRun& placed, const NcclRow& row) {
  return row.seconds < 3 * launch_seconds(placed) ||
         (shares_proxies(placed) && row.size_bytes < 0.99 * shared_proxy_bytes);
}

/// The least ratio of measured to modelled time, over the rows long enough to show a bandwidth; 1 if there is none.
double least_slowdown(const NcclModel& nccl, const PlacedRun& placed) {
  std::optional<double> least;
  const double largest_bytes = std::ranges::max(placed.run.table.rows, {}, &NcclRow::size_bytes).size_bytes;
  for (const NcclRow& row : placed.run.table.rows) {
    if (row.size_bytes < std::max(64 * mib, largest_bytes / 4)) continue;
    const double ratio = row.seconds / predicted_seconds(nccl, placed, row.size_bytes);
    least = std::min(least.value_or(ratio), ratio);
  }
  return least.value_or(1);
}

struct FitSample {
  const PlacedRun* placed = nullptr;
  double size_bytes = 0;
  double seconds = 0;
  double weight = 1;
};

/// The median row of each doubling of size, so that a sweep in fine steps counts no more than another.
std::vector<FitSample> fit_samples(const std::vector<PlacedRun>& runs) {
  constexpr double small_message_weight = 0.25;  // a sweep has many, and all show the same latency
  std::vector<FitSample> samples;
  for (const PlacedRun& placed : runs) {
    std::map<long, std::vector<NcclRow>> octaves;
    for (const NcclRow& row : placed.run.table.rows) {
      if (shows_the_harness(placed, row)) continue;
      octaves[std::lround(std::log2(row.size_bytes))].push_back(row);
    }
    for (auto& [octave, rows] : octaves) {
      std::ranges::sort(rows, {}, &NcclRow::seconds);
      const NcclRow& row = rows[rows.size() / 2];
      const bool is_large = std::exp2(octave) >= large_message_bytes;
      samples.push_back({&placed, row.size_bytes, row.seconds, is_large ? 1 : small_message_weight});
    }
  }
  return samples;
}

/// A compass search over the figures' logarithms. The model takes the least of several algorithms and the greatest of
/// several limits, so it has no gradient to follow.
class FigureSearch {
 public:
  FigureSearch(const NcclModel& start, const std::vector<PlacedRun>& runs, const Runtime& runtime)
      : runtime_(runtime), start_(start), best_(start), samples_(fit_samples(runs)), best_loss_(loss(start)) {}

  /// Long first steps reach a distant answer, but can push an algorithm so far that no row chooses it again. Short ones
  /// do not, so both are tried.
  NcclModel run() {
    runtime_.report(0, rounds);
    descend(0);
    const std::pair with_long_steps{best_loss_, best_};
    best_ = start_;
    best_loss_ = loss(start_);
    descend(first_short_halving);
    return with_long_steps.first < best_loss_ ? with_long_steps.second : best_;
  }

 private:
  static constexpr int halvings = 8;
  static constexpr int first_short_halving = 3;
  static constexpr int rounds = 2 * halvings - first_short_halving;

  void descend(int first_halving) {
    constexpr int max_sweeps = 20;
    for (int halving = first_halving; halving < halvings; ++halving) {
      const double factor = std::exp2(std::ldexp(1.0, -halving));
      for (int sweep = 0; sweep < max_sweeps; ++sweep) {
        if (!move_each(factor) && !move_pairs(factor)) break;
      }
      runtime_.report(++rounds_done_, rounds);
    }
  }

  /// Relative errors, which level off so that a stray run cannot dominate, and a pull towards the starting figures.
  /// Latencies vary severalfold between clusters, and the other figures far less.
  double loss(const NcclModel& nccl) const {
    constexpr double noise = 0.02;
    constexpr double stray = 0.2;
    double sum = 0;
    for (const FitSample& sample : samples_) {
      const double error = std::log(predicted_seconds(nccl, *sample.placed, sample.size_bytes) / sample.seconds);
      sum += sample.weight * stray * std::log1p(std::sqrt(error * error + noise * noise) / stray);
    }
    for (const NcclFigure& figure : nccl_figures()) {
      const double pull = figure.unit == NcclFigure::Unit::seconds ? 0.1 : 0.5;
      if (start_.*figure.member > 0) sum += pull * std::pow(std::log(nccl.*figure.member / start_.*figure.member), 2);
    }
    return sum;
  }

  bool try_scaling(std::initializer_list<const NcclFigure*> figures, double factor) {
    runtime_.throw_if_cancelled();
    NcclModel trial = best_;
    for (const NcclFigure* figure : figures) {
      double& value = trial.*figure->member;
      constexpr double first_try_s = 1e-6;  // no factor would move a time of 0
      value = value == 0 && factor > 1 ? first_try_s : value * factor;
      if (figure->unit == NcclFigure::Unit::fraction) value = std::clamp(value, 0.001, 1.0);
      if (figure->unit == NcclFigure::Unit::seconds) value = std::min(value, 1.0);
    }
    const double trial_loss = loss(trial);
    if (trial_loss > best_loss_ - 1e-4) return false;
    best_ = std::move(trial);
    best_loss_ = trial_loss;
    return true;
  }

  bool move_each(double factor) {
    bool moved = false;
    for (const NcclFigure& figure : nccl_figures()) {
      moved |= try_scaling({&figure}, factor) || try_scaling({&figure}, 1 / factor);
    }
    return moved;
  }

  /// Where two limits on a rate are equal, raising either alone gains nothing.
  bool move_pairs(double factor) {
    bool moved = false;
    for (const NcclFigure& channel : nccl_figures()) {
      for (const NcclFigure& link : nccl_figures()) {
        if (channel.unit != NcclFigure::Unit::bytes_per_s || link.unit != NcclFigure::Unit::fraction) continue;
        moved |= try_scaling({&channel, &link}, factor);
      }
    }
    return moved;
  }

  const Runtime& runtime_;
  int rounds_done_ = 0;
  NcclModel start_;
  NcclModel best_;
  std::vector<FitSample> samples_;
  double best_loss_;
};

double rounded_figure(double value, NcclFigure::Unit unit) {
  if (unit == NcclFigure::Unit::seconds) return parse_seconds(fmt::format("{:.3g}us", value * 1e6));
  return parse_number(fmt::format("{:.3g}", value));
}

}  // namespace

NcclModel at_line_rate(NcclModel nccl) {
  for (const NcclFigure& figure : nccl_figures()) {
    nccl.*figure.member = 1;
    if (figure.unit == NcclFigure::Unit::seconds) nccl.*figure.member = 0;
    if (figure.unit == NcclFigure::Unit::bytes_per_s) nccl.*figure.member = 1e18;
  }
  return nccl;
}

PlacedRun place_run(const Cluster& cluster, NcclRun run) {
  try {
    const TransferShape shape = place_collective(cluster, run.collective, run.node_of_rank).shape;
    return {std::move(run), shape};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: the run does not fit on --cluster: {}", run.place, error.what()));
  }
}

std::vector<PlacedRun> place_runs(const Cluster& cluster, std::vector<NcclRun> runs, std::vector<std::string>& notes) {
  const NcclModel line_rate = at_line_rate(cluster.nccl);
  std::vector<PlacedRun> kept;
  std::set<std::string> devices;
  for (NcclRun& run : runs) {
    PlacedRun placed = place_run(cluster, std::move(run));
    const std::string& place = placed.run.place;
    const std::string& device = placed.run.table.device;
    const std::string family = cluster.gpu.preset.substr(0, cluster.gpu.preset.find('-'));
    if (!device.empty() && lower_case(device).find(family) == std::string::npos && devices.insert(device).second) {
      notes.push_back(fmt::format("{}: it ran on {}, but the cluster's GPU is {}", place, device, cluster.gpu.name));
    }
    if (const double ratio = least_slowdown(line_rate, placed); ratio < beyond_line_rate) {
      notes.push_back(
          fmt::format("{}: skipped: it is {:.2f} times as fast as the links of {} allow; check the "
                      "cluster's {}, nic_bandwidth and nics_per_node",
                      place, 1 / ratio, cluster.name,
                      cluster.fabric.node == NodeKind::pcie ? "pcie_bandwidth, socket_bandwidth"
                                                            : "nvlink_bandwidth, nccl.nvls_channels"));
      continue;
    }
    if (const double ratio = least_slowdown(cluster.nccl, placed); ratio > far_below_rating) {
      notes.push_back(
          fmt::format("{}: far below the hardware's rating: {} reaches {:.0f}% of what {} should; if the "
                      "cluster is not meant to be so, mend it or leave this log out",
                      place, name_of(placed.run.collective), 100 / ratio, cluster.name));
    }
    kept.push_back(std::move(placed));
  }
  const auto is_biased = [](const PlacedRun& placed) {
    return shows_the_harness(placed, placed.run.table.rows.front());
  };
  if (const auto count = std::ranges::count_if(kept, is_biased); count > 0) {
    notes.push_back(
        fmt::format("one process drives several GPUs in {} of the runs. That adds latency which a job does "
                    "not have, so a fit leaves out their short rows; run with -g 1 and a process for each GPU",
                    count));
  }
  return kept;
}

double predicted_seconds(const NcclModel& nccl, const PlacedRun& placed, double size_bytes) {
  return std::max(nccl_choice(nccl, placed.shape, size_bytes).cost.unshared_seconds(), launch_seconds(placed));
}

NcclModel fit_nccl(const NcclModel& start, const std::vector<PlacedRun>& runs, const Runtime& runtime) {
  NcclModel fitted = FigureSearch(start, runs, runtime).run();
  for (const NcclFigure& figure : nccl_figures()) {
    double& value = fitted.*figure.member;
    const bool is_back_at_start = std::abs(value - start.*figure.member) <= 1e-9 * value;
    value = is_back_at_start ? start.*figure.member : rounded_figure(value, figure.unit);
  }
  return fitted;
}

}  // namespace ringsim
