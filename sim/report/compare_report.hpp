#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "sim/plan/compare/comparison.hpp"

namespace ringsim {

bool batches_differ(const Comparison& comparison);

/// A sentence for each case after the baseline.
std::string compare_answer(const Comparison& comparison);

std::string compare_text(const Comparison& comparison);
nlohmann::ordered_json compare_json(const Presets& presets, const Comparison& comparison);

}  // namespace ringsim
