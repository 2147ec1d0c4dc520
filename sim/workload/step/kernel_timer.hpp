#pragma once

#include <array>
#include <optional>
#include <span>

#include "sim/cost/kernels/kernel_costs.hpp"
#include "sim/records/kernel_requests.hpp"
#include "sim/workload/step/kernel_work.hpp"

namespace ringsim {

enum class KernelCategory { attention, gemm, experts, decode, scan, linear_attention, indexer, sparse_attention };
template <>
inline constexpr auto enum_names<KernelCategory> =
    std::array{"attention", "gemm", "experts", "decode", "scan", "linear_attention", "indexer", "sparse_attention"};
inline constexpr int kernel_category_count = enum_names<KernelCategory>.size();

/// Times kernels, and remembers what it was asked and what its answers rest on.
class KernelTimer {
 public:
  KernelTimer(const KernelCosts& costs, bool lists_kernels) : costs_(&costs), lists_kernels_(lists_kernels) {}

  KernelWork time(const KernelShape& shape, Pass pass = Pass::forward);
  /// All the shapes in one launch, whose time they share by their FLOPs.
  KernelWork packed_attention(std::span<const AttentionShape> shapes, Pass pass);
  KernelWork merge(const MergeShape& shape, bool fused);

  /// What most of the category's time rests on; nothing if the step has no such kernel.
  std::optional<Basis> basis(KernelCategory category) const;
  bool lists_kernels() const { return lists_kernels_; }
  const KernelRequests& requests() const { return requests_; }

 private:
  void note(KernelCategory category, KernelTime time);

  const KernelCosts* costs_;
  bool lists_kernels_;
  KernelRequests requests_;
  std::array<std::array<double, enum_names<Basis>.size()>, kernel_category_count> seconds_by_basis_{};
};

}  // namespace ringsim
