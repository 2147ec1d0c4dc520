#pragma once

#include <array>
#include <string_view>

#include "sim/core/names.hpp"

namespace ringsim {

/// `other_comm` is communication outside NCCL and RCCL, such as DeepEP or an engine's own all-reduce.
enum class KernelClass : unsigned char { attention, gemm, nccl, other_comm, other };
template <>
inline constexpr auto enum_names<KernelClass> = std::array{"attention", "gemm", "nccl", "other_comm", "other"};

constexpr bool is_communication(KernelClass kind) {
  return kind == KernelClass::nccl || kind == KernelClass::other_comm;
}

/// By the words in the kernel's name, which docs/traces.md lists.
KernelClass classify_kernel(std::string_view name);

}  // namespace ringsim
