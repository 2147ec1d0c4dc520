#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/documents/length_distribution.hpp"

namespace ringsim {

inline constexpr int max_packed_documents = 65'536;

/// The lengths packed into one sequence: the workload's own, its whole context, or number `sample` of a step's
/// `samples` draws. Those are typical: each has the mean attention work of one equal band of a larger pool. At a longer
/// context a draw keeps all of its documents, in their order, and none of them gets shorter.
std::vector<std::int64_t> packed_documents(const Workload& workload, int sample, int samples);

/// Which of the `samples` bands of work a step's sample is of.
int band_of(const Workload& workload, int sample, int samples);

/// Whether a sequence may hold several documents.
inline bool packs_documents(const Workload& workload) {
  return !is_padded(workload) && (workload.documents.size() > 1 || !workload.document_samples.empty());
}

}  // namespace ringsim
