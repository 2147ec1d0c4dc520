#pragma once

#include <optional>

#include "sim/schedule/tokens.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// Where a ring cuts a packed sequence as a whole, the time is that of the busiest rank, whose work depends on where
/// the documents fall. This is a draw that is typical of that work, for number `sample` of a step's `samples`. Nothing
/// where packed_documents() serves: the ring splits each document, or they are too many to draw often.
std::optional<std::vector<std::int64_t>> cut_documents(const Workload& workload, const RingSequence& ring, int sample,
                                                       int samples);

}  // namespace ringsim
