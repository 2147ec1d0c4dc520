#pragma once

#include "sim/workload/step/step.hpp"

namespace ringsim {

/// For StageWork::block_uses, once the step has all its work.
std::vector<std::pair<int, std::int64_t>> count_block_uses(const Step& step, int stage);

}  // namespace ringsim
