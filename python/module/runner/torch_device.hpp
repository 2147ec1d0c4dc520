#pragma once

#include <nanobind/nanobind.h>

#include <map>

#include "validation/runner/device.hpp"

namespace ringsim::runner {

namespace nb = nanobind;

/// Memory and kernels that are PyTorch's: `executor` is a ringsim._torch.executor.Executor. Device's own methods may be
/// called without the GIL.
class TorchDevice : public Device, private Kernels {
 public:
  explicit TorchDevice(nb::handle executor) : executor_(executor) {}

  std::string name() const override;
  std::string versions() const override;
  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override;
  void copy_and_wait(void* to, const void* from, std::int64_t bytes) override;
  Kernels& kernels(RingStream /*stream*/) override { return *this; }
  void drain() override;

  // The executor orders and times its own streams.
  void mark(int /*number*/, RingStream /*stream*/) override { refuse_marks(); }
  void await(int /*number*/, RingStream /*stream*/) override { refuse_marks(); }
  double seconds_between(int /*first_mark*/, int /*second_mark*/) override { refuse_marks(); }

  /// A view of the slab, or None for one without memory.
  nb::object tensor(const Slab& slab) const;
  /// Python functions that launch the work's kernels.
  nb::list launches_of(const std::function<void(Kernels&)>& work);

 private:
  struct Allocation {
    nb::object bytes;
    std::int64_t size = 0;
  };

  void fill(const Slab& to, float value) override;
  void copy(const Slab& to, const Slab& from) override;
  void accumulate(const Slab& to, const Slab& from) override;
  void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) override;
  void attention(const AttentionShape& heads, std::span<const AttentionBlock> blocks, const AttentionSlabs& slabs,
                 Pass pass) override;
  void merge(const Slab& out, const Slab& lse, const Slab& block_out, const Slab& block_lse) override;
  void route_and_permute(const MoeShape& shape, const MoeSlabs& slabs) override;
  void experts(const MoeShape& shape, const std::vector<std::int32_t>& offsets, const MoeSlabs& slabs) override;
  void combine(const MoeShape& shape, const MoeSlabs& slabs) override;

  /// Launches the executor's kernel of this name, or lists its launch for launches_of. Slabs become tensors.
  template <typename... Arguments>
  void launch(const char* kernel, const Arguments&... arguments);

  /// The allocation that holds the address, and how far in it lies; null for the host's memory.
  std::pair<const Allocation*, std::int64_t> locate(const void* address) const;
  /// A tensor of the device's bytes, or else a memoryview of the host's.
  nb::object bytes_at(const void* address, std::int64_t bytes) const;

  [[noreturn]] static void refuse_marks() { throw InternalError("PyTorch's streams have no marks"); }

  nb::handle executor_;
  std::map<const std::byte*, Allocation> allocations_;
  std::int64_t used_bytes_ = 0;
  nb::list* listed_ = nullptr;
};

}  // namespace ringsim::runner
