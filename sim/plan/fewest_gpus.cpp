#include "sim/plan/fewest_gpus.hpp"

#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "sim/core/arithmetic.hpp"
#include "sim/plan/gpu_counts.hpp"
#include "sim/plan/search/search.hpp"
#include "sim/workload/layout/batch_rounding.hpp"

namespace ringsim {
namespace {

enum class Sufficiency { illegal, too_few, enough };

Sufficiency sufficiency_of(const Job& job, const Pinned& pinned, double max_step_s, const Runtime& runtime) {
  try {
    if (pinned.layout) check_batch_rounding(job, job.workload.context);
    Search search(job, pinned, max_step_s, runtime);
    const std::int64_t context = job.workload.context;
    const bool is_enough =
        std::isfinite(max_step_s) ? search.anything_is_quick_enough(context) : search.anything_fits(context);
    return is_enough ? Sufficiency::enough : Sufficiency::too_few;
  } catch (const KeyError&) {
    return Sufficiency::illegal;
  }
}

/// Fewer are too slow even if the work splits at no cost. The job's own count must be legal.
double least_gpus(const Job& job, const Pinned& pinned, double max_step_s) {
  if (!std::isfinite(max_step_s)) return 0;
  Machine machine(job);
  const double sequence_s = LayerTimes(job, pinned, machine).unsplit_floor_seconds({}, job.workload.context);
  return job.gpus * sequence_s * job.workload.batch.value_or(1) / max_step_s;
}

/// Every count is a multiple of this.
int gpu_stride(const Job& job) {
  const Layout& layout = job.layout;
  const double replica = 1.0 * layout.tensor * layout.ulysses * layout.ring * layout.pipeline;
  return std::lcm(job.cluster.fabric.gpus_per_node, static_cast<int>(std::min<double>(replica, max_gpus)));
}

}  // namespace

std::vector<int> counts_around_fewest(Job job, const Pinned& pinned, const PlanRequest& request,
                                      const Runtime& runtime) {
  job.workload.context = *request.context;
  job.layout.data.reset();
  std::map<int, Sufficiency> tried;
  const auto share_done = [&] { return tried.size() / (tried.size() + 16.0); };  // their number shows only at the end
  const auto try_count = [&](int gpus) {
    job.gpus = gpus;
    const double first = share_done();
    const auto [outcome, is_new] = tried.try_emplace(gpus);
    if (!is_new) return outcome->second;
    runtime.for_span(0, first).report(1, 1);
    return outcome->second = sufficiency_of(job, pinned, request.max_step_s, runtime.for_span(first, share_done()));
  };
  const int stride = gpu_stride(job);
  const int most = std::max(most_searched_gpus, stride);

  // A latency may be met on part of a node and on nothing larger.
  for (int gpus = 1; gpus < stride && std::isfinite(request.max_step_s); gpus *= 2) {
    if (try_count(gpus) == Sufficiency::enough) return {stride};
  }

  int too_few = 0;
  int enough = 0;
  for (int limit = stride; limit <= most && enough == 0; limit *= 2) {
    const Sufficiency outcome = try_count(limit);
    if (outcome == Sufficiency::enough) enough = limit;
    if (outcome == Sufficiency::too_few) too_few = limit;
  }
  // A count with awkward factors can fail where a smaller one passes, so bisection would miss the fewest. If no
  // doubling passes, only a small count is likely to, such as one NVLink domain, or one where the cluster ends.
  constexpr int small_count = 256;
  const int last = enough > 0 ? enough - stride : std::min(most, too_few > 0 ? 2 * too_few : most);
  int fewest = enough;
  job.gpus = std::max(enough, too_few);
  const double least = job.gpus > 0 ? least_gpus(job, pinned, request.max_step_s) : 0;
  const auto is_enough = [&](int gpus) { return gpus >= least && try_count(gpus) == Sufficiency::enough; };
  // A large count is slow to try, so those are taken about a tenth apart, and then about 1% apart below the first to
  // pass.
  const auto scan = [&](int first, int end, int bits) {
    for (int gpus = first; gpus <= end; gpus += stride) {
      const unsigned strides = gpus / stride;
      const bool is_round =
          gpus <= 2 * small_count || std::cmp_less_equal(std::bit_width(strides >> std::countr_zero(strides)), bits);
      const bool is_worth_trying = enough > 0 || gpus <= small_count || gpus > too_few;
      if (!is_round || !is_worth_trying || !is_enough(gpus)) continue;
      fewest = gpus;
      return;
    }
  };
  scan(stride, last, 4);
  if (fewest > 2 * small_count) scan(fewest / stride * 7 / 8 * stride + stride, fewest - stride, 7);
  // The last node may be partly idle.
  for (const int gpus : round_counts_below(job, fewest > 0 ? fewest - stride : small_count)) {
    if (gpus % stride == 0 || !is_enough(gpus)) continue;
    fewest = round_up(gpus, stride);
    break;
  }
  if (fewest == 0) return {std::max(too_few, stride)};
  std::vector<int> counts;
  if (too_few > 0 && too_few < fewest) counts.push_back(too_few);
  counts.push_back(fewest);
  if (enough > fewest) counts.push_back(enough);
  return counts;
}

}  // namespace ringsim
