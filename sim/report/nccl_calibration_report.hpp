#pragma once

#include <string>
#include <vector>

#include "sim/calibrate/nccl_calibration.hpp"

namespace ringsim {

struct NcclCalibration {
  NcclModel before;
  Cluster cluster;  // as fitted
  bool is_fitted = true;
  std::vector<PlacedRun> runs;
  std::vector<std::string> notes;
};

/// Each run's error, and the figures that moved. The notes are left to the caller.
std::string nccl_calibration_text(const NcclCalibration& calibration);
std::string nccl_calibration_json(const NcclCalibration& calibration);

/// The cluster file, with the errors of the fit in a comment.
std::string fitted_cluster_yaml(const NcclCalibration& calibration);

}  // namespace ringsim
