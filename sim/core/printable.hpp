#pragma once

#include <string>
#include <string_view>

namespace ringsim {

/// The text with each character that a terminal would obey, and each byte that is not UTF-8, written as "\u001b".
/// JSON reads that back as the same character. Those in `kept`, such as "\n", stay.
std::string printable(std::string_view text, std::string_view kept = "");

/// The text's lines and tabbed parts, joined by single spaces. A name may stand in any sentence once it is so.
std::string one_line(std::string_view text);

}  // namespace ringsim
