#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ringsim {

/// The value of + - * / % and brackets on whole numbers below 2^31, as a shell works it out; nothing for other text.
std::optional<std::int64_t> whole_arithmetic(std::string_view text);

}  // namespace ringsim
