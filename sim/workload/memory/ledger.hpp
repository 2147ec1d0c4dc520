#pragma once

// A ledger follows one GPU's tensors as a walk (pass_walk.hpp, step_walk.hpp) makes and frees them. Besides allocate()
// and free() it has mark(), which the walk calls wherever the total may be at a peak, with the op that is running.

#include <array>

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// PyTorch's allocator reuses a block only on the stream that it was made for.
enum class MemoryPool { compute, gather, reduce };

struct Allocation {
  const char* name = "";
  double bytes = 0;
  MemoryItem item = MemoryItem::working_layer;
  MemoryPool pool = MemoryPool::compute;
  int pieces = 1;
};

struct ItemBytes {
  std::array<double, enum_names<MemoryItem>.size()> items{};
  double total = 0;

  void add(MemoryItem item, double bytes) {
    items[static_cast<int>(item)] += bytes;
    total += bytes;
  }
  void add(const ItemBytes& other, double times = 1) {
    for (std::size_t item = 0; item < items.size(); ++item) items[item] += times * other.items[item];
    total += times * other.total;
  }
};

/// The ledger of a search: what some work leaves allocated, and the most that it holds, both counted from its start.
struct MemoryRise {
  ItemBytes left;
  ItemBytes peak;

  void allocate(const Allocation& tensor) { left.add(tensor.item, tensor.bytes); }
  void free(const Allocation& tensor) { left.add(tensor.item, -tensor.bytes); }
  void mark(const LayerOp* /*op*/ = nullptr) {
    if (left.total > peak.total) peak = left;
  }

  /// Does that work next.
  void append(const MemoryRise& work) {
    if (left.total + work.peak.total > peak.total) {
      peak = left;
      peak.add(work.peak);
    }
    left.add(work.left);
  }
};

}  // namespace ringsim
