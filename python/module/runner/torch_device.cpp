#include "python/module/runner/torch_device.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace ringsim::runner {

std::string TorchDevice::name() const {
  const nb::gil_scoped_acquire gil;
  return nb::cast<std::string>(executor_.attr("device_name"));
}

std::string TorchDevice::versions() const {
  const nb::gil_scoped_acquire gil;
  return nb::cast<std::string>(executor_.attr("versions"));
}

std::shared_ptr<std::byte> TorchDevice::allocate(std::int64_t bytes) {
  const nb::gil_scoped_acquire gil;
  const nb::object allocated = executor_.attr("allocate")(bytes, used_bytes_);
  auto* data = static_cast<std::byte*>(PyLong_AsVoidPtr(allocated.attr("data_ptr")().ptr()));
  allocations_[data] = {allocated, bytes};
  used_bytes_ += bytes;
  return {data, [this, bytes](std::byte* held) {
            const nb::gil_scoped_acquire gil_to_free;
            used_bytes_ -= bytes;
            allocations_.erase(held);
          }};
}

std::pair<const TorchDevice::Allocation*, std::int64_t> TorchDevice::locate(const void* address) const {
  const auto* byte = static_cast<const std::byte*>(address);
  const auto next = allocations_.upper_bound(byte);
  if (next == allocations_.begin()) return {};
  const auto& [start, allocation] = *std::prev(next);
  if (!std::less()(byte, start + allocation.size)) return {};
  return {&allocation, byte - start};
}

nb::object TorchDevice::bytes_at(const void* address, std::int64_t bytes) const {
  if (const auto [allocation, offset] = locate(address); allocation != nullptr) {
    return allocation->bytes.attr("narrow")(0, offset, bytes);
  }
  // PyTorch has no tensors that are only read.
  return nb::steal(PyMemoryView_FromMemory(static_cast<char*>(const_cast<void*>(address)), bytes, PyBUF_WRITE));
}

void TorchDevice::copy_and_wait(void* to, const void* from, std::int64_t bytes) {
  const nb::gil_scoped_acquire gil;
  if (bytes > 0) executor_.attr("copy_and_wait")(bytes_at(to, bytes), bytes_at(from, bytes));
}

void TorchDevice::drain() {
  const nb::gil_scoped_acquire gil;
  executor_.attr("drain")();
}

nb::object TorchDevice::tensor(const Slab& slab) const {
  if (slab.data == nullptr) return nb::none();
  const View<std::byte> strides = slab.view<std::byte>();
  const auto [allocation, offset] = locate(slab.data);
  return executor_.attr("view")(allocation == nullptr ? nb::none() : allocation->bytes, offset, name_of(slab.type),
                                std::tuple(slab.tokens, slab.batch, slab.width),
                                std::tuple(strides.token_stride, strides.batch_stride, 1));
}

nb::list TorchDevice::launches_of(const std::function<void(Kernels&)>& work) {
  nb::list launches;
  listed_ = &launches;
  // Also after an error, since the list goes.
  const std::shared_ptr<void> stop_listing(nullptr, [this](void*) { listed_ = nullptr; });
  work(*this);
  return launches;
}

template <typename... Arguments>
void TorchDevice::launch(const char* kernel, const Arguments&... arguments) {
  const nb::gil_scoped_acquire gil;
  const auto in_python = [&]<typename Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Slab>) {
      return tensor(argument);
    } else {
      return nb::cast(argument);
    }
  };
  const nb::object function = executor_.attr("kernels").attr(kernel)(in_python(arguments)...);
  if (listed_ != nullptr) {
    listed_->append(function);
  } else {
    function();
  }
}

void TorchDevice::fill(const Slab& to, float value) { launch("fill", to, value); }
void TorchDevice::copy(const Slab& to, const Slab& from) { launch("copy", to, from); }
void TorchDevice::accumulate(const Slab& to, const Slab& from) { launch("accumulate", to, from); }

void TorchDevice::copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const nb::gil_scoped_acquire gil;
  launch("copy", bytes_at(to, bytes), bytes_at(from, bytes));
}

void TorchDevice::attention(const AttentionShape& heads, std::span<const AttentionBlock> blocks,
                            const AttentionSlabs& slabs, Pass pass) {
  std::vector<std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t, bool, std::int64_t>> ranges;
  for (const AttentionBlock& block : blocks) {
    ranges.emplace_back(block.q_begin, block.q_len, block.kv_begin, block.kv_len, block.mask == Mask::causal,
                        block.window);
  }
  if (pass == Pass::forward) {
    launch("attend", heads.heads, heads.kv_heads, ranges, slabs.q, slabs.k, slabs.v, slabs.out, slabs.lse);
  } else {
    launch("attend_backward", heads.heads, heads.kv_heads, ranges, slabs.q, slabs.k, slabs.v, slabs.out, slabs.lse,
           slabs.d_out, slabs.dq, slabs.dk, slabs.dv);
  }
}

void TorchDevice::merge(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse) {
  launch("merge", out, lse, block_out, block_lse);
}

void TorchDevice::route_and_permute(const MoeShape& /*shape*/, const MoeSlabs& slabs) {
  launch("route", slabs.x, slabs.router, slabs.chosen, slabs.gates);
  launch("permute", slabs.x, slabs.chosen, slabs.offsets, slabs.row_of_slot, slabs.rows);
}

void TorchDevice::experts(const MoeShape& /*shape*/, const std::vector<std::int32_t>& offsets, const MoeSlabs& slabs) {
  launch("experts", offsets, slabs.visiting_rows, slabs.up, slabs.down, slabs.visiting_out);
}

void TorchDevice::combine(const MoeShape& shape, const MoeSlabs& slabs) {
  launch("combine", std::tuple(shape.ffn_experts, shape.first_copy(), shape.first_constant(), shape.experts()), slabs.x,
         slabs.chosen, slabs.gates, slabs.row_of_slot, slabs.expert_out, slabs.constant_mix, slabs.constant_vectors,
         slabs.y);
}

}  // namespace ringsim::runner
