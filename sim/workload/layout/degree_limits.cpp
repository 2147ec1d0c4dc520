#include "sim/workload/layout/degree_limits.hpp"

#include <algorithm>
#include <numeric>

#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {

DegreeLimits degree_limits(const LayerContext& context, const std::vector<const Layer*>& kinds) {
  DegreeLimits limits;
  const auto narrow = [&](const auto& kind, const auto& part) {
    const DegreeLimits own = kind.limits(part, context);
    if (!is_run(part, context.workload.kind)) return;
    if (own.refuses_stripes != nullptr) limits.refuses_stripes = own.refuses_stripes;
    if (own.refuses_ulysses != nullptr) limits.refuses_ulysses = own.refuses_ulysses;
    limits.gathers_keys |= own.gathers_keys;
    limits.uses_exchange |= own.uses_exchange;
    limits.slice_multiple = std::lcm(limits.slice_multiple, own.slice_multiple);
    if (own.sequence_text != nullptr) limits.sequence_text = own.sequence_text;
    for (const auto limit :
         {&DegreeLimits::tensor, &DegreeLimits::tensor_ulysses, &DegreeLimits::kv_heads, &DegreeLimits::sequence_ranks,
          &DegreeLimits::cache_shards, &DegreeLimits::expert, &DegreeLimits::expert_tensor}) {
      limits.layers_differ |= limits.*limit != 0 && own.*limit != 0 && limits.*limit != own.*limit;
      limits.*limit = std::gcd(limits.*limit, own.*limit);
    }
  };
  for (const Layer* layer : kinds) for_each_part(*layer, narrow);
  limits.expert = std::max(limits.expert, 1);
  limits.expert_tensor = std::max(limits.expert_tensor, 1);
  return limits;
}

}  // namespace ringsim
