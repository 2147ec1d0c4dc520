#include "validation/runner/gpu/gpu_device.hpp"

#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <nccl.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "kernels/attention/attention.hpp"
#include "kernels/attention/merge.hpp"
#include "kernels/elementwise/blocks.hpp"
#include "kernels/moe/moe.hpp"

namespace ringsim::runner {
namespace {

class GpuKernels : public Kernels {
 public:
  explicit GpuKernels(cuda::Stream stream) : stream_(stream) {}

  void rehearse(const std::function<void(Kernels&)>& work) {
    is_rehearsing_ = true;
    work(*this);
    is_rehearsing_ = false;
  }

  void fill(const Slab& to, float value) override {
    with_view(to, [&](auto view) { cuda::fill(to.extent(), view, value, stream_); });
  }

  void copy(const Slab& to, const Slab& from) override {
    with_view(to, [&](auto to_view) {
      with_view(from, [&](auto from_view) { cuda::copy(to.extent(), to_view, from_view, stream_); });
    });
  }

  void accumulate(const Slab& to, const Slab& from) override {
    with_view(to, [&](auto view) { cuda::accumulate(to.extent(), view, from.view<const Bf16>(), stream_); });
  }

  void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    cuda::copy_bytes(to, from, bytes, stream_);
  }

  void attention(const AttentionShape& heads, std::span<const AttentionBlock> blocks, const AttentionSlabs& slabs,
                 Pass pass) override {
    if (is_rehearsing_) {
      // Most steps of a ring are alike, and a whole pass could outlast the patience of a rank with less work.
      Launched launched{heads, {blocks.begin(), blocks.end()}, pass};
      if (std::ranges::find(rehearsed_, launched) != rehearsed_.end()) return;
      rehearsed_.push_back(std::move(launched));
    }
    const View<Bf16> q = slabs.q.view<Bf16>();
    const View<Bf16> k = slabs.k.view<Bf16>();
    const View<Bf16> v = slabs.v.view<Bf16>();
    const View<Bf16> out = slabs.out.view<Bf16>();
    const View<float> lse = slabs.lse.view<float>();
    if (pass == Pass::forward) return sdpa().forward(heads, blocks, {q, k, v, out, lse}, stream_);
    sdpa().backward(heads, blocks,
                    {q, k, v, out, slabs.d_out.view<Bf16>(), lse, slabs.dq.view<Bf16>(), slabs.dk.view<Bf16>(),
                     slabs.dv.view<Bf16>()},
                    stream_);
  }

  void merge(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse) override {
    const MergeOperands<Bf16> operands{out.view<float>(), lse.view<float>(), block_out.view<Bf16>(),
                                       block_lse.view<float>()};
    cuda::merge(out.extent(lse.width), operands, stream_);
  }

  void route_and_permute(const MoeShape& shape, const MoeSlabs& slabs) override {
    moe(shape).route(slabs.x.tokens,
                     {.x = slabs.x.as<Bf16>(),
                      .router = slabs.router.as<Bf16>(),
                      .logits = slabs.logits.as<float>(),
                      .chosen = slabs.chosen.as<std::int32_t>(),
                      .gates = slabs.gates.as<float>()},
                     stream_);
    moe(shape).permute(slabs.x.tokens,
                       {slabs.x.as<Bf16>(), slabs.chosen.as<std::int32_t>(), slabs.offsets.as<std::int32_t>(),
                        slabs.row_of_slot.as<std::int32_t>(), slabs.rows.as<Bf16>()},
                       stream_);
  }

  void experts(const MoeShape& shape, const std::vector<std::int32_t>& offsets, const MoeSlabs& slabs) override {
    moe(shape).experts(
        offsets,
        {slabs.visiting_rows.as<Bf16>(), slabs.up.as<Bf16>(), slabs.down.as<Bf16>(), slabs.visiting_out.as<Bf16>()},
        stream_);
  }

  void combine(const MoeShape& shape, const MoeSlabs& slabs) override {
    moe(shape).combine(slabs.x.tokens,
                       {slabs.x.as<Bf16>(), slabs.chosen.as<std::int32_t>(), slabs.gates.as<float>(),
                        slabs.row_of_slot.as<std::int32_t>(), slabs.expert_out.as<Bf16>(),
                        slabs.constant_mix.as<Bf16>(), slabs.constant_vectors.as<Bf16>(), slabs.y.as<Bf16>()},
                       stream_);
  }

 private:
  using Launched = std::tuple<AttentionShape, std::vector<AttentionBlock>, Pass>;

  // Made at first use, so that the transfer streams hold no library handles.
  cuda::Attention& sdpa() { return attention_ ? *attention_ : attention_.emplace(); }
  cuda::Moe& moe(const MoeShape& shape) { return moe_ ? *moe_ : moe_.emplace(shape); }

  cuda::Stream stream_;
  std::optional<cuda::Attention> attention_;
  std::optional<cuda::Moe> moe_;
  bool is_rehearsing_ = false;
  std::vector<Launched> rehearsed_;
};

void record_event(std::vector<std::shared_ptr<CUevent_st>>& events, int number, unsigned int flags,
                  cuda::Stream stream) {
  while (std::ssize(events) <= number) {
    cudaEvent_t event = nullptr;
    cuda::check(cudaEventCreateWithFlags(&event, flags), "creating an event");
    events.emplace_back(event, cudaEventDestroy);
  }
  cuda::check(cudaEventRecord(events[number].get(), stream), "recording an event");
}

}  // namespace

GpuDevice::GpuDevice(int index) : info_(cuda::open_device(index)) {
  int lowest = 0;
  int highest = 0;
  cuda::check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "reading the streams' priorities");
  for (int i = 0; i < ring_streams; ++i) {
    // Transfers come first, or their blocks would queue behind those of a long attention kernel.
    const int priority = runs_kernels(static_cast<RingStream>(i)) ? lowest : highest;
    cudaStream_t stream = nullptr;
    cuda::check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "creating a stream");
    streams_[i].reset(stream, cudaStreamDestroy);
    kernels_[i] = std::make_unique<GpuKernels>(stream);
  }
}

std::string GpuDevice::versions() const {
  int nccl = 0;
  ncclGetVersion(&nccl);
  return fmt::format("{}, NCCL {}.{}.{}", info_.versions, nccl / 10000, nccl / 100 % 100, nccl % 100);
}

std::shared_ptr<std::byte> GpuDevice::allocate(std::int64_t bytes) {
  // Freeing waits for the GPU, which after a failure may be waiting for a dead peer.
  std::shared_ptr<std::byte> memory(static_cast<std::byte*>(cuda::allocate(bytes)), [](std::byte* data) {
    if (std::uncaught_exceptions() == 0) cuda::release(data);
  });
  // So that a rehearsal of the MoE layer's routing finds numbers.
  cuda::check(cudaMemsetAsync(memory.get(), 0, bytes, cuda_stream(RingStream::compute)), "clearing memory");
  cuda::check(cudaStreamSynchronize(cuda_stream(RingStream::compute)), "clearing memory");
  return memory;
}

void GpuDevice::copy_and_wait(void* to, const void* from, std::int64_t bytes) {
  cuda::copy_and_wait(to, from, bytes, cuda_stream(RingStream::compute));
}

void GpuDevice::mark(int number, RingStream stream) {
  record_event(events_, number, cudaEventDisableTiming, cuda_stream(stream));
}

void GpuDevice::mark_time(int number, RingStream stream) {
  record_event(timers_, number, cudaEventDefault, cuda_stream(stream));
}

void GpuDevice::await(int number, RingStream stream) {
  cuda::check(cudaStreamWaitEvent(cuda_stream(stream), events_[number].get()), "waiting for an event");
}

bool GpuDevice::has_reached(int number) const {
  const cudaError_t status = cudaEventQuery(events_[number].get());
  if (status == cudaErrorNotReady) return false;
  cuda::check(status, "running the queued kernels");
  return true;
}

void GpuDevice::drain() { cuda::check(cudaDeviceSynchronize(), "running the queued kernels"); }

double GpuDevice::seconds_between(int first_mark, int second_mark) {
  float milliseconds = 0;
  cuda::check(cudaEventElapsedTime(&milliseconds, timers_[first_mark].get(), timers_[second_mark].get()),
              "reading a timer");
  return milliseconds / 1e3;
}

void GpuDevice::rehearse(const std::function<void(Kernels&)>& work, RingStream stream) {
  static_cast<GpuKernels&>(kernels(stream)).rehearse(work);
  drain();
}

}  // namespace ringsim::runner
