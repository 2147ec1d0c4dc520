#include "sim/import/traces/kernel_class.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace ringsim {

KernelClass classify_kernel(std::string_view name) {
  const std::string lowered = lower_case(name);
  const auto has_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return lowered.find(word) != std::string::npos; });
  };
  if (has_any({"nccl", "rccl"})) return KernelClass::nccl;
  if (has_any({"deep_ep", "dpsk::ep", "cross_device_reduce", "multimem_all_reduce", "msccl"}))
    return KernelClass::other_comm;
  if (has_any({"fmha", "sdpa", "attn", "attention", "mha_"})) return KernelClass::attention;
  // FlashInfer is a library of norms and samplers too.
  for (std::size_t at = lowered.find("flash"); at != std::string::npos; at = lowered.find("flash", at + 1)) {
    if (!std::string_view(lowered).substr(at).starts_with("flashinfer")) return KernelClass::attention;
  }
  if (has_any({"gemm", "nvjet", "cijk_", "cublas", "matmul", "wvsplitk", "gemv"}) || lowered.starts_with("bmm_"))
    return KernelClass::gemm;
  return KernelClass::other;
}

}  // namespace ringsim
