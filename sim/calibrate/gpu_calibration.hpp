#pragma once

// From timing files and profiler traces to a GPU's profile.

#include <optional>
#include <string>

#include "ringsim/inputs.hpp"
#include "sim/calibrate/kernel_calibration.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

struct GpuCalibration {
  KernelCalibration calibration;
  ProfileKind kind;
  std::string base;  // the name of the GPU that it started from
};

/// `base`: a preset, a path or a mapping; nothing: the preset of the timed device.
GpuCalibration calibrate_gpu(const Presets& presets, const KernelTimingFiles& files,
                             const std::optional<std::string>& base, ProfileKind kind, const Runtime& runtime);

/// Throws InputError if it would be too large to read back.
std::string gpu_profile_yaml(const Gpu& gpu);

}  // namespace ringsim
