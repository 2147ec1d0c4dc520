#pragma once

#include <optional>

#include "sim/engine/folded_job.hpp"

namespace ringsim {

/// The fewest tokens on each GPU at which a forward ring step's kernel lasts as long as the ring's slowest hop, in
/// every layer with the widest view.
std::optional<std::int64_t> ring_hidden_from_tokens(const Job& job, const Step& step, const FoldedJob& folded,
                                                    const Machine& machine);

}  // namespace ringsim
