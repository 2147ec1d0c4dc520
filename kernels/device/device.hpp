#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/device/errors.hpp"
#include "kernels/device/stream.hpp"

namespace ringsim::cuda {

struct DeviceInfo {
  std::string name;
  int compute_capability = 0;  // 90 for an H100
  int sm_count = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  std::string versions;  // of the driver and libraries
  std::string pci_bus_id;
};

/// At least 1. Throws DeviceError, with the cause, where no GPU can be used.
int device_count();

/// Makes the device current for this thread.
DeviceInfo open_device(int index = 0);

/// Of the current device.
int compute_capability();

/// Throws OutOfMemory with the bytes asked for and free.
void* allocate(std::size_t bytes);
void release(void* data) noexcept;

/// Between host and device memory, in any direction, after the stream's earlier work. Returns when it is done.
void copy_and_wait(void* to, const void* from, std::size_t bytes, Stream stream);

/// The runtime's own device-to-device copy.
void copy_bytes(void* to, const void* from, std::size_t bytes, Stream stream);

/// The device's time for what `queue` puts on the stream. Waits for it.
double device_seconds(const std::function<void()>& queue, Stream stream);

/// Keeps the stream busy, so that the host can queue work ahead of the device.
void hold(double seconds, Stream stream);

/// Uninitialised device memory.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::int64_t count) { reserve(count); }
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    copy_and_wait(data(), values.data(), values.size() * sizeof(T), nullptr);
  }

  T* data() const { return data_.get(); }
  std::int64_t size() const { return count_; }

  /// Growing loses the content and waits for the whole device.
  T* reserve(std::int64_t count) {
    if (count > count_) {
      *this = Buffer();
      data_.reset(static_cast<T*>(allocate(count * sizeof(T))));
      count_ = count;
    }
    return data();
  }

 private:
  struct Release {
    void operator()(T* data) const { release(data); }
  };
  std::unique_ptr<T, Release> data_;
  std::int64_t count_ = 0;
};

template <typename T>
std::vector<T> download(const T* data, std::int64_t count, Stream stream = nullptr) {
  std::vector<T> values(count);
  copy_and_wait(values.data(), data, count * sizeof(T), stream);
  return values;
}

}  // namespace ringsim::cuda
