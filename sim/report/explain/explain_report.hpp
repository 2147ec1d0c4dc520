#pragma once

#include <string>

#include "sim/explain/explanation.hpp"

namespace ringsim {

/// In a few sentences.
std::string explain_answer(const Explanation& explanation);

std::string explain_text(const Explanation& explanation);
std::string explain_json(const Presets& presets, const Explanation& explanation);
std::string explain_page(const Presets& presets, const Explanation& explanation, const std::string& command);

}  // namespace ringsim
