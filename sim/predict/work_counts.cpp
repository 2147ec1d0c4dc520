#include "sim/predict/work_counts.hpp"

#include "sim/workload/documents/documents.hpp"
#include "sim/workload/documents/padded_batches.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {
namespace {

/// Of the slots for which experts of less than the mean capacity have no room.
double dropped_flops_per_token(const Model& model, double capacity) {
  return capacity == 0 || capacity >= 1 ? 0 : (1 - capacity) * 2 * active_routed_parameters(model);
}

double flops_of(const Job& job, const Sequence& sequence) {
  if (job.workload.kind == WorkloadKind::attention) {
    const Layer layer{.mixer = widest_attention(job.model)};
    const ModelFlops flops = pair_flops({&layer, 1}, sequence);
    return job.workload.backward ? flops.with_backward() : flops.total();
  }
  ModelFlops flops = model_flops(job.model, sequence);
  flops.linear -=
      (sequence.tokens - sequence.cached) * dropped_flops_per_token(job.model, job.workload.capacity_factor);
  const double tower = (trains_vision_tower(job) ? 3 : 1) * vision_flops(job, sequence.tokens - sequence.cached);
  if (is_inference(job.workload.kind))
    return tower + flops.linear + flops.attention + flops.indexer + head_flops_per_token(job.model);
  // Frozen weights need no gradient.
  return tower + flops.with_backward() - (job.software.lora_rank > 0 ? flops.linear + flops.head : 0);
}

double mean_sample_flops(const Job& job, Mask mask) {
  constexpr int bands = 16;  // one would do, but for windows
  double flops = 0;
  for (const std::int64_t tokens : typical_sample_tokens(job, bands)) flops += flops_of(job, {tokens, mask});
  return flops / bands;
}

}  // namespace

double useful_flops_per_sequence(const Job& job, const Partition& partition) {
  const Workload& workload = job.workload;
  if (is_padded(workload)) return mean_sample_flops(job, partition.mask);
  const std::int64_t cached = workload.kind == WorkloadKind::decode ? workload.context - 1 : workload.cached;
  const int samples = workload.document_samples.empty() ? 1 : partition.variants * partition.draws;
  double flops = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const std::vector<std::int64_t> documents = packed_documents(workload, sample, samples);
    flops += flops_of(job, {workload.context, partition.mask, documents, cached});
  }
  return flops / samples;
}

double step_tokens(const Workload& workload, const Partition& partition) {
  if (is_padded(workload)) return partition.batch * mean_sample_tokens(workload);
  return 1.0 * partition.batch * (workload.kind == WorkloadKind::decode ? 1 : workload.context - workload.cached);
}

}  // namespace ringsim
