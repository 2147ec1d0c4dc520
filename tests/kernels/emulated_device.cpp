// Host memory stands in for the GPU's, and the CPU references for cuDNN and cuBLASLt.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <new>

#include "kernels/attention/sdpa.hpp"
#include "kernels/attention/statistics.hpp"
#include "kernels/device/side_streams.hpp"
#include "kernels/elementwise/blocks.hpp"
#include "kernels/gemm/fp8.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/reference/attention.hpp"
#include "kernels/reference/gemm.hpp"

namespace ringsim::cuda {
namespace {

constexpr std::align_val_t allocation_alignment{256};
constexpr std::int64_t emulated_memory_bytes = 1'000'000'000;

std::vector<float> widened(const void* data, std::int64_t count, DataType type) {
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = type == DataType::fp8 ? decode_fp8(static_cast<const Fp8*>(data)[i])
                                      : to_float(static_cast<const Bf16*>(data)[i]);
  }
  return values;
}

/// fp32 copies of the tensors of one call.
class WideTensors {
 public:
  WideTensors(const SdpaProblem& problem, const SdpaPointers& pointers) : problem_(&problem), pointers_(&pointers) {}

  View<float> load(SdpaProblem::Tensor tensor, const Extent& extent) {
    const View<float> wide = blank(extent);
    copy(extent, wide, narrow(tensor), nullptr);
    return wide;
  }
  void store(SdpaProblem::Tensor tensor, const Extent& extent, View<const float> wide) const {
    copy(extent, narrow(tensor), wide, nullptr);
  }
  View<float> blank(const Extent& extent) {
    return packed(tensors_.emplace_back(extent.elements()).data(), extent.tokens, extent.width());
  }

 private:
  View<Bf16> narrow(SdpaProblem::Tensor tensor) const {
    const auto [batch, token] = problem_->strides[tensor];
    return {static_cast<Bf16*>(const_cast<void*>((*pointers_)[tensor])), batch, token};
  }

  const SdpaProblem* problem_;
  const SdpaPointers* pointers_;
  std::list<std::vector<float>> tensors_;
};

/// Runs a ragged batch by its tables alone, and holds them to the plan's bounds.
void run_each_sequence(Sdpa& sdpa, const SdpaProblem& batch, const SdpaPointers& pointers) {
  using P = SdpaProblem;
  const bool padded = batch.layout == SdpaLayout::ragged_with_padded_statistics;
  const int heads = batch.shape.heads;
  for (std::int64_t sequence = 0; sequence < batch.shape.batch; ++sequence) {
    const auto length = [&](P::Table table) { return static_cast<const std::int32_t*>(pointers[table])[sequence]; };
    const auto offset = [&](P::Table table) { return static_cast<const std::int64_t*>(pointers[table]) + sequence; };
    SdpaProblem one = batch;
    one.layout = SdpaLayout::dense;
    one.shape.batch = 1;
    one.shape.q_len = length(P::q_lengths);
    one.shape.kv_len = length(P::kv_lengths);
    SdpaPointers own = pointers;
    const auto place = [&](P::Table table, P::Tensor tensor, P::Tensor gradient, std::int64_t tokens,
                           std::int64_t most) {
      const std::int64_t width = batch.strides[tensor].token;
      if (offset(table)[1] != *offset(table) + tokens * width || (padded ? tokens : offset(table)[1] / width) > most) {
        throw DeviceError("a ragged tensor has a gap, or exceeds its plan");
      }
      for (const P::Tensor each : {tensor, gradient}) {
        if (own[each] != nullptr) own[each] = static_cast<const Bf16*>(own[each]) + *offset(table);
      }
    };
    place(P::q_offsets, P::q, P::dq, one.shape.q_len, batch.shape.q_len);
    place(P::out_offsets, P::out, P::d_out, one.shape.q_len, batch.shape.q_len);
    place(P::k_offsets, P::k, P::dk, one.shape.kv_len, batch.shape.kv_len);
    place(P::v_offsets, P::v, P::dv, one.shape.kv_len, batch.shape.kv_len);
    if (one.shape.q_len == 0) continue;

    float* statistics = static_cast<float*>(const_cast<void*>(pointers[P::statistics])) +
                        (padded ? sequence * heads * batch.shape.q_len : *offset(P::statistics_offsets));
    std::vector<float> dense(heads * one.shape.q_len);
    const auto statistic = [&](std::int64_t i) -> float& {
      const std::int64_t head = i / one.shape.q_len;
      const std::int64_t token = i % one.shape.q_len;
      return statistics[padded ? head * batch.shape.q_len + token : token * heads + head];
    };
    for (std::int64_t i = 0; i < std::ssize(dense); ++i) dense[i] = statistic(i);
    own[P::statistics] = dense.data();
    sdpa.run(one, own, nullptr);
    for (std::int64_t i = 0; i < std::ssize(dense); ++i) statistic(i) = dense[i];
  }
}

}  // namespace

int device_count() { return 1; }

DeviceInfo open_device(int /*index*/) {
  return {.name = "emulated",
          .compute_capability = 90,
          .sm_count = 1,
          .memory_bytes = emulated_memory_bytes,
          .l2_bytes = 4096};
}

int compute_capability() { return open_device().compute_capability; }

void* allocate(std::size_t bytes) {
  if (bytes > emulated_memory_bytes) throw OutOfMemory("too little emulated memory");
  return std::memset(operator new(bytes, allocation_alignment), 0xff, bytes);  // NaN in every type
}

void release(void* data) noexcept { operator delete(data, allocation_alignment); }

void copy_bytes(void* to, const void* from, std::size_t bytes, Stream /*stream*/) {
  std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
}

void copy_and_wait(void* to, const void* from, std::size_t bytes, Stream stream) {
  copy_bytes(to, from, bytes, stream);
}

double device_seconds(const std::function<void()>& queue, Stream /*stream*/) {
  const auto start = std::chrono::steady_clock::now();
  queue();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

SideStreams::SideStreams() = default;
void SideStreams::fork(Stream /*main*/) {}
void SideStreams::join(Stream /*main*/) {}

struct Gemm::State {};
Gemm::Gemm() = default;
Gemm::~Gemm() = default;

void Gemm::run(const GemmShape& shape, const GemmOperands& operands, Stream /*stream*/) {
  std::vector<float> y(shape.batch * shape.m * shape.n);
  if (y.empty()) return;
  reference::gemm(shape, widened(operands.x, shape.batch * shape.m * shape.k, shape.type).data(),
                  widened(operands.weights, shape.batch * shape.n * shape.k, shape.type).data(), y.data());
  if (operands.y_type == DataType::fp32) {
    std::ranges::copy(y, static_cast<float*>(operands.y));
  } else {
    std::ranges::transform(y, static_cast<Bf16*>(operands.y), to_bf16);
  }
}

struct Sdpa::State {};
Sdpa::Sdpa() = default;
Sdpa::~Sdpa() = default;

void Sdpa::run(const SdpaProblem& problem, const SdpaPointers& pointers, Stream stream) {
  if (problem.layout != SdpaLayout::dense) return run_each_sequence(*this, problem, pointers);
  const AttentionShape& shape = problem.shape;
  const bool masked = shape.mask == Mask::causal || shape.window > 0;
  if (masked && shape.q_len > shape.kv_len) throw Unsupported("cuDNN masks only up to as many queries as keys");
  if (masked && shape.q_len != shape.kv_len && !problem.bottom_right) throw DeviceError("the mask is misaligned");
  const bool is_sequence = pointers[SdpaProblem::q_lengths] != nullptr;
  if (problem.kind == SdpaProblem::backward && shape.q_len == 1 && shape.kv_len == 1 && !is_sequence) {
    throw Unsupported("cuDNN has no backward for one query and one key");
  }
  const Extent q{shape.batch, shape.q_len, shape.heads, shape.dim_qk};
  const Extent k{shape.batch, shape.kv_len, shape.kv_heads, shape.dim_qk};
  const Extent v{shape.batch, shape.kv_len, shape.kv_heads, shape.dim_v};
  const Extent out{shape.batch, shape.q_len, shape.heads, shape.dim_v};
  const Extent rows{shape.batch, shape.q_len, shape.heads};
  auto* statistics = static_cast<float*>(const_cast<void*>(pointers[SdpaProblem::statistics]));
  WideTensors wide(problem, pointers);
  const AttentionOperands<float> forward{wide.load(SdpaProblem::q, q), wide.load(SdpaProblem::k, k),
                                         wide.load(SdpaProblem::v, v), wide.load(SdpaProblem::out, out),
                                         wide.blank(rows)};
  if (problem.kind != SdpaProblem::backward) {
    reference::attention(shape, forward);
    wide.store(SdpaProblem::out, out, forward.out);
    if (statistics != nullptr) to_statistics(rows, statistics, forward.lse, stream);
    return;
  }
  from_statistics(rows, forward.lse, statistics, stream);
  const AttentionBackwardOperands<float> backward{
      forward.q,   forward.k,     forward.v,     forward.out,  wide.load(SdpaProblem::d_out, out),
      forward.lse, wide.blank(q), wide.blank(k), wide.blank(v)};
  reference::attention_backward(shape, backward);
  wide.store(SdpaProblem::dq, q, backward.dq);
  wide.store(SdpaProblem::dk, k, backward.dk);
  wide.store(SdpaProblem::dv, v, backward.dv);
}

}  // namespace ringsim::cuda
