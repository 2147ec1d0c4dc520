#pragma once

#include <string>
#include <vector>

#include "sim/predict/run_calibration.hpp"

namespace ringsim {

/// On runs that the constants do not explain, priors that had to give way, and memory that is far off.
std::vector<std::string> run_calibration_notes(const RunCalibration& fit);

std::string run_calibration_text(const RunCalibration& fit);
std::string run_calibration_json(const RunCalibration& fit);
/// The file for a scenario's `calibration`.
std::string calibration_yaml(const std::shared_ptr<const Calibration>& calibration);

}  // namespace ringsim
