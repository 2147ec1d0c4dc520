#include "sim/scenario/lengths/lengths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "sim/core/files.hpp"
#include "sim/core/names.hpp"
#include "sim/core/units.hpp"
#include "sim/records/delimited_text.hpp"
#include "sim/scenario/lengths/length_columns.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t max_lengths_file_bytes = 64'000'000;
constexpr std::size_t max_title_rows = 20;
constexpr std::size_t max_columns = 1000;

using LengthCells = std::vector<std::string_view>;

struct LengthLine {
  int number = 0;
  std::string_view text;
};

std::string_view without_ends(std::string_view text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

/// The rule under a table's header, in Markdown or from a database's shell.
bool is_rule(std::string_view line) {
  return line.find("--") != std::string_view::npos && line.find_first_not_of("-:+| ") == std::string_view::npos;
}

/// Without comments, Markdown's fences and the rows that hold only separators. `opening` gets the last comment above
/// them all.
std::vector<LengthLine> filled_lines(std::string_view text, LengthLine& opening) {
  std::vector<LengthLine> lines;
  for (int number = 1; !text.empty(); ++number) {
    const auto end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
    const std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    const std::string_view content = without_ends(line, " \t,;|\"[]");
    if (is_table_comment(content) && lines.empty()) opening = {number, without_ends(line, " #")};
    if (!content.empty() && !is_table_comment(content) && !content.starts_with("```") && !is_rule(content))
      lines.push_back({number, without_ends(line, " []")});
  }
  return lines;
}

/// Taken from the last rows, which hold data whatever stands above them.
char separator_of(const std::vector<LengthLine>& lines) {
  for (const char separator : {'\t', ';', '|', ','}) {
    for (std::size_t i = lines.size() - std::min<std::size_t>(lines.size(), 2); i < lines.size(); ++i) {
      if (lines[i].text.find(separator) != std::string_view::npos) return separator;
    }
  }
  return ' ';
}

LengthCells cells_of(std::string_view line, char separator) {
  LengthCells cells;
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= line.size(); ++i) {
    if (i < line.size() && line[i] == '"') quoted = !quoted;
    if (i < line.size() && (quoted || line[i] != separator)) continue;
    const std::string_view cell = without_ends(line.substr(start, i - start), " \t\"");
    if (separator != ' ' || !cell.empty()) cells.push_back(cell);
    start = i + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool starts_like_number(std::string_view cell) { return cell.find_first_of("0123456789+-") == 0; }

bool holds_only_numbers(const LengthCells& cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return cell.empty() || starts_like_number(cell); });
}

std::string shown_name(std::string_view name) {
  std::string shown = fmt::format("{:.60}", name);
  std::erase_if(shown, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
  return shown;
}

/// Lengths that agree in their first `bits` binary digits become their mean.
LengthHistogram merged_lengths(const LengthHistogram& exact, int bits) {
  const auto leading = [&](std::uint64_t length) {
    const int dropped = std::max<int>(0, std::bit_width(length) - bits);
    return length >> dropped << dropped;
  };
  LengthHistogram merged{.column = exact.column, .count_column = exact.count_column};
  double tokens = 0;
  for (std::size_t i = 0; i < exact.lengths.size(); ++i) {
    if (i == 0 || leading(exact.lengths[i]) != leading(exact.lengths[i - 1])) {
      merged.lengths.emplace_back();
      merged.counts.emplace_back();
      tokens = 0;
    }
    tokens += 1.0 * exact.lengths[i] * exact.counts[i];
    merged.counts.back() += exact.counts[i];
    merged.lengths.back() = std::llround(tokens / merged.counts.back());
  }
  return merged;
}

class LengthsFile {
 public:
  explicit LengthsFile(const std::filesystem::path& file)
      : name_(file.string()),
        text_(read_text_file(file, max_lengths_file_bytes)),
        lines_(filled_lines(text_, opening_comment_)),
        separator_(separator_of(lines_)) {}

  LengthHistogram histogram() {
    if (opens_with_commented_header()) lines_.insert(lines_.begin(), opening_comment_);
    for (std::size_t row = 0; row < std::min(lines_.size(), max_title_rows); ++row) {
      if (holds_only_numbers(cells(row))) {
        read_list(row);
        break;
      }
      if (read_table(row)) break;
    }
    if (counts_.empty()) {
      throw InputError(name_ + ": no lengths; write one to a line, or a table with a column named 'length'");
    }
    for (const auto& [length, count] : counts_) histogram_.lengths.push_back(length);
    std::ranges::sort(histogram_.lengths);
    for (const std::int64_t length : histogram_.lengths) histogram_.counts.push_back(counts_[length]);
    return std::move(histogram_);
  }

 private:
  LengthCells cells(std::size_t row) const { return cells_of(lines_[row].text, separator_); }

  InputError error(std::size_t row, std::string_view problem) const {
    return InputError{fmt::format("{}:{}: {}", name_, lines_[row].number, problem)};
  }

  /// As NumPy writes it.
  bool opens_with_commented_header() const {
    if (lines_.empty() || !holds_only_numbers(cells(0))) return false;
    const LengthCells names = cells_of(opening_comment_.text, separator_);
    if (names.size() < 2 || names.size() != cells(0).size() || names.size() > max_columns) return false;
    const auto has = [&](LengthColumn kind) { return std::ranges::count(names, kind, length_column_named) > 0; };
    // Words between spaces may be a sentence above a row of lengths.
    return (has(LengthColumn::tokens) || has(LengthColumn::length)) && (separator_ != ' ' || has(LengthColumn::count));
  }

  InputError not_tokens(std::size_t row, std::string_view name) const {
    return error(row, fmt::format("the column '{:.60}' does not hold tokens, by its name; count each document's tokens "
                                  "with the model's tokenizer, in a column named 'tokens'",
                                  name));
  }

  /// Where `row` is the header of a table, reads it.
  bool read_table(std::size_t row) {
    if (row + 1 == lines_.size()) return false;
    const LengthCells header = cells(row);
    const LengthCells below = cells(row + 1);
    const bool is_title = header.size() < 2 || (separator_ == ' ' && below.size() < 2);
    if (is_title || std::ranges::none_of(below, starts_like_number)) return false;
    if (header.size() > max_columns) throw error(row, fmt::format("a table has at most {} columns", max_columns));
    kinds_.clear();
    for (const std::string_view name : header) kinds_.push_back(length_column_named(name));

    const std::optional<std::size_t> counts = count_column(row);
    const std::optional<std::size_t> lengths = length_column(row, counts.has_value());
    if (!lengths) {
      if (const auto other = columns_of(LengthColumn::other_unit); !other.empty())
        throw not_tokens(row, header[other[0]]);
      return false;
    }
    check_titles(row, header[*lengths]);
    histogram_.column = shown_name(header[*lengths]);
    if (counts) histogram_.count_column = shown_name(header[*counts]);
    read_rows(row, *lengths, counts);
    check_unit_column(row);
    if (!counts) check_no_counts_are_lost(row, *lengths);
    return true;
  }

  std::vector<std::size_t> columns_of(LengthColumn kind) const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < kinds_.size(); ++column) {
      if (kinds_[column] == kind) columns.push_back(column);
    }
    return columns;
  }

  std::optional<std::size_t> length_column(std::size_t header, bool has_counts) const {
    std::vector<std::size_t> columns = columns_of(LengthColumn::tokens);
    // Beside counts, a column of tokens may be each row's total. Without them, a plain length may be in characters.
    if (columns.empty() || has_counts) std::ranges::copy(columns_of(LengthColumn::length), std::back_inserter(columns));
    if (!has_counts && columns_of(LengthColumn::tokens).empty()) {
      // One document's total, as of a prompt and its answer.
      if (const auto totals = columns_of(LengthColumn::total); !totals.empty()) columns = totals;
    } else if (!has_counts) {
      std::ranges::copy(columns_of(LengthColumn::total), std::back_inserter(columns));
    }
    if (columns.size() > 1) throw error(header, "several columns could hold the lengths; keep only one of them");
    return columns.empty() ? std::nullopt : std::optional(columns.front());
  }

  std::optional<std::size_t> count_column(std::size_t header) const {
    std::vector<std::size_t> columns = columns_of(LengthColumn::count);
    for (const std::size_t column : columns_of(LengthColumn::count_or_row)) {
      if (columns.empty() && !numbers_rows_from(header + 1, column)) columns.push_back(column);
    }
    if (columns.size() > 1) throw error(header, "several columns could hold the counts; keep only one of them");
    return columns.empty() ? std::nullopt : std::optional(columns.front());
  }

  std::string_view cell_at(std::size_t row, std::size_t column) const {
    const LengthCells values = cells(row);
    return column < values.size() ? values[column] : "";
  }

  bool numbers_rows_from(std::size_t top, std::size_t column) const {
    const std::size_t first = cell_at(top, column) == "0" ? 0 : 1;
    for (std::size_t row = top; row < lines_.size(); ++row) {
      if (cell_at(row, column) != std::to_string(first + row - top)) return false;
    }
    return true;
  }

  void check_unit_column(std::size_t header) const {
    for (const std::size_t column : columns_of(LengthColumn::unknown)) {
      if (!lower_case(cell_at(header, column)).starts_with("unit")) continue;
      for (std::size_t row = header + 1; row < lines_.size(); ++row) {
        const std::string unit = other_unit_in(cell_at(row, column));
        if (!unit.empty()) throw error(row, fmt::format("this length is in {}; give each in tokens", unit));
      }
    }
  }

  /// Whether `holds` is true of each row's numbers in the two columns.
  template <typename Relation>
  bool in_every_row(std::size_t header, std::size_t first, std::size_t second, Relation holds) const {
    const auto number = [&](std::size_t row, std::size_t column) {
      std::string_view cell = cell_at(row, column);
      cell.remove_prefix(std::min(cell.find_first_not_of(" \t+"), cell.size()));
      double value = 0;
      std::from_chars(cell.data(), cell.data() + cell.size(), value);
      return value;
    };
    for (std::size_t row = header + 1; row < lines_.size(); ++row) {
      if (!holds(number(row, first), number(row, second))) return false;
    }
    return true;
  }

  /// By an id, a name or a number.
  bool names_each_document(std::size_t header) const {
    return !columns_of(LengthColumn::label).empty() ||
           std::ranges::any_of(columns_of(LengthColumn::unknown), [&](std::size_t column) {
             const std::string_view first = cell_at(header + 1, column);
             return starts_like_number(first) ? numbers_rows_from(header + 1, column)
                                              : first != cell_at(header + 2, column);
           });
  }

  /// Whether a column that was passed over makes sense in a histogram, where `lengths` is the one that was read.
  bool may_give_counts(std::size_t header, std::size_t column, std::size_t lengths, bool is_by_document) const {
    const LengthColumn kind = kinds_[column];
    if (kind == LengthColumn::share || kind == LengthColumn::running) return true;
    if (documents_ < 2) return false;
    if (kind == LengthColumn::unknown && (rises_ || falls_)) return true;
    if (is_by_document) return false;
    if (kind == LengthColumn::unknown || (kind == LengthColumn::unnamed && column > lengths)) {
      return in_every_row(header, column, lengths, [](double count, double) { return count == std::floor(count); });
    }
    if (kind != LengthColumn::length || column == lengths) return false;
    // The total of all documents of a length is a multiple of it, and a text has no fewer characters than tokens.
    if (kinds_[lengths] == LengthColumn::total) {
      return in_every_row(header, lengths, column, [](double all, double one) { return std::fmod(all, one) == 0; }) &&
             !in_every_row(header, lengths, column, std::equal_to());
    }
    return !in_every_row(header, column, lengths, std::greater_equal());
  }

  /// A histogram lists each length once, so a table that does so may have its counts under another name.
  void check_no_counts_are_lost(std::size_t header, std::size_t lengths) const {
    if (std::cmp_not_equal(counts_.size(), documents_)) return;
    const bool is_by_document = documents_ > 1 && names_each_document(header);
    for (std::size_t column = 0; column < kinds_.size(); ++column) {
      const std::string_view first = cell_at(header + 1, column);
      if (first.empty() || first.find_first_not_of("0123456789.,_eE+-% ") != std::string_view::npos) continue;
      if (!may_give_counts(header, column, lengths, is_by_document) || numbers_rows_from(header + 1, column)) continue;
      if (kinds_[column] == LengthColumn::length) {
        throw error(header, "several columns could hold the lengths; keep one, and name a column of counts 'count'");
      }
      throw error(header, fmt::format("the column '{:.60}' may say how often each length occurs; give whole numbers of "
                                      "documents in a column named 'count', or remove it",
                                      cell_at(header, column)));
    }
  }

  void read_rows(std::size_t header, std::size_t column, std::optional<std::size_t> counts) {
    const std::size_t width = cells(header).size();
    for (std::size_t row = header + 1; row < lines_.size(); ++row) {
      const LengthCells values = cells(row);
      if (values.size() > width) throw error(row, "more values than the header has columns");
      if (row + 1 == lines_.size() && std::ranges::any_of(values, is_summary_label)) {
        throw error(row, "this row sums up the others; remove it");
      }
      if (column >= values.size() || values[column].empty()) throw error(row, "no length in this row");
      if (counts && (*counts >= values.size() || values[*counts].empty())) throw error(row, "no count in this row");
      add(row, values[column], counts ? values[*counts] : "1");
    }
  }

  /// What stands above `row` may give the unit of a column whose name does not.
  void check_titles(std::size_t row, std::string_view column) const {
    if (length_column_named(column) == LengthColumn::tokens) return;
    const std::string unit = other_unit_in(std::string_view(text_).substr(0, lines_[row].text.data() - text_.data()));
    if (unit.empty()) return;
    throw error(row, fmt::format("the text above speaks of {}; if these are tokens, name their column 'tokens'", unit));
  }

  void read_column_name(std::size_t row) {
    const std::string_view name = cells(row).front();
    const LengthColumn kind = length_column_named(name);
    if (kind == LengthColumn::other_unit) throw not_tokens(row, name);
    if (kind != LengthColumn::tokens && kind != LengthColumn::length && kind != LengthColumn::total) {
      throw error(row, fmt::format("the column is named '{:.60}'; name it 'length' if it holds tokens", name));
    }
    histogram_.column = shown_name(name);
  }

  /// A name of several words, which a title may resemble.
  void read_spaced_name(std::size_t row) {
    const std::string_view name = without_ends(lines_[row].text, " \t\",;|");
    if (!reads_as_column_name(name)) return;
    const LengthColumn kind = length_column_named(name);
    if (kind == LengthColumn::other_unit) throw not_tokens(row, name);
    if (kind == LengthColumn::tokens || kind == LengthColumn::length) histogram_.column = shown_name(name);
  }

  /// Rows of one width may be a numbered table, or lengths above their counts.
  bool may_be_table(std::size_t first) const {
    if (first + 1 == lines_.size() || cells(first).size() != cells(lines_.size() - 1).size()) return false;
    return first + 2 == lines_.size() || numbers_rows_from(first, 0);
  }

  /// A column of values, one row of them, or a long list that wraps. A narrow table may be ids beside lengths, or
  /// numbers with thousands separators, and a table under a header needs its column named.
  void read_list(std::size_t first) {
    const LengthCells top = cells(first);
    const bool is_json = without_ends(text_, " \t\r\n").starts_with('[');
    const bool has_header = first > 0 && cells(first - 1).size() == top.size();
    if (has_header && top.size() == 1) read_column_name(first - 1);
    check_titles(first, histogram_.column);
    if (!has_header && first > 0 && top.size() == 1) read_spaced_name(first - 1);
    if (is_json && std::ranges::count(text_, '[') > 1) {
      throw error(first, "lists within a list; write one list of lengths, or a table with 'length' and 'count'");
    }
    const bool may_be_wide =
        is_json || (!has_header && (first + 1 == lines_.size() || (top.size() > 4 && !may_be_table(first))));
    for (std::size_t row = first; row < lines_.size(); ++row) {
      LengthCells values = cells(row);
      std::erase(values, "");
      if (values.size() > 1 && !may_be_wide) {
        throw error(row, fmt::format("'{:.60}' holds several values; write one length to a line with no thousands "
                                     "separator, or name a column 'length' in a header",
                                     lines_[row].text));
      }
      for (const std::string_view value : values) {
        if (values.size() > 1 && value.size() == 3 && value.starts_with('0')) {
          throw error(row, fmt::format("'{}' looks like part of a number; write no thousands separator", value));
        }
        add(row, value, "1");
      }
    }
  }

  void add(std::size_t row, std::string_view length_cell, std::string_view count_cell) {
    try {
      const std::int64_t length = parse_count(length_cell);
      if (length > max_context) throw InputError(fmt::format("a length is over the limit of {}", max_context));
      const std::int64_t count = count_cell == "1" ? 1 : parse_count(count_cell);
      if (std::isalpha(static_cast<unsigned char>(count_cell.back())) != 0) {
        throw InputError(fmt::format("'{:.60}' is not a count of documents; write it in digits", count_cell));
      }
      if (length == 0 || count == 0) return;
      if (count > max_counted_documents - documents_) throw InputError("the counts add up to over 10^15");
      rises_ = rises_ && length > last_length_;
      falls_ = falls_ && (length < last_length_ || documents_ == 0);
      last_length_ = length;
      documents_ += count;
      counts_[length] += count;
    } catch (const InputError& problem) {
      throw error(row, problem.what());
    }
  }

  std::string name_;
  std::string text_;
  LengthLine opening_comment_;
  std::vector<LengthLine> lines_;
  char separator_;
  std::vector<LengthColumn> kinds_;  // of the header's columns

  std::unordered_map<std::int64_t, std::int64_t> counts_;  // by length
  std::int64_t documents_ = 0;
  std::int64_t last_length_ = 0;
  bool rises_ = true;
  bool falls_ = true;
  LengthHistogram histogram_;
};

}  // namespace

LengthHistogram read_lengths(const std::filesystem::path& file, std::size_t most) {
  LengthHistogram histogram = LengthsFile(file).histogram();
  // Ten digits leave 512 lengths in each octave, and fewer than 16,384 in all.
  const int kept_bits = std::bit_width(most / 32);
  return histogram.lengths.size() <= most ? histogram : merged_lengths(histogram, kept_bits);
}

}  // namespace ringsim
