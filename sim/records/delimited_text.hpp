#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ringsim {

/// One row of a table, with its cells found by the header's names in lower case.
struct DelimitedRow {
  const std::map<std::string, std::size_t, std::less<>>* columns = nullptr;
  std::vector<std::string> cells;
  char separator = ',';
  int line = 0;

  /// Without the spaces around it; empty where the table has no such column.
  std::string_view cell(std::string_view column) const;
};

/// Visits the rows of comma-, semicolon- or tab-separated text. The header is the first line that names `key_column`,
/// and a later such line starts a new table. Titles above it, empty rows and # comments are passed over. An InputError,
/// the visitor's too, leaves with `file` and the line in front.
void for_each_delimited_row(std::string_view text, const std::string& file, std::string_view key_column,
                            const std::function<void(const DelimitedRow&)>& visit);

/// A spreadsheet's error value starts with # too, and stands for a row that is lost.
bool is_table_comment(std::string_view line);

/// The name under which a row has the column of this header cell.
std::string delimited_column_name(std::string_view cell);

/// `text` as one cell of a comma-separated line, which a spreadsheet will not run as a formula.
std::string delimited_cell(std::string_view text);

}  // namespace ringsim
