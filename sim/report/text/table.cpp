#include "sim/report/text/table.hpp"

#include <algorithm>

#include "sim/core/printable.hpp"

namespace ringsim {

std::string format_table(const std::vector<TableRow>& rows, const std::string& alignment, int indent) {
  std::vector<std::size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printable(row[column]).size());
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - cell.size(), ' ');
      const bool right = column < alignment.size() && alignment[column] == 'r';
      line.append(right ? padding : "").append(cell).append(right ? "" : padding).append("  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(line).append("\n");
  }
  return text;
}

}  // namespace ringsim
