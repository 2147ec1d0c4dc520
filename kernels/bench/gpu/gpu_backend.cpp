#include "kernels/bench/gpu/gpu_backend.hpp"

#include <chrono>

#include "kernels/bench/gpu/library_trials.hpp"
#include "kernels/bench/gpu/memory_trials.hpp"
#include "kernels/bench/gpu/workbench.hpp"

namespace ringsim::bench {
namespace {

Batch run_on_gpu(const std::function<void()>& launch, const BatchPlan& plan) {
  Batch batch;
  const auto queue = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < plan.launches; ++i) launch();
    batch.host_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  cuda::hold(plan.head_start_s, default_stream);
  batch.device_s = cuda::device_seconds(queue, default_stream);
  return batch;
}

}  // namespace

Backend gpu_backend(const KernelRequests& requests, bool with_layer_kernels) {
  const cuda::DeviceInfo device = cuda::open_device();
  // Allocation finds what does not fit, as long as the counts cannot overflow; a launch may take a few minutes.
  Backend backend{device.name, device.versions, {}, run_on_gpu, 1e12, 1e17};
  backend.read_sensors = [sensors = cuda::Sensors(device.pci_bus_id)] { return sensors.read(); };
  std::vector<Trial>& trials = backend.trials;
  for (const std::int64_t mebibytes : {4, 16, 64, 256, 1024}) trials.push_back(copy_trial(mebibytes << 20));
  for (const MergeShape& shape : requests.merges) trials.push_back(merge_trial(shape));
  if (with_layer_kernels) {
    for (Trial& trial : layer_trials(32768, 32)) trials.push_back(std::move(trial));
  }
  for (const auto& [shape, pass] : requests.attention) trials.push_back(attention_trial(shape, pass));
  for (const GemmShape& shape : requests.gemms) trials.push_back(gemm_trial(shape));
  for (const DecodeShape& shape : requests.decodes) trials.push_back(decode_trial(shape));
  for (const ExpertsShape& shape : requests.experts) trials.push_back(experts_trial(shape));
  return backend;
}

}  // namespace ringsim::bench
