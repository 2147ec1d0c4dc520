#pragma once

#include <string>
#include <vector>

#include "sim/plan/compare/comparison.hpp"
#include "sim/plan/sweep/sweep.hpp"
#include "sim/plan/trade_offs.hpp"

namespace ringsim {

// The HTML of each command. `command` is the line that reproduces it. The prediction and each case
// must have had add_page_timeline.

std::string run_page(const Presets& presets, const Prediction& prediction, const std::string& command);
std::string plan_page(const Presets& presets, const Study& study, const TradeOffs& trade_offs,
                      const std::string& command);
std::string compare_page(const Presets& presets, const Comparison& comparison, const std::string& command);
std::string sweep_page(const Sweep& sweep, const std::string& command);

}  // namespace ringsim
