#include "sim/scenario/requests/request_json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

/// Reads events and builds no tree, since most of a benchmark's result is its texts and its times between tokens.
/// A record is an outermost object. The keys of objects within it count as its own, as those of "usage" must.
class RequestRecords : public nlohmann::json_sax<nlohmann::json> {
 public:
  RequestTable table;
  int records = 0;
  std::size_t failed_at = 0;  // the byte at which the syntax is wrong
  bool is_alone = false;      // the file is one record, whose lists may be columns

  bool null() override { return value(""); }
  bool boolean(bool flag) override { return value(flag ? "true" : "false"); }
  bool number_integer(number_integer_t number) override { return value(std::to_string(number)); }
  bool number_unsigned(number_unsigned_t number) override { return value(std::to_string(number)); }
  bool number_float(number_float_t /*number*/, const string_t& text) override { return value(text); }
  bool string(string_t& text) override { return value(text); }
  bool binary(binary_t& /*bytes*/) override { return true; }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (objects_++ == 0) {
      ++records;
      names_.clear();
      values_.clear();
    }
    is_in_column_ = false;
    return true;
  }

  bool end_object() override {
    if (--objects_ == 0) end_record();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (objects_ == 0) return true;
    // Of other lists only the name counts, which may tell the format.
    is_in_column_ = lists_ == 0 && is_alone && request_part_named(key_) != RequestPart::other;
    if (is_in_column_) {
      check_width(columns_.size());
      columns_.push_back({key_, {}});
    } else if (lists_ == 0 && request_part_named(key_) == RequestPart::other) {
      value("");
    }
    ++lists_;
    return true;
  }

  bool end_array() override {
    if (objects_ > 0) --lists_;
    is_in_column_ = false;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    failed_at = position;
    return false;
  }

 private:
  static void check_width(std::size_t keys) {
    constexpr std::size_t max_keys = 10'000;
    if (keys == max_keys) throw InputError(fmt::format("an object has over {} keys", max_keys));
  }

  bool value(std::string_view text) {
    constexpr std::size_t longest_read = 100;
    if (objects_ == 0) throw InputError(R"(expected objects such as {"prompt_tokens": 900, "output_tokens": 40})");
    if (is_in_column_) {
      if (std::ssize(columns_.back().cells) == max_requests) throw InputError("a list is over the limit of requests");
      columns_.back().cells.emplace_back(text.substr(0, longest_read));
    } else if (lists_ == 0) {
      check_width(names_.size());
      names_.push_back(key_);
      values_.emplace_back(text.substr(0, longest_read));
    }
    return true;
  }

  std::string_view value_of(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    return name.empty() || found == names_.end() ? std::string_view() : values_[found - names_.begin()];
  }

  bool has_column(RequestPart part) const {
    return std::ranges::any_of(columns_, [&](const NamedCells& one) { return request_part_named(one.name) == part; });
  }

  void end_record() {
    if (has_column(RequestPart::prompt) && has_column(RequestPart::output)) return table.add_columns(columns_);
    if (names_ != last_names_) {
      if (std::ranges::count(names_, "total_input_tokens") > 0) {
        throw InputError(
            "a benchmark's result must be alone in its file and list its requests; vLLM's --save-detailed and "
            "SGLang's --output-details do that");
      }
      table.name_columns(names_);
      last_names_ = names_;
    }
    const RequestColumns& columns = table.columns();
    table.add(value_of(columns.prompt), value_of(columns.output), value_of(columns.cached), value_of(columns.arrival));
  }

  std::int64_t objects_ = 0;  // that are open
  std::int64_t lists_ = 0;    // within the record
  bool is_in_column_ = false;
  std::string key_;
  std::vector<std::string> names_;
  std::vector<std::string> values_;
  std::vector<std::string> last_names_{""};
  std::vector<NamedCells> columns_;
};

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(json_blanks), text.size()));
  return text.substr(0, text.find_last_not_of(json_blanks) + 1);
}

/// Python writes these for a rate or a mean, and JSON does not have them.
std::string without_infinities(std::string_view json) {
  std::string text(json);
  for (const std::string_view word : {": Infinity", ": NaN"}) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at))
      text.replace(at, word.size(), fmt::format("{:{}}", ":null", word.size()));
  }
  return text;
}

}  // namespace

bool is_request_json(std::string_view text) {
  text = without_blanks(text);
  return text.starts_with('{') || (text.starts_with('[') && without_blanks(text.substr(1)).starts_with('{'));
}

RequestTable json_requests(std::string_view text, const std::string& file) {
  const std::string_view content = without_blanks(text);
  const std::string_view first_line = without_blanks(content.substr(0, content.find('\n')));
  const bool has_lines = first_line.starts_with('{') && first_line.ends_with('}') && first_line.size() < content.size();
  RequestRecords reader;
  reader.is_alone = !has_lines && content.starts_with('{');
  for (std::int64_t line = 1; !text.empty(); ++line) {
    const std::string_view part = has_lines ? text.substr(0, text.find('\n')) : text;
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (without_blanks(part).empty()) continue;
    try {
      if (nlohmann::json::sax_parse(without_infinities(part), &reader)) continue;
    } catch (const InputError& problem) {
      if (has_lines) throw InputError(fmt::format("{}:{}: {}", file, line, problem.what()));
      const std::string place = reader.is_alone ? "" : fmt::format("request {}: ", reader.records);
      throw InputError(fmt::format("{}: {}{}", file, place, problem.what()));
    }
    line += std::ranges::count(part.substr(0, reader.failed_at - 1), '\n');
    throw InputError(
        fmt::format("{}:{}: not valid JSON; write one whole object to a line, or one list of them", file, line));
  }
  return std::move(reader.table);
}

}  // namespace ringsim
