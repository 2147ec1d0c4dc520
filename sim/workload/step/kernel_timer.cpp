#include "sim/workload/step/kernel_timer.hpp"

#include <algorithm>

namespace ringsim {

double KernelTimer::attention(std::span<const AttentionShape> shapes, Pass pass) {
  if (lists_kernels_) {
    for (const AttentionShape& shape : shapes) requests_.attention.insert({shape, pass});
  }
  return noted(KernelCategory::attention, costs_->attention(shapes, pass));
}

double KernelTimer::gemm(const GemmShape& shape) {
  if (lists_kernels_) requests_.gemms.insert(shape);
  return noted(KernelCategory::gemm, costs_->gemm(shape));
}

double KernelTimer::experts(const ExpertsShape& shape, Pass pass) {
  if (lists_kernels_) requests_.experts.insert(shape);
  return noted(KernelCategory::experts, costs_->experts(shape, pass));
}

double KernelTimer::decode(const DecodeShape& shape) {
  if (lists_kernels_) requests_.decodes.insert(shape);
  return noted(KernelCategory::decode, costs_->decode(shape));
}

double KernelTimer::scan(const ScanShape& shape, Pass pass) {
  if (lists_kernels_) requests_.scans.insert(shape);
  return noted(KernelCategory::scan, costs_->scan(shape, pass));
}

double KernelTimer::merge(const MergeShape& shape, bool fused) {
  if (lists_kernels_) requests_.merges.insert(shape);
  // Fused: read the 16-bit partial output, and read and write the fp32 sum. Unfused: widen the partial output (6
  // bytes), subtract (12), scale (8) and subtract again (12).
  const double bytes_per_element = fused ? 10 : 38;
  return memory_bound(bytes_per_element * shape.batch * shape.tokens * shape.heads * shape.dim);
}

double KernelTimer::large_gemm_flops_per_s(DataType type) const {
  const GemmShape large{8192, 8192, 8192, 1, type};
  return executed_flops(large) / costs_->gemm(large).seconds;
}

std::optional<Basis> KernelTimer::basis(KernelCategory category) const {
  const auto& seconds = seconds_by_basis_[static_cast<int>(category)];
  const auto* most = std::ranges::max_element(seconds);
  return *most > 0 ? std::optional(static_cast<Basis>(most - seconds.begin())) : std::nullopt;
}

double KernelTimer::noted(KernelCategory category, KernelTime time) {
  seconds_by_basis_[static_cast<int>(category)][static_cast<int>(time.basis)] += time.seconds;
  return time.seconds;
}

}  // namespace ringsim
