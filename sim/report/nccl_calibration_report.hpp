#pragma once

#include <optional>
#include <string>

#include "sim/calibrate/cluster_calibration.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

/// Of the times at 1 MiB and above.
std::optional<double> median_large_row_error(const NcclCalibration& calibration);

/// Each run's error, and the figures that moved. The notes are left to the caller.
std::string nccl_calibration_text(const NcclCalibration& calibration);
std::string nccl_calibration_json(const NcclCalibration& calibration);

/// The cluster file, with the errors of the fit in a comment.
std::string fitted_cluster_yaml(const Presets& presets, const NcclCalibration& calibration);

}  // namespace ringsim
