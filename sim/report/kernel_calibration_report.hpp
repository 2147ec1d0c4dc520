#pragma once

#include <string>

#include "sim/calibrate/kernel_calibration.hpp"

namespace ringsim {

struct KernelCalibrationReport {
  KernelCalibration calibration;
  ProfileKind kind;
  std::string base;
  std::string output;
};

std::string kernel_calibration_text(const KernelCalibrationReport& report);
std::string kernel_calibration_json(const KernelCalibrationReport& report);

}  // namespace ringsim
