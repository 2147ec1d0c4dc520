#include "sim/workload/step/half_batches.hpp"

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// Both halves are timed as the larger.
Partition half_of(Partition partition) {
  if (partition.micro_batch == 1) {
    partition.queries = ceil_div(partition.queries, 2);
    partition.tokens = ceil_div(partition.tokens, 2);
    return partition;
  }
  const std::int64_t sequences = ceil_div(partition.micro_batch, 2);
  partition.tokens = ceil_div(partition.tokens * sequences, partition.micro_batch);
  partition.micro_batch = sequences;
  return partition;
}

}  // namespace

bool overlaps_half_batches(const Job& job, const Partition& partition) {
  return job.software.overlap_dispatch && is_inference(job.workload.kind) && job.layout.expert > 1 &&
         partition.micro_batch * partition.queries > 1;
}

HalfBatches::HalfBatches(const Job& job, const Partition& partition, Step& step)
    : job_(job), whole_(partition), half_(half_of(partition)), layers_(job, half_, step), paired_(layers_, false) {}

bool HalfBatches::lower(BlockBuilder& builder, int unit, int variant, bool has_own_length) {
  const auto [entry, is_new] = programs_.try_emplace(has_own_length ? variant : -1);
  if (is_new)
    entry->second = layer_programs(job_, has_own_length ? half_of(variant_partition(job_, whole_, variant)) : half_);
  return paired_.lower_halves(builder, {&entry->second.units[unit], variant}, whole_.micro_batch == 1);
}

}  // namespace ringsim
