#include "sim/serving/costs/request_cache.hpp"

#include <set>

#include "sim/serving/costs/pass_timer.hpp"
#include "sim/workload/memory/step_tensors.hpp"

namespace ringsim {

RequestCache request_cache_of(Job job, int stage) {
  const auto bytes_at = [&](std::int64_t tokens) {
    set_pass(job, {.cached = tokens - 1});
    const Partition partition = partition_of(job);
    return StepTensors(job, partition).sequence_bytes(stage);
  };
  std::set<std::int64_t> windows;
  for (const Layer& layer : job.model.layers) {
    const auto* attention = find_part<Attention>(layer);
    if (attention != nullptr && attention->window > 1) windows.insert(attention->window);
  }
  // The bytes are linear between the windows' ends. So much longer a span hides the rounding of shards.
  constexpr std::int64_t long_span = std::int64_t{1} << 24;
  std::vector<std::int64_t> ends{1};
  ends.insert(ends.end(), windows.begin(), windows.end());
  RequestCache cache;
  double end_bytes = bytes_at(ends.back());
  cache.token_bytes = (bytes_at(ends.back() + long_span) - end_bytes) / long_span;
  double slope = cache.token_bytes;
  for (std::size_t index = ends.size() - 1; index > 0; --index) {
    const double start_bytes = bytes_at(ends[index - 1]);
    const double window_bytes = std::max(0.0, (end_bytes - start_bytes) / (ends[index] - ends[index - 1]) - slope);
    cache.windows.push_back({ends[index], window_bytes});
    slope += window_bytes;
    end_bytes = start_bytes;
  }
  cache.state_bytes = std::max(0.0, end_bytes - slope);
  return cache;
}

}  // namespace ringsim
