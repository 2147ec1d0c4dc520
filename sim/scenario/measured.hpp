#pragma once

#include <optional>

namespace ringsim {

/// What a user measured of their own job.
struct Measured {
  std::optional<double> step_s;
  std::optional<double> peak_bytes;      // torch.cuda.max_memory_allocated
  std::optional<double> reserved_bytes;  // torch.cuda.max_memory_reserved
};

}  // namespace ringsim
