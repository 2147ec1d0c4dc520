#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

inline constexpr int max_packed_documents = 65'536;

/// The lengths packed into one sequence: the workload's own, its whole context, or number `sample` of a step's
/// `samples` draws. Those are typical: each has the mean attention work of one equal band of a larger pool. At a longer
/// context a draw keeps all of its documents, in their order, and none of them gets shorter.
std::vector<std::int64_t> packed_documents(const Workload& workload, int sample, int samples);

/// Of the documents that a workload's sequences are drawn from.
struct SampleSummary {
  std::int64_t count = 0;
  double mean_tokens = 0;
};

SampleSummary sample_summary(const Workload& workload);

}  // namespace ringsim
