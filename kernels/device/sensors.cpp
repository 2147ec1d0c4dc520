#include "kernels/device/sensors.hpp"

#include <dlfcn.h>

namespace ringsim::cuda {
namespace {

constexpr int nvml_clock_sm = 1;

/// Whether the call succeeded. pip's toolkit has no nvml.h, so the arguments must have the types that it declares.
template <typename... Arguments>
bool call_nvml(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

Sensors::Sensors(const std::string& pci_bus_id) : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
  if (library_ == nullptr || !call_nvml(library_, "nvmlInit_v2")) return;
  // NVML numbers the GPUs in another way than CUDA.
  if (!call_nvml(library_, "nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &device_)) device_ = nullptr;
}

SensorReadings Sensors::read() const {
  const auto value = [&](const char* name, auto... arguments) -> double {
    unsigned int result = 0;
    return device_ != nullptr && call_nvml(library_, name, device_, arguments..., &result) ? result : 0;
  };
  return {value("nvmlDeviceGetClockInfo", nvml_clock_sm), value("nvmlDeviceGetPowerUsage") / 1e3,
          value("nvmlDeviceGetEnforcedPowerLimit") / 1e3};
}

}  // namespace ringsim::cuda
