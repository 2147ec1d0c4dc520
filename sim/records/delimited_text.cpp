#include "sim/records/delimited_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/errors.hpp"
#include "sim/core/names.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_delimited_line_bytes = 65536;

std::string without_padding(std::string cell) {
  for (const std::string_view invisible : {"\xC2\xA0", "\xEF\xBB\xBF"}) {  // no-break space, byte-order mark
    for (auto at = cell.find(invisible); at != cell.npos; at = cell.find(invisible, at)) {
      cell.replace(at, invisible.size(), " ");
    }
  }
  cell.erase(cell.find_last_not_of(" \t") + 1);
  cell.erase(0, cell.find_first_not_of(" \t"));
  return cell;
}

std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      cells.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  for (std::string& cell : cells) cell = without_padding(std::move(cell));
  return cells;
}

std::string column_name(std::string_view cell) {
  std::string name = lower_case(cell);
  std::replace(name.begin(), name.end(), ' ', '_');
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

struct DelimitedHeader {
  std::map<std::string, std::size_t, std::less<>> columns;
  std::size_t width = 0;  // up to the last named column
  char separator = ',';

  /// Takes `line` as the header if it names `key_column`.
  bool read(std::string_view line, std::string_view key_column) {
    if (column_name(line).find(key_column) == std::string::npos) return false;
    for (const char candidate : {',', ';', '\t'}) {
      std::vector<std::string> names = split_cells(line, candidate);
      for (std::string& name : names) name = column_name(name);
      if (std::find(names.begin(), names.end(), key_column) == names.end()) continue;
      columns.clear();
      separator = candidate;
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (names[i].empty()) continue;
        if (!columns.emplace(names[i], i).second) throw InputError(fmt::format("two columns are named {}", names[i]));
        width = i + 1;
      }
      return true;
    }
    return false;
  }
};

}  // namespace

std::string_view DelimitedRow::cell(std::string_view column) const {
  const auto found = columns->find(column);
  return found == columns->end() || found->second >= cells.size() ? std::string_view() : cells[found->second];
}

void for_each_delimited_row(std::string_view text, const std::string& file, std::string_view key_column,
                            const std::function<void(const DelimitedRow&)>& visit) {
  DelimitedHeader header;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    try {
      if (line.size() > max_delimited_line_bytes) {
        throw InputError(fmt::format("the line is longer than {} bytes", max_delimited_line_bytes));
      }
      if (is_table_comment(line) || header.read(line, key_column) || header.columns.empty()) continue;
      DelimitedRow row{&header.columns, split_cells(line, header.separator), header.separator, number};
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (row.cells.size() > header.width) {
        throw InputError(fmt::format("{} cells under a header of {}; a value that holds a '{}' needs quotes",
                                     row.cells.size(), header.width, header.separator));
      }
      if (!row.cells.empty()) visit(row);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", file, number, error.what()));
    }
  }
  if (header.columns.empty()) {
    throw InputError(
        fmt::format("{}: no header line with a {} column (columns may be separated by commas, "
                    "semicolons or tabs)",
                    file, key_column));
  }
}

bool is_table_comment(std::string_view line) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return line.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* text) { return line.starts_with(text); });
}

std::string delimited_column_name(std::string_view cell) { return column_name(split_cells(cell, '\n').front()); }

std::string delimited_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@#") == 0 ? "'" : "";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c == '\n' || c == '\r' ? ' ' : c);
  }
  return cell.find_first_of(",;\t\"") == cell.npos ? cell : '"' + cell + '"';
}

}  // namespace ringsim
