#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/workload/job.hpp"
#include "sim/workload/memory/memory.hpp"

namespace ringsim {

// "Fits" here means with the software's headroom, as in a search.

/// The longest context that fits under the job's own layout and software: 0 if none does, and nothing where a list
/// of documents fixes the length.
std::optional<std::int64_t> longest_context_in_layout(Job job);

struct Saving {
  std::string setting;
  std::function<void(Job&)> apply;
};

/// More offloading than the job has, the least first; none where the software or the cluster cannot.
std::vector<Saving> offloadings_for(const Job& job);

/// Changes that make the job fit under its own layout, each one checked, and last the advice to try another. None
/// adds to what the framework refuses. It turns to `offloadings` only where nothing else suffices.
std::vector<std::string> memory_remedies(const Job& job, const Memory& memory, const std::vector<Saving>& offloadings);

}  // namespace ringsim
