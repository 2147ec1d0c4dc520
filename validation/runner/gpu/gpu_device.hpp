#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/device/device.hpp"
#include "validation/runner/device.hpp"

struct CUevent_st;

namespace ringsim::runner {

/// One GPU with a CUDA stream for each of the schedule's. It holds 16-bit layers only.
class GpuDevice : public Device {
 public:
  explicit GpuDevice(int index);

  std::string name() const override { return info_.name; }
  std::string versions() const override;
  cuda::SensorReadings read_sensors() const override { return sensors_.read(); }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override;
  void copy_and_wait(void* to, const void* from, std::int64_t bytes) override;

  Kernels& kernels(RingStream stream) override { return *kernels_[static_cast<int>(stream)]; }
  cuda::Stream cuda_stream(RingStream stream) const { return streams_[static_cast<int>(stream)].get(); }

  void mark(int number, RingStream stream) override;
  void await(int number, RingStream stream) override;
  bool has_reached(int number) const;
  void drain() override;

  void mark_time(int number, RingStream stream) override;
  double seconds_between(int first_mark, int second_mark) override;
  bool timers_disturb() const override { return true; }

  void rehearse(const std::function<void(Kernels&)>& work, RingStream stream) override;

 private:
  cuda::DeviceInfo info_;
  cuda::Sensors sensors_{info_.pci_bus_id};
  std::array<std::shared_ptr<CUstream_st>, ring_streams> streams_;
  std::array<std::unique_ptr<Kernels>, ring_streams> kernels_;
  std::vector<std::shared_ptr<CUevent_st>> events_, timers_;
};

}  // namespace ringsim::runner
