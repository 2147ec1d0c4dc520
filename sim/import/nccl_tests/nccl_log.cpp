#include "sim/import/nccl_tests/nccl_log.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace ringsim {
namespace {

constexpr std::size_t max_log_words = 64;  // of one line
constexpr std::size_t max_log_tables = 100'000;
constexpr int max_log_ranks = 1 << 20;

using Words = std::span<const std::string_view>;

/// Without what srun -l ("12:"), mpirun --tag-output ("[1,0]<stdout>:") or torchrun ("[rank0]:") put first.
std::string_view without_launcher_prefix(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\u00a0"), line.size()));
  const std::size_t end = line.starts_with('[') ? line.find(':', line.find(']')) : line.find_first_not_of("0123456789");
  const bool has_prefix = end < line.size() && line[end] == ':' && line.substr(0, end).find(' ') == line.npos;
  return has_prefix ? line.substr(end + 1) : line;
}

/// A CI job or a wrapper script may colour its output with codes such as ESC[1;32m.
std::string without_terminal_codes(std::string_view text) {
  constexpr std::string_view code_start = "\x1b[";
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = text.find(code_start); at != text.npos; at = text.find(code_start)) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;?", at + code_start.size()), text.size()));
    if (!text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0) text.remove_prefix(1);
  }
  return plain += text;
}

void add_log_words(std::string_view line, std::vector<std::string_view>& words) {
  constexpr std::string_view gaps = " \t#\u00a0";  // a log copied from a web page has no-break spaces
  for (std::size_t start = line.find_first_not_of(gaps); start != line.npos && words.size() < max_log_words;) {
    const std::size_t end = line.find_first_of(gaps, start);
    words.push_back(line.substr(start, end - start));
    start = line.find_first_not_of(gaps, end);
  }
}

/// mpirun tags each write, and nccl-tests writes a row in three parts.
void split_log_words(std::string_view line, std::vector<std::string_view>& words) {
  constexpr std::string_view tag_end = "]<stdout>:";
  words.clear();
  for (std::size_t end = line.find(tag_end); end != line.npos; end = line.find(tag_end)) {
    add_log_words(line.substr(0, std::min(end, line.rfind('[', end))), words);
    line.remove_prefix(end + tag_end.size());
  }
  add_log_words(line, words);
}

template <typename Number>
std::optional<Number> log_number(std::string_view word) {
  Number value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || !(value >= 0 && value < 1e16)) return std::nullopt;
  return value;
}

/// words.size() if it is not there.
std::size_t position_of_word(Words words, std::string_view wanted) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return std::ranges::find_if(words, [&](auto word) { return std::ranges::equal(word, wanted, same_letter); }) -
         words.begin();
}

std::string_view word_after(Words words, std::string_view key) {
  const std::size_t at = position_of_word(words, key) + 1;
  return at < words.size() ? words[at] : std::string_view();
}

bool has_phrase(Words words, std::string_view first, std::string_view second) {
  return lower_case(word_after(words, first)) == second;
}

/// Time has four digits or more, and a bandwidth two decimals.
bool adds_up(const NcclRow& row) {
  const double bytes_per_s = row.size_bytes / row.seconds;
  return row.seconds > 0 && std::abs(bytes_per_s - row.algbw_bytes_per_s) <= 0.02 * bytes_per_s + 0.01e9;
}

/// As all_gather and reduce_scatter do in early versions: (n - 1) / n of size over time, in both columns.
bool prints_busbw_twice(const NcclRow& row) {
  const double share = row.busbw_bytes_per_s * row.seconds / row.size_bytes;
  return row.algbw_bytes_per_s == row.busbw_bytes_per_s && !adds_up(row) && share > 0.45 && share < 1;
}

class LogReader {
 public:
  explicit LogReader(const std::string& file) : file_(file) {}

  void read_line(std::string_view line, int number) {
    split_log_words(line, words_);
    const Words words = words_;
    if (words.empty()) return;
    if (words.size() >= 3 && log_number<std::int64_t>(words[0]) && log_number<std::int64_t>(words[1])) {
      is_open_ ? read_row(words) : note_stray_row(words, number);
    } else if (position_of_word(words, "nthread") == 0) {
      start_run(words);
    } else if (position_of_word(words, "rank") == 0) {
      read_rank(words);
    } else if (position_of_word(words, "size") == 0 && position_of_word(words, "count") == 1) {
      open_table(words, number);
    } else if (has_phrase(words, "out", "of") && has_phrase(words, "bounds", "values")) {
      const bool failed = position_of_word(words, "failed") < words.size();
      close_table(failed ? "the test found wrong values in its results" : "");
      runs_under_way_ = 0;
    } else if (position_of_word(words, "test") < words.size() && position_of_word(words, "failure") < words.size()) {
      close_table(fmt::format("the run aborted with a failure at line {}", number));
      runs_under_way_ = 0;
    } else if (const std::string test = nccl_test_named_in(line); !test.empty()) {
      if (!has_phrase(words, "test", "concluded:")) {
        next_.test = test;
      } else if (!tables_.empty() && tables_.back().test.empty()) {
        tables_.back().test = test;
      }
    }
  }

  std::vector<NcclTable> finish() {
    close_unfinished_table();
    if (tables_.empty()) {
      throw InputError(file_ +
                       ": has no nccl-tests table, whose header is '# size count type ... time algbw busbw'. A table "
                       "of link timings must be named .csv");
    }
    return std::move(tables_);
  }

 private:
  struct Columns {
    std::size_t reduction = 0;  // 0: there is none
    std::size_t root = 0;
    std::size_t time = 0;
    std::size_t algbw = 0;
    std::size_t busbw = 0;
  };

  void start_run(Words words) {
    ++runs_under_way_;
    hosts_.clear();
    const auto count_after = [&](std::string_view key) {
      return std::clamp(log_number<int>(word_after(words, key)).value_or(1), 1, 1024);
    };
    next_.gpus_per_thread = count_after("ngpus");
    next_.gpus_per_process = next_.gpus_per_thread * count_after("nthread");
    next_max_bytes_ = log_number<double>(word_after(words, "maxbytes")).value_or(0);
  }

  void read_rank(Words words) {
    const std::optional<int> rank = log_number<int>(word_after(words, "rank"));
    const std::string_view host = word_after(words, "on");
    if (!rank || *rank >= max_log_ranks || host.empty()) return;
    hosts_[*rank] = host;
    next_.device.clear();
    for (std::size_t at = position_of_word(words, "device") + 3; at < words.size(); ++at) {
      next_.device.append(next_.device.empty() ? "" : " ").append(words[at].substr(0, 40));
    }
  }

  void open_table(Words words, int number) {
    close_unfinished_table();
    if (tables_.size() == max_log_tables) {
      throw InputError(fmt::format("{}:{}: has over {} tables", file_, number, max_log_tables));
    }
    NcclTable& table = tables_.emplace_back(std::exchange(next_, {}));
    table.line = number;
    if (!hosts_.empty() && hosts_.rbegin()->first + 1 == std::ssize(hosts_)) {
      for (const auto& [rank, host] : hosts_) table.hosts.emplace_back(host);
    }
    hosts_.clear();
    max_bytes_ = std::exchange(next_max_bytes_, 0);
    const auto column = [&](std::string_view name) { return position_of_word(words, name) % words.size(); };
    columns_ = {column("redop"), column("root"), column("time"), column("algbw"), column("busbw")};
    if (columns_.time == 0 || columns_.algbw == 0 || columns_.busbw == 0) {
      table.damage = column("cputime") > 0 ? "it has the host's times and not the GPU's; run it without -C"
                                           : "its header lacks one of time, algbw and busbw";
    }
    is_open_ = table.damage.empty();
    kinds_.clear();
  }

  void note_stray_row(Words words, int number) {
    const auto is_type = [&](std::string_view stem) { return words[2].find(stem) != std::string_view::npos; };
    const bool is_row = words.size() >= 7 && std::ranges::any_of(std::array{"float", "half", "double", "int"}, is_type);
    if (!is_row || (!tables_.empty() && !tables_.back().damage.empty())) return;
    tables_.push_back(
        {.line = number, .damage = "its rows have no readable header ('# size count type ...') above them"});
  }

  void read_row(Words words) {
    NcclTable& table = tables_.back();
    const auto cell = [&](std::size_t column) { return column < words.size() ? words[column] : std::string_view(); };
    // An old alltoall prints nothing under its redop heading.
    const std::size_t blanks = columns_.reduction > 0 && log_number<double>(cell(columns_.reduction)) ? 1 : 0;
    const auto number = [&](std::size_t column) { return log_number<double>(cell(column - blanks)); };
    const double size_bytes = *log_number<double>(words[0]);
    if (size_bytes == 0) return;
    const auto time_us = number(columns_.time);
    const auto algbw = number(columns_.algbw);
    const auto busbw = number(columns_.busbw);
    NcclRow row{size_bytes, time_us.value_or(0) * 1e-6, algbw.value_or(0) * 1e9, busbw.value_or(0) * 1e9};
    const bool has_two_digits = cell(columns_.time - blanks).find_first_of("eE") != std::string_view::npos;
    if (time_us && has_two_digits && row.algbw_bytes_per_s > 0) row.seconds = size_bytes / row.algbw_bytes_per_s;
    if (time_us && prints_busbw_twice(row)) {
      row.algbw_bytes_per_s = size_bytes / row.seconds;
      table.has_derived_algbw = true;
    }
    // The column after busbw shows that the line was not cut within a number.
    if (!algbw || !busbw || cell(columns_.busbw + 1 - blanks).empty() || !adds_up(row)) {
      ++table.broken_rows;
      return;
    }
    if (columns_.reduction > 0) table.reduction = blanks > 0 ? "none" : lower_case(cell(columns_.reduction));
    table.has_root = columns_.root > 0 && log_number<int>(cell(columns_.root - blanks));
    table.rows.push_back(row);
    kinds_.emplace(size_bytes, words[2], columns_.reduction > 0 && blanks == 0 ? cell(columns_.reduction) : "");
  }

  void close_unfinished_table() {
    if (!is_open_) return;
    const std::vector<NcclRow>& rows = tables_.back().rows;
    const bool reached_its_end = !rows.empty() && 2 * rows.back().size_bytes >= max_bytes_;
    close_table(reached_its_end ? "" : "the run aborted before its last size");
  }

  void close_table(const std::string& damage) {
    if (!std::exchange(is_open_, false)) return;
    NcclTable& table = tables_.back();
    table.damage = damage;
    if (damage.empty() && table.rows.empty()) table.damage = "it has no whole row above size 0";
    const bool are_doubled = 2 * table.rows.size() >= 3 * kinds_.size() && !table.rows.empty();
    if (are_doubled && (runs_under_way_ > 1 || repeats_large_sizes_in_place(table))) {
      throw InputError(fmt::format(
          "{}:{}: the rows are doubled: several separate jobs wrote this log at once, and it is not one run "
          "across their nodes. nccl-tests does that when it is built without MPI=1, or when the launcher "
          "does not start MPI; mend that and run it again",
          file_, table.line));
    }
  }

  /// One job repeats a size only in a later sweep, or where a small step rounds to the same size.
  bool repeats_large_sizes_in_place(const NcclTable& table) const {
    const auto repeat = std::ranges::adjacent_find(table.rows, [](const NcclRow& a, const NcclRow& b) {
      return a.size_bytes == b.size_bytes && a.size_bytes > 1e6;
    });
    return kinds_.size() > 1 && repeat != table.rows.end();
  }

  const std::string& file_;
  std::vector<std::string_view> words_;
  std::vector<NcclTable> tables_;
  int runs_under_way_ = 0;

  // Of the table whose header is still to come.
  NcclTable next_;
  std::map<int, std::string_view> hosts_;
  double next_max_bytes_ = 0;

  // Of the last table.
  bool is_open_ = false;
  Columns columns_;
  double max_bytes_ = 0;
  std::set<std::tuple<double, std::string_view, std::string_view>> kinds_;  // of row: size, type and reduction
};

}  // namespace

std::vector<NcclTable> parse_nccl_log(std::string_view text, const std::string& file) {
  if (const std::size_t first = text.find_first_not_of(" \t\r\n"); first != text.npos && text[first] == '{') {
    return {parse_nccl_json(text, file)};
  }
  const std::string plain = without_terminal_codes(text);
  text = plain;
  LogReader reader(file);
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    reader.read_line(without_launcher_prefix(text.substr(0, end)), number);
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return reader.finish();
}

std::string nccl_test_named_in(std::string_view line) {
  static constexpr std::array<std::string_view, 11> longest_first{
      "reduce_scatter", "all_gather", "all_reduce", "alltoallv", "broadcast", "hypercube",
      "alltoall",       "sendrecv",   "scatter",    "gather",    "reduce"};
  const std::string lowered = lower_case(line);
  std::string_view named;
  for (std::size_t at = lowered.find("_perf"); at != lowered.npos; at = lowered.find("_perf", at + 1)) {
    const std::string_view before = std::string_view(lowered).substr(0, at);
    const auto test = std::ranges::find_if(longest_first, [&](auto name) { return before.ends_with(name); });
    if (test == longest_first.end()) continue;
    if (!named.empty() && named != *test) return "";
    named = *test;
  }
  return std::string(named);
}

std::optional<Collective> collective_named(std::string_view name) {
  const auto letters = [](std::string_view text) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [](char letter) { return letter == '_' || letter == '-'; });
    return kept;
  };
  for (std::size_t i = 0; i < enum_names<Collective>.size(); ++i) {
    if (letters(name) == letters(enum_names<Collective>[i])) return static_cast<Collective>(i);
  }
  return std::nullopt;
}

}  // namespace ringsim
