#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/errors.hpp"

namespace ringsim {

/// Visits each line with its number from 1. Lines end in LF, CRLF or CR, and no-break spaces become plain ones.
/// Throws InputError at a line of over a million characters.
void for_each_dump_line(std::string_view text, const std::string& file,
                        const std::function<void(const std::string&, int)>& visit);

/// In lower case and without terminal codes such as ESC[4m, whose ESC a paste may have lost or spelt "^[".
std::vector<std::string> dump_words(const std::string& line);

/// "FILE:LINE: PROBLEM", or "FILE: PROBLEM" where `line` is 0.
InputError dump_error(const std::string& file, int line, std::string_view problem);

/// A piece of a dump that is fit for a message: short, and with '?' for all but printable ASCII.
std::string excerpt_of(std::string_view text);

/// Empty unless all of `digits` is a number from 0 to 2^31 - 1.
std::optional<int> whole_number(std::string_view digits, int base = 10);

}  // namespace ringsim
