#include "kernels/device/side_streams.hpp"

#include <cuda_runtime_api.h>

#include "kernels/device/errors.hpp"

namespace ringsim::cuda {

SideStreams::SideStreams() {
  for (auto& owned : streams_) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    owned.reset(stream, cudaStreamDestroy);
  }
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  event_.reset(event, cudaEventDestroy);
}

void SideStreams::fork(Stream main) {
  check(cudaEventRecord(event_.get(), main), "recording an event");
  for (const auto& side : streams_) check(cudaStreamWaitEvent(side.get(), event_.get()), "waiting for an event");
}

void SideStreams::join(Stream main) {
  // A wait is for the event's latest record at the time of the call, so one event serves all.
  for (const auto& side : streams_) {
    check(cudaEventRecord(event_.get(), side.get()), "recording an event");
    check(cudaStreamWaitEvent(main, event_.get()), "waiting for an event");
  }
}

}  // namespace ringsim::cuda
