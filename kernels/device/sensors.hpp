#pragma once

#include <string>

namespace ringsim::cuda {

/// 0: not known.
struct SensorReadings {
  double clock_mhz = 0;  // of the SMs
  double power_w = 0;    // on an H100 and later, the mean of the last second
  double power_limit_w = 0;
};

/// A GPU's sensors, through the driver's NVML. That is loaded and not linked, so that programs start without a driver.
/// Where it is missing, as in some containers, nothing is known.
class Sensors {
 public:
  explicit Sensors(const std::string& pci_bus_id);

  SensorReadings read() const;

 private:
  void* library_;
  void* device_ = nullptr;
};

}  // namespace ringsim::cuda
