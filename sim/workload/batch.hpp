// A batch is given in sequences, or in tokens. Tokens come to another count of sequences at each context.
#pragma once

#include "sim/workload/job.hpp"

namespace ringsim {

/// To the nearest whole sequence, and at least one. Nothing where the batch is left open.
std::optional<std::int64_t> asked_batch(const Workload& workload);

/// The batch of a layout that takes its sequences `multiple` at a time. Tokens go to the nearest such count, unless
/// they come to less than the first. So a layout that takes them at one context takes them at every shorter one.
std::optional<std::int64_t> batch_for(const Workload& workload, std::int64_t multiple);

/// Whether that is neither the nearest whole sequence to a batch in tokens, nor within 5% of it.
bool strays_from_batch_tokens(const Workload& workload, std::int64_t batch);

/// Whether a search may choose such a layout. It keeps to tokens that are whole sequences, and within 5% of others.
/// One that `starts_short` goes on to longer contexts, so this context says nothing of the rounding.
bool suits_batch(const Workload& workload, std::int64_t multiple, bool starts_short);

/// Says what the batch in tokens was rounded to, or asks whether a huge one in sequences was meant in tokens.
std::optional<std::string> batch_note(const Workload& workload, std::int64_t batch);

}  // namespace ringsim
