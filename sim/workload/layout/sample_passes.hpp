#pragma once

// Under software.context_by_sample a step is made of passes, each of one document on a ring of its own size. Such a
// pass is that of a plain job.

#include <compare>
#include <memory>

#include "sim/workload/documents/documents.hpp"
#include "sim/workload/documents/sample_groups.hpp"
#include "sim/workload/layout/degree_limits.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// Without packed documents or context ranks, the switch does nothing.
inline bool splits_by_sample(const Job& job) {
  return job.software.context_by_sample && job.workload.kind == WorkloadKind::train && packs_documents(job.workload) &&
         job.layout.ring * job.layout.ulysses > 1;
}

/// Throws KeyError where ranks could not run different documents, or rings of every size.
void check_split_by_sample(const Job& job, const Partition& partition, const DegreeLimits& limits);

struct SamplePass {
  int ranks = 1;
  std::int64_t tokens = 0;

  auto operator<=>(const SamplePass&) const = default;
};

/// Turns a copy of such a job into the plain one whose every ring runs this pass, `repeats` times a step.
void set_sample_pass(Job& job, SamplePass pass, int repeats);

/// The plain jobs of the longest pass on each size of ring, in any step. One of them decides the memory.
std::vector<Job> longest_pass_jobs(const Job& job);

/// Of the job's typical step.
std::shared_ptr<const std::vector<SampleGroup>> step_sample_groups(const Job& job, const Partition& partition);

}  // namespace ringsim
