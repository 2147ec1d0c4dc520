#pragma once

#include <memory>

#include "sim/scenario/document/schema.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {

/// From the path of a file that `calibrate runs` wrote, or from its keys.
std::shared_ptr<const Calibration> read_calibration(const Node& node);

/// A null node where the job has no measured runs behind it.
Node write_calibration(const std::shared_ptr<const Calibration>& calibration);

Schema calibration_schema();

}  // namespace ringsim
