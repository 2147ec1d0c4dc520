#pragma once

#include <vector>

#include "sim/core/kernel_shapes.hpp"
#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/workload/layers/op_role.hpp"

namespace ringsim {

/// A kernel of a step, as a profiler would show it.
struct Kernel {
  OpRole role{};
  KernelShape shape;
  Pass pass = Pass::forward;  // of the shape: a gradient's product is a GEMM like any other
  double count = 1;           // how often it runs; below 1 for a piece of it
  double seconds = 0;         // in all
  Basis basis = Basis::measured;
};

/// Kernels that run one after another. Their list adds up to `seconds`, or is empty where the step keeps none.
struct KernelWork {
  double seconds = 0;
  std::vector<Kernel> kernels;

  KernelWork& operator+=(const KernelWork& more) {
    seconds += more.seconds;
    if (!more.kernels.empty()) kernels.insert(kernels.end(), more.kernels.begin(), more.kernels.end());
    return *this;
  }

  friend KernelWork operator+(KernelWork work, const KernelWork& more) {
    work += more;
    return work;
  }

  friend KernelWork operator*(double times, KernelWork work) {
    work.seconds *= times;
    for (Kernel& kernel : work.kernels) {
      kernel.count *= times;
      kernel.seconds *= times;
    }
    return work;
  }
};

/// The same kernels where they take another time, as with narrow weights or a fused epilogue.
inline KernelWork lasting(double seconds, KernelWork work) {
  for (Kernel& kernel : work.kernels) kernel.seconds *= seconds / work.seconds;
  work.seconds = seconds;
  return work;
}

/// The part of the work that is done in that time.
inline KernelWork piece_of(KernelWork work, double seconds) {
  for (Kernel& kernel : work.kernels) kernel.count *= seconds / work.seconds;
  return lasting(seconds, std::move(work));
}

}  // namespace ringsim
