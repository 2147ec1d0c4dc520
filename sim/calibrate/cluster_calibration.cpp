#include "sim/calibrate/cluster_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "sim/calibrate/nccl_ratings.hpp"
#include "sim/core/files.hpp"
#include "sim/import/nccl_tests/link_timings.hpp"

namespace ringsim {
namespace {

NcclHints hints_of(const NcclLogFile& log) {
  constexpr int most = 1 << 20;
  if (log.gpus < 0 || log.gpus == 1 || log.gpus > most || log.gpus_per_node < 0 || log.gpus_per_node > most) {
    throw InputError(
        fmt::format("{0}: gpus must be from 2 to {1}, and gpus_per_node from 1 to {1}", log.file.string(), most));
  }
  NcclHints hints{.gpus = log.gpus, .gpus_per_node = log.gpus_per_node};
  if (log.collective) hints.collective = parse_collective(*log.collective);
  return hints;
}

std::vector<NcclRun> runs_in(const NcclLogFile& log, std::vector<std::string>& notes) {
  const std::string file = log.file.string();
  const std::string text = read_text_file(file);
  if (lower_case(file).ends_with(".csv")) return parse_link_timings(text, file);
  return nccl_runs_of(parse_nccl_log(text, file), file, hints_of(log), notes);
}

}  // namespace

NcclCalibration logs_on_cluster(const Cluster& cluster, const std::vector<NcclLogFile>& logs, bool fits_ratings) {
  NcclCalibration calibration{cluster.nccl, cluster};
  std::vector<NcclRun> runs;
  for (const NcclLogFile& log : logs) std::ranges::move(runs_in(log, calibration.notes), std::back_inserter(runs));
  if (fits_ratings) calibration.cluster.fabric = with_fitted_ratings(cluster, runs, calibration.notes);
  calibration.runs = place_runs(calibration.cluster, std::move(runs), calibration.notes);
  return calibration;
}

void fit_cluster(NcclCalibration& calibration, const Runtime& runtime) {
  NcclModel& nccl = calibration.cluster.nccl;
  nccl = fit_nccl(calibration.before, calibration.runs, runtime);
  nccl.fitted_gpus = 0;
  for (const PlacedRun& placed : calibration.runs) nccl.fitted_gpus = std::max(nccl.fitted_gpus, placed.run.ranks());
  nccl.source = fmt::format("fitted to {} timed run{} on up to {} GPUs", calibration.runs.size(),
                            calibration.runs.size() > 1 ? "s" : "", nccl.fitted_gpus);
  const auto crosses_network = [](const PlacedRun& placed) { return placed.shape.network_bytes_per_s > 0; };
  if (calibration.cluster.fabric.network != NetworkKind::none &&
      std::ranges::none_of(calibration.runs, crosses_network)) {
    nccl.source += "; the network was not measured";
  }
  calibration.is_fitted = true;
}

}  // namespace ringsim
