#pragma once

#include <string>
#include <vector>

namespace ringsim {

using TableRow = std::vector<std::string>;

/// Rows as columns of text. `alignment` has an 'l' or an 'r' for each column; columns past its end are left-aligned.
std::string format_table(const std::vector<TableRow>& rows, const std::string& alignment = "", int indent = 0);

}  // namespace ringsim
