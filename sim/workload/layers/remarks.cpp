#include "sim/workload/layers/remarks.hpp"

#include <algorithm>
#include <ranges>

namespace ringsim {
namespace {

template <typename Remark>
void append_new(std::vector<Remark>& known, const std::vector<Remark>& more) {
  for (const Remark& remark : more) {
    if (std::ranges::count(known, remark) == 0) known.push_back(remark);
  }
}

}  // namespace

PartRemarks layer_remarks(const LayerContext& context, const std::vector<const Layer*>& kinds) {
  std::vector<PartRemarks> by_kind;
  for_each_kind([&]<typename Wanted>(const Wanted& /*kind*/) {
    for (const Layer* layer : kinds) {
      const auto* part = find_part<Wanted>(*layer);
      if (part != nullptr && is_run(*part, context.workload.kind))
        by_kind.push_back(kind_of(*part).remarks(*part, context));
    }
  });
  PartRemarks all;
  for (const PartRemarks& remarks : by_kind | std::views::reverse) {
    append_new(all.mechanisms, remarks.mechanisms);
    append_new(all.notes, remarks.notes);
  }
  return all;
}

}  // namespace ringsim
