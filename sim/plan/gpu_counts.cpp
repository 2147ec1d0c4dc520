#include "sim/plan/gpu_counts.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "sim/workload/batch.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

std::int64_t odd_part(std::int64_t number) { return number >> std::countr_zero<std::uint64_t>(number); }

/// A latency can be least on any count, and its searches are quick. Training mostly gains from each further GPU.
int largest_odd_part(WorkloadKind kind, int gpus) {
  if (!is_inference(kind) || gpus > 512) return 3;
  return gpus > 128 ? 7 : 15;
}

}  // namespace

Job on_gpus(Job job, int gpus) {
  if (gpus != job.gpus) job.layout.data.reset();
  job.gpus = gpus;
  return job;
}

std::vector<int> round_counts_below(const Job& job, int gpus) {
  const std::int64_t of_batch = odd_part(asked_batch(job.workload).value_or(1));
  std::vector<int> counts;
  for (int count = 1; count < gpus; ++count) {
    if (odd_part(count) <= largest_odd_part(job.workload.kind, count) || odd_part(count) == of_batch)
      counts.push_back(count);
  }
  return counts;
}

std::vector<int> smaller_counts(const Job& job) {
  const std::vector<int> round = round_counts_below(job, job.gpus);
  std::set<int, std::greater<>> counts(round.begin(), round.end());
  counts.insert(job.gpus - job.gpus % job.cluster.fabric.gpus_per_node);
  for (int count = job.gpus; count % 2 == 0; count /= 2) counts.insert(count / 2);
  counts.erase(0);
  counts.erase(job.gpus);
  std::vector<int> ordered(counts.begin(), counts.end());
  std::ranges::stable_sort(ordered, {}, odd_part);
  return ordered;
}

}  // namespace ringsim
