#include "sim/workload/memory/fit_checker.hpp"

#include <tuple>

#include "sim/workload/layers/module_facts.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

bool FitChecker::fits(const Job& job, const Partition& partition) {
  constexpr std::size_t most_kept = 512;  // of about 20 kB
  // A layer's tensors follow the documents that are drawn, and those the replicas and micro-batches.
  if (!job.workload.document_samples.empty() || job.software.context_by_sample)
    return fits_with_headroom(job, partition);
  if (units_.size() > most_kept) units_.clear();
  return fits_with_headroom(job, partition, units_[key_of(job, partition)]);
}

FitChecker::Key FitChecker::key_of(const Job& job, const Partition& partition) {
  const Layout& layout = job.layout;
  const Software& software = job.software;
  const ModuleFacts facts(job, partition);
  const int masks = facts.uses_flex_attention ? partition.micro_batches : 1;
  int modules = 0;
  for (const RecomputedModule module : software.recompute_modules) modules |= 1 << static_cast<int>(module);
  return std::apply(
      [](auto... values) { return Key{static_cast<std::int64_t>(values)...}; },
      std::tuple(partition.tokens, layout.expert, software.recompute, layout.ring, layout.tensor, layout.ulysses,
                 layout.expert_tensor, layout.inner_ring, layout.tokens, partition.exchange,
                 layout.pipeline > 1 ? masks : 0, partition.micro_batch, partition.queries, job.workload.context,
                 job.workload.chunk, facts.autocasts, software.fuses_accumulation(), modules, software.blockwise_ffn,
                 software.chunked_loss, software.overlap_tensor, software.dispatcher, software.overlap_dispatch,
                 software.cuda_graphs));
}

}  // namespace ringsim
