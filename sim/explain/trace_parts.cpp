#include "sim/explain/trace_parts.hpp"

#include <algorithm>
#include <cmath>

#include "sim/import/traces/trace_summary.hpp"

namespace ringsim {
namespace {

TracePart part_of(KernelClass kind) {
  if (is_communication(kind)) return TracePart::exposed_communication;
  if (kind == KernelClass::attention) return TracePart::attention;
  return kind == KernelClass::gemm ? TracePart::products : TracePart::other_kernels;
}

}  // namespace

std::string label_of(TracePart part) {
  std::string label = name_of(part);
  std::ranges::replace(label, '_', ' ');
  return label;
}

void PartSeconds::add(const PartSeconds& more, double times) {
  for (std::size_t part = 0; part < seconds.size(); ++part) seconds[part] += times * more.seconds[part];
}

PartSeconds PartSeconds::scaled(double factor) const {
  PartSeconds product;
  product.add(*this, factor);
  return product;
}

double PartSeconds::distance_s(const PartSeconds& other) const {
  double sum_s = 0;
  for (std::size_t part = 0; part < seconds.size(); ++part) sum_s += std::abs(seconds[part] - other.seconds[part]);
  return sum_s;
}

PartSeconds parts_of(const TimeSplit& split) {
  return {{split.attention_s, split.products_s, split.other_kernels_s, split.exposed_communication_s, split.idle_s}};
}

void Activity::add(const PartSeconds& work, double start_s, double end_s) {
  if (end_s <= start_s || span_s_ <= 0) return;
  const int first = std::clamp<double>(start_s / slice_s(), 0, slice_count);
  for (int slice = first; slice < slice_count && slice * slice_s() < end_s; ++slice) {
    const double within_s = std::min(end_s, (slice + 1) * slice_s()) - std::max(start_s, slice * slice_s());
    slices_[slice].add(work, std::max(within_s, 0.0) / (end_s - start_s));
  }
}

Activity activity_of(const TraceSummary& trace) {
  const TimeSplit& window = trace.typical();
  Activity activity(window.span_s);
  for (const TracedSpan& span : trace.timeline) {
    PartSeconds work;
    for (const KernelClass kind : enum_values<KernelClass>)
      work[part_of(kind)] += span.kernel_s[static_cast<int>(kind)];
    activity.add(work, span.start_s - window.start_s, span.end_s - window.start_s);
  }
  return activity;
}

}  // namespace ringsim
