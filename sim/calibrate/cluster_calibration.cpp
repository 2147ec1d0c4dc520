#include "sim/calibrate/cluster_calibration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/files.hpp"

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

}  // namespace

NcclCalibration logs_on_cluster(const Cluster& cluster, const std::vector<NcclLogFile>& logs) {
  NcclCalibration calibration{cluster.nccl, cluster};
  std::vector<NcclRun> runs;
  for (const NcclLogFile& log : logs) {
    const std::string file = log.file.string();
    std::vector<NcclTable> tables = parse_nccl_log(read_text_file(file), file);
    for (NcclRun& run : nccl_runs_of(std::move(tables), file, hints_of(log), calibration.notes)) {
      runs.push_back(std::move(run));
    }
  }
  calibration.runs = place_runs(cluster, std::move(runs), calibration.notes);
  return calibration;
}

void fit_cluster(NcclCalibration& calibration, const Runtime& runtime) {
  NcclModel& nccl = calibration.cluster.nccl;
  nccl = fit_nccl(calibration.before, calibration.runs, runtime);
  nccl.fitted_gpus = 0;
  for (const PlacedRun& placed : calibration.runs) nccl.fitted_gpus = std::max(nccl.fitted_gpus, placed.run.ranks());
  nccl.source = fmt::format("fitted to {} nccl-tests run{} on up to {} GPUs", calibration.runs.size(),
                            calibration.runs.size() > 1 ? "s" : "", nccl.fitted_gpus);
  calibration.is_fitted = true;
}

}  // namespace ringsim
