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
  const auto starts_with_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return lowered.starts_with(word); });
  };
  // torch.compile names its elementwise kernels and reductions after the operators around them.
  if (starts_with_any({"triton_poi_", "triton_red_", "triton_per_"})) return KernelClass::other;
  if (has_any({"nccl", "rccl"})) return KernelClass::nccl;
  if (has_any({"deep_ep", "dpsk::ep", "hybrid_ep", "epdispatchint", "epcombineint", "cross_device_reduce",
               "multimem_all_", "shot_all_reduce", "allreduce_fusion", "quickreduce", "userbuffers", "nvshmem",
               "msccl"}))
    return KernelClass::other_comm;
  if (has_any({"fmha", "sdpa", "attn", "attention", "mha_", "withpagedkvcache", "withraggedkvcache", "withkvcache",
               "batchmla"}) ||
      lowered == "_fwd_kernel" || starts_with_any({"_fwd_kernel_stage", "_fwd_grouped_kernel_stage"}))
    return KernelClass::attention;
  // FlashInfer is a library of norms and samplers too.
  for (std::size_t at = lowered.find("flash"); at != std::string::npos; at = lowered.find("flash", at + 1)) {
    if (!std::string_view(lowered).substr(at).starts_with("flashinfer")) return KernelClass::attention;
  }
  if (has_any(
          {"gemm", "nvjet", "cijk_", "cublas", "matmul", "wvsplitk", "gemv", "fused_moe_kernel", "fmoe", "marlin"}) ||
      starts_with_any({"bmm_"}) || (starts_with_any({"triton_tem_"}) && has_any({"mm"})))
    return KernelClass::gemm;
  return KernelClass::other;
}

}  // namespace ringsim
