#include "sim/predict/advice/remedies.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <functional>

#include "sim/core/units.hpp"
#include "sim/predict/context_grid.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

/// A context can break a limit on documents or on chunks.
bool is_legal_and_fits(const Job& job) {
  try {
    return fits_with_headroom(job, partition_of(job));
  } catch (const KeyError&) {
    return false;
  }
}

/// In rising order of what they cost in time or in quality.
std::vector<Saving> savings_for(const Job& given) {
  const WorkloadKind kind = given.workload.kind;
  const auto narrowed = [](int bits) {
    return Saving{fmt::format("software.weight_bits={}", bits), [bits](Job& job) { job.software.weight_bits = bits; }};
  };
  const Saving one_by_one{"workload.micro_batch=1", [](Job& job) { job.workload.micro_batch = 1; }};
  if (is_inference(kind)) {
    return {one_by_one,
            {"workload.chunk=32K", [](Job& job) { job.workload.chunk = 32768; }},
            {"software.max_sequences=256", [](Job& job) { job.software.max_sequences = 256; }},
            {"software.shard_kv_cache=true",
             [](Job& job) {
               job.software.shard_kv_cache = true;
               job.software.kv_cache_shards = 0;
             }},
            {"software.kv_cache=fp8", [](Job& job) { job.software.kv_cache_type = DataType::fp8; }},
            narrowed(8),
            narrowed(4)};
  }
  if (kind == WorkloadKind::attention) return {};
  std::vector<Saving> savings{one_by_one};
  // Every combination is tried, so those that change nothing are left out.
  const auto add = [&]<typename Value>(const char* setting, Value Software::* key, Value value) {
    if (given.software.*key != value) savings.push_back({setting, [=](Job& job) { job.software.*key = value; }});
  };
  add("software.overlap_tensor=false", &Software::overlap_tensor, false);
  add("software.chunked_loss=true", &Software::chunked_loss, true);
  add("software.cuda_graphs=false", &Software::cuda_graphs, false);
  add("software.overlap_dispatch=false", &Software::overlap_dispatch, false);
  add("software.zero=3", &Software::zero, 3);
  add("software.recompute=full", &Software::recompute, Recompute::full);
  add("software.recompute_layers=0", &Software::recompute_layers, 0);
  add("software.blockwise_ffn=true", &Software::blockwise_ffn, true);
  return savings;
}

/// Where the job's settings make room by recomputing every layer: the fewest of each chunk that do.
std::string fewest_recomputed_layers(Job job, const Refusals& refusals) {
  const int layers = std::ranges::max(stage_layers_of(job));
  const int fewest = 1 + last_passing(1, layers - 1, [&](int count) {
                       job.software.recompute_layers = count;
                       return !refusals.allows(job) || !is_legal_and_fits(job);
                     });
  return fewest < layers ? fmt::format(" --set software.recompute_layers={}", fewest) : "";
}

/// The fewest and cheapest savings that suffice, after `first`, and that the framework runs.
std::optional<std::string> sufficient_savings(Job job, const std::optional<Saving>& first = std::nullopt) {
  const std::vector<Saving> savings = savings_for(job);
  const Refusals refusals = refusals_beyond(job);
  if (first) first->apply(job);
  for (unsigned chosen = first ? 0 : 1; chosen < 1U << savings.size(); ++chosen) {
    Job changed = job;
    std::string settings = first ? "--set " + first->setting : "";
    for (std::size_t index = 0; index < savings.size(); ++index) {
      if ((chosen >> index & 1) == 0) continue;
      savings[index].apply(changed);
      settings += fmt::format("{}--set {}", settings.empty() ? "" : " ", savings[index].setting);
    }
    if (!refusals.allows(changed) || !is_legal_and_fits(changed)) continue;
    const bool starts_recomputing =
        changed.software.recompute != job.software.recompute && job.software.recompute_layers == 0;
    return starts_recomputing ? settings + fewest_recomputed_layers(changed, refusals) : settings;
  }
  return std::nullopt;
}

/// 0 if none does. A prefill's batch is a whole number of micro-batches on each replica.
std::int64_t largest_fitting_batch(Job job, const Memory& memory) {
  const std::int64_t round =
      job.workload.kind == WorkloadKind::decode ? 1 : std::int64_t{partition_of(job).data} * job.workload.micro_batch;
  const int most = std::min<std::int64_t>(memory.most_sequences / round, INT_MAX - 1);
  return round * last_passing(1, most, [&](int rounds) {
           job.workload.batch = rounds * round;
           return is_legal_and_fits(job);
         });
}

}  // namespace

std::optional<std::int64_t> longest_context_in_layout(Job job) {
  if (has_fixed_length(job.workload)) return std::nullopt;
  const int index = last_passing(0, last_grid_index, [&](int tried) {
    job.workload.context = grid_context(tried);
    return job.workload.context < shortest_context(job) || is_legal_and_fits(job);
  });
  return index < 0 || grid_context(index) < shortest_context(job) ? 0 : grid_context(index);
}

std::vector<std::string> memory_remedies(const Job& job, const Memory& memory, const std::vector<Saving>& offloadings) {
  std::vector<std::string> remedies;
  if (!memory.fits_host()) remedies.emplace_back("offloading less, or more host memory (cluster.host_memory)");
  std::optional<std::string> settings = sufficient_savings(job);
  for (const Saving& offloading : offloadings) {
    if (!settings) settings = sufficient_savings(job, offloading);
  }
  if (settings) remedies.push_back(*settings);
  if (const auto context = longest_context_in_layout(job); context.value_or(0) > 0) {
    remedies.push_back(fmt::format("a context of at most {} tokens", format_count(*context)));
  }
  if (const std::int64_t batch = is_inference(job.workload.kind) ? largest_fitting_batch(job, memory) : 0; batch > 0) {
    remedies.push_back(fmt::format("a batch of at most {}", format_count(batch)));
  }
  remedies.emplace_back("more GPUs or another layout; `ringsim plan` with --context and --gpus compares them");
  return remedies;
}

std::vector<Saving> offloadings_for(const Job& job) {
  using enum Offload;
  std::vector<Saving> savings;
  if (job.workload.kind != WorkloadKind::train || !offers(job.software, Feature::offload) ||
      job.cluster.fabric.host_bytes_per_s <= 0) {
    return savings;
  }
  for (const std::vector<Offload>& offload : std::vector<std::vector<Offload>>{{optimizer},
                                                                               {checkpoints},
                                                                               {checkpoints, optimizer},
                                                                               {optimizer, parameters},
                                                                               {checkpoints, optimizer, parameters}}) {
    if (offload == job.software.offload || !std::ranges::includes(offload, job.software.offload)) continue;
    std::vector<std::string> names(offload.size());
    std::ranges::transform(offload, names.begin(), [](Offload what) { return name_of(what); });
    savings.push_back(
        {"software.offload=" + (names.size() == 1 ? names.front() : fmt::format("[{}]", fmt::join(names, ","))),
         [offload](Job& changed) { changed.software.offload = offload; }});
  }
  return savings;
}

}  // namespace ringsim
