#pragma once

#include <cstdint>
#include <vector>

#include "sim/workload/job.hpp"

namespace ringsim {

/// A part of a request's cache that one GPU of a prefill worker sends to one of a decode worker.
struct CacheMove {
  int from = 0;  // GPUs of the workers' first schedulers, counted from each worker's first
  int to = 0;
  std::int64_t window = 0;  // the latest tokens that are sent; 0: all. A state is a window of one token
  double token_bytes = 0;
};

/// Every decode GPU fetches all that it will hold, its copies too. Of several prefill GPUs with the same part, the one
/// in its own place of the tensor group sends. Both jobs are those of one worker.
std::vector<CacheMove> cache_moves(const Job& prefill, const Job& decode);

/// How far a worker's GPUs of one scheduler are from those of the one before.
int scheduler_stride(const Layout& layout);

}  // namespace ringsim
