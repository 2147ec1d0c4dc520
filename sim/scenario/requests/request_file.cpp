#include "sim/scenario/requests/request_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"
#include "sim/records/delimited_text.hpp"
#include "sim/scenario/lengths/length_columns.hpp"
#include "sim/scenario/requests/request_json.hpp"

namespace ringsim {
namespace {

constexpr int max_lines_above_requests = 100;

/// The prompts' column, from the first line that names the outputs' too.
std::string prompt_column_in(std::string_view text) {
  constexpr std::size_t longest_header = 65536;
  for (int number = 0; number < max_lines_above_requests && !text.empty(); ++number) {
    std::string_view line = text.substr(0, std::min(longest_header, text.find_first_of("\r\n")));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::string prompt;
    bool has_output = false;
    for (const bool is_comment = line.starts_with('#'); !is_comment && !line.empty();) {
      const std::string_view cell = line.substr(0, line.find_first_of(",;\t"));
      line.remove_prefix(std::min(cell.size() + 1, line.size()));
      const RequestPart part = request_part_named(cell);
      if (part == RequestPart::prompt) prompt = delimited_column_name(cell);
      has_output |= part == RequestPart::output;
    }
    if (has_output && !prompt.empty()) return prompt;
  }
  return "";
}

RequestTable delimited_requests(std::string_view text, const std::string& file) {
  const std::string key_column = prompt_column_in(text);
  if (key_column.empty()) {
    throw InputError(file +
                     ": no header that names the prompts' and the outputs' tokens; start with a line such as "
                     "arrival_s,prompt_tokens,output_tokens. JSON must have nothing above it");
  }
  RequestTable table;
  std::map<std::string, std::size_t, std::less<>> header;
  for_each_delimited_row(text, file, key_column, [&](const DelimitedRow& row) {
    if (*row.columns != header) {
      header = *row.columns;
      std::vector<std::string> names;
      names.reserve(header.size());
      for (const auto& [name, position] : header) names.push_back(name);
      table.name_columns(names);
    }
    if (std::ranges::any_of(row.cells, is_summary_label)) throw InputError("this row sums up the others; remove it");
    const RequestColumns& columns = table.columns();
    std::string arrival(row.cell(columns.arrival));
    if (row.separator == ';') std::ranges::replace(arrival, ',', '.');
    table.add(row.cell(columns.prompt), row.cell(columns.output), row.cell(columns.cached), arrival);
  });
  return table;
}

}  // namespace

RequestList read_requests(std::string_view text, const std::string& file) {
  if (std::ranges::count(text, '\n') > max_requests + max_lines_above_requests)
    throw InputError(fmt::format("{}: over the limit of {} requests", file, format_count(max_requests)));
  RequestTable table = is_request_json(text) ? json_requests(text, file) : delimited_requests(text, file);
  try {
    return table.finish();
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", file, problem.what()));
  }
}

}  // namespace ringsim
