#pragma once

// From nccl-tests logs, or tables of link timings, to a fitted cluster.

#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/calibrate/nccl_calibration.hpp"

namespace ringsim {

struct NcclCalibration {
  NcclModel before;
  Cluster cluster;  // as fitted
  bool is_fitted = false;
  std::vector<PlacedRun> runs;
  std::vector<std::string> notes;
};

/// Not yet fitted. It has no runs if each table was left out, and then its notes say why.
/// `fits_ratings`: first put right the rated bandwidths that the logs contradict.
NcclCalibration logs_on_cluster(const Cluster& cluster, const std::vector<NcclLogFile>& logs,
                                bool fits_ratings = false);

void fit_cluster(NcclCalibration& calibration, const Runtime& runtime);

}  // namespace ringsim
