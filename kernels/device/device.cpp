#include "kernels/device/device.hpp"

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <fmt/core.h>

#include "sim/core/units.hpp"

namespace ringsim::cuda {
namespace {

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return {event, cudaEventDestroy};
}

}  // namespace

void check(int status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  const std::string message =
      fmt::format("{} failed: {}", action, cudaGetErrorString(static_cast<cudaError_t>(status)));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

int device_count() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw DeviceError("no GPU can be used: this machine has no NVIDIA driver");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  throw DeviceError(fmt::format("no GPU can be used: {} (the driver is for CUDA {} and this build for {})",
                                cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status),
                                cuda_version_text(driver), cuda_version_text(CUDART_VERSION)));
}

DeviceInfo open_device(int index) {
  const int count = device_count();
  if (index >= count) throw DeviceError(fmt::format("there is no GPU {}: {} are visible", index, count));
  check(cudaSetDevice(index), "opening the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the GPU's properties");
  if (properties.major < 8) throw DeviceError(fmt::format("{} has no bf16: use an A100 or newer", properties.name));
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "reading the driver's version");
  return {
      .name = properties.name,
      .compute_capability = 10 * properties.major + properties.minor,
      .sm_count = properties.multiProcessorCount,
      .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
      .l2_bytes = properties.l2CacheSize,
      .versions = fmt::format("CUDA {}, driver for CUDA {}, cuDNN {}, cuBLASLt {}", cuda_version_text(CUDART_VERSION),
                              cuda_version_text(driver), cudnnGetVersion(), cublasLtGetVersion()),
      .pci_bus_id =
          fmt::format("{:08x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID, properties.pciDeviceID)};
}

int compute_capability() {
  int index = 0;
  int major = 0;
  int minor = 0;
  check(cudaGetDevice(&index), "reading the GPU's properties");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index), "reading the GPU's properties");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index), "reading the GPU's properties");
  return 10 * major + minor;
}

void* allocate(std::size_t bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "allocating GPU memory");
    throw OutOfMemory(fmt::format("too little GPU memory: {} more is needed, and {} of {} is free", format_bytes(bytes),
                                  format_bytes(free), format_bytes(total)));
  }
  check(status, "allocating GPU memory");
  return data;
}

void release(void* data) noexcept {
  cudaDeviceSynchronize();  // queued work may still use it, and cudaFree does not promise to wait
  cudaFree(data);
}

void copy_and_wait(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying to or from the GPU");
  check(cudaStreamSynchronize(stream), "running the queued kernels");
}

void copy_bytes(void* to, const void* from, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream), "copying on the GPU");
}

double device_seconds(const std::function<void()>& queue, Stream stream) {
  const Event start = new_event();
  const Event stop = new_event();
  check(cudaEventRecord(start.get(), stream), "recording an event");
  queue();
  check(cudaEventRecord(stop.get(), stream), "recording an event");
  check(cudaEventSynchronize(stop.get()), "running the queued kernels");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading a timer");
  return milliseconds / 1e3;
}

}  // namespace ringsim::cuda
