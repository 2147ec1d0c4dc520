#include "sim/workload/step/kernel_timer.hpp"

#include <algorithm>

#include "sim/core/overloaded.hpp"

namespace ringsim {
namespace {

std::optional<KernelCategory> category_of(const KernelShape& shape) {
  using Category = std::optional<KernelCategory>;
  return std::visit(Overloaded{[](const AttentionShape&) -> Category { return KernelCategory::attention; },
                               [](const GemmShape&) -> Category { return KernelCategory::gemm; },
                               [](const GroupedGemmShape&) -> Category { return KernelCategory::experts; },
                               [](const ExpertsShape&) -> Category { return KernelCategory::experts; },
                               [](const DecodeShape&) -> Category { return KernelCategory::decode; },
                               [](const ScanShape&) -> Category { return KernelCategory::scan; },
                               [](const DeltaRuleShape&) -> Category { return KernelCategory::linear_attention; },
                               [](const IndexShape&) -> Category { return KernelCategory::indexer; },
                               [](const TopKShape&) -> Category { return KernelCategory::indexer; },
                               [](const SparseAttentionShape&) -> Category { return KernelCategory::sparse_attention; },
                               [](const MemoryShape&) -> Category { return std::nullopt; }},
                    shape);
}

void request(KernelRequests& requests, const KernelShape& kernel, Pass pass) {
  std::visit(Overloaded{[&](const AttentionShape& shape) { requests.attention.insert({shape, pass}); },
                        [&](const GemmShape& shape) { requests.gemms.insert(shape); },
                        [&](const GroupedGemmShape& shape) { requests.gemms.insert(shape.each); },
                        [&](const ExpertsShape& shape) { requests.experts.insert(shape); },
                        [&](const DecodeShape& shape) { requests.decodes.insert(shape); },
                        [&](const ScanShape& shape) { requests.scans.insert(shape); },
                        // The benchmarks time copies of their own sizes, and have no linear or sparse attention.
                        [](const auto&) {}},
             kernel);
}

}  // namespace

KernelWork KernelTimer::time(const KernelShape& shape, Pass pass) {
  const KernelTime time = costs_->time(shape, pass);
  if (const auto category = category_of(shape)) note(*category, time);
  KernelWork work{time.seconds};
  if (!lists_kernels_) return work;
  request(requests_, shape, pass);
  if (time.seconds > 0) work.kernels = {{.shape = shape, .pass = pass, .seconds = time.seconds, .basis = time.basis}};
  return work;
}

KernelWork KernelTimer::packed_attention(std::span<const AttentionShape> shapes, Pass pass) {
  const KernelTime time = costs_->packed_attention(shapes, pass);
  note(KernelCategory::attention, time);
  if (!lists_kernels_) return {time.seconds};
  KernelWork by_flops;
  for (const AttentionShape& shape : shapes) {
    request(requests_, shape, pass);
    const double flops = executed_flops(shape, pass);
    if (flops > 0) by_flops += {flops, {{.shape = shape, .pass = pass, .seconds = flops, .basis = time.basis}}};
  }
  return lasting(time.seconds, std::move(by_flops));
}

KernelWork KernelTimer::merge(const MergeShape& shape, bool fused) {
  if (lists_kernels_) requests_.merges.insert(shape);
  // Fused: read the 16-bit partial output, and read and write the fp32 sum. Unfused: widen the partial output (6
  // bytes), subtract (12), scale (8) and subtract again (12).
  const double bytes_per_element = fused ? 10 : 38;
  return time(MemoryShape{bytes_per_element * shape.batch * shape.tokens * shape.heads * shape.dim});
}

std::optional<Basis> KernelTimer::basis(KernelCategory category) const {
  const auto& seconds = seconds_by_basis_[static_cast<int>(category)];
  const auto* most = std::ranges::max_element(seconds);
  return *most > 0 ? std::optional(enum_values<Basis>[most - seconds.begin()]) : std::nullopt;
}

void KernelTimer::note(KernelCategory category, KernelTime time) {
  seconds_by_basis_[static_cast<int>(category)][static_cast<int>(time.basis)] += time.seconds;
}

}  // namespace ringsim
