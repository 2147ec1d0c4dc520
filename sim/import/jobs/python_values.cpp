#include "sim/import/jobs/python_values.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "sim/import/jobs/arithmetic_text.hpp"
#include "sim/import/jobs/job_text.hpp"

namespace ringsim {
namespace {

constexpr int max_python_depth = 32;
constexpr std::size_t max_python_text = 20'000;  // of one value
constexpr std::size_t max_variable_text = 256;   // that a use of a variable copies, so that uses cannot fill the memory

struct PythonToken {
  enum class Kind { name, string, sign, line_end };
  Kind kind = Kind::line_end;
  std::string_view text;  // a name may have dots, or be a number
  int line = 0;
  std::size_t column = 0;

  bool is(std::string_view signs) const { return kind == Kind::sign && holds_text(signs, text); }
};

/// A line ends only outside brackets.
std::vector<PythonToken> python_tokens(std::string_view text, int line) {
  using enum PythonToken::Kind;
  std::vector<PythonToken> tokens;
  std::size_t line_start = 0;
  for (std::size_t at = 0, end = 0, depth = 0; at < text.size(); at = end) {
    const char letter = text[at];
    end = at + 1;
    if (letter == '#') {
      end = std::min(text.size(), text.find('\n', at));
    } else if (letter == '\n') {
      if (depth == 0) tokens.push_back({line_end, {}, line});
      ++line;
      line_start = end;
    } else if (letter == '"' || letter == '\'') {
      const std::string quote(text.substr(at, 3) == std::string(3, letter) ? 3 : 1, letter);
      const std::size_t start = at + quote.size();
      for (end = start; end < text.size() && !text.substr(end).starts_with(quote); ++end) {
        if (text[end] == '\n' && quote.size() == 1) break;
        end += static_cast<std::size_t>(text[end] == '\\' && end + 1 < text.size());
      }
      tokens.push_back({string, text.substr(start, end - start), line, at - line_start});
      line += static_cast<int>(std::ranges::count(tokens.back().text, '\n'));
      if (end < text.size() && text[end] != '\n') end += quote.size();
    } else if (is_name_letter(letter) || (letter == '-' && end < text.size() && is_name_letter(text[end]))) {
      while (end < text.size() && (is_name_letter(text[end]) || text[end] == '.')) ++end;
      tokens.push_back({name, text.substr(at, end - at), line, at - line_start});
    } else if (letter != ' ' && letter != '\t') {
      tokens.push_back({sign, text.substr(at, 1), line, at - line_start});
      if (tokens.back().is("([{")) ++depth;
      if (tokens.back().is(")]}") && depth > 0) --depth;
    }
  }
  return tokens;
}

class PythonReader {
 public:
  PythonReader(std::string_view text, const ValueOrigin& start, SettingSource& into)
      : tokens_(python_tokens(text, start.line)), origin_(start), into_(into) {}

  void read(const std::string& prefix) {
    while (at_ < tokens_.size()) {
      if (peek().kind != Kind::line_end) statement(prefix);
      while (peek().kind != Kind::line_end) ++at_;
      ++at_;
    }
  }

 private:
  using Kind = PythonToken::Kind;

  const PythonToken& peek(std::size_t ahead = 0) const {
    static const PythonToken end;
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end;
  }

  static std::string below(const std::string& name, std::string_view part) {
    constexpr std::size_t max_part = 64;
    return (name.empty() ? "" : name + ".") + std::string(part.substr(0, max_part));
  }

  void statement(const std::string& prefix) {
    if (branch_column_ && peek().column <= *branch_column_) branch_column_.reset();
    const std::string_view first = peek().kind == Kind::name ? peek().text : "";
    if (!branch_column_ && (first == "if" || first == "elif" || first == "else")) branch_column_ = peek().column;
    std::string target = below(prefix, first);
    if (peek(1).is("[") && peek(2).kind == Kind::string && peek(3).is("]")) {
      target = below(target, peek(2).text);
      at_ += 3;
    }
    const bool appends = peek(1).is("+") && peek(2).is("=");
    if (first.empty() || (!appends && !peek(1).is("="))) {
      at_ += static_cast<std::size_t>(first == "return");
      value(prefix, 0);
      return;
    }
    at_ += appends ? 3 : 2;
    RawSetting assigned = value(target, 0);
    if (appends) assigned.text += " " + variables_[target].text;
    assigned.text.resize(std::min(assigned.text.size(), max_python_text));
    into_.set(target, variables_[target] = assigned);
  }

  /// After an opening bracket. Returns the items that have no key.
  std::string items(const std::string& name, int depth) {
    std::string listed;
    for (int index = 0; peek().kind != Kind::line_end && !peek().is(")]}"); ++index) {
      const bool has_key = peek().kind != Kind::sign && peek(1).is("=:") && !peek(2).is("=");
      const std::string item = below(name, has_key ? peek().text : std::to_string(index));
      if (has_key) at_ += 2;
      RawSetting read = value(item, depth + 1);
      if (!has_key && listed.size() < max_python_text) listed += (listed.empty() ? "" : " ") + read.text;
      into_.set(item, std::move(read));
      at_ += static_cast<std::size_t>(peek().is(","));
    }
    at_ += static_cast<std::size_t>(peek().is(")]}"));
    return listed;
  }

  bool is_at_value_end() const { return peek().kind == Kind::line_end || peek().is(",)]}"); }

  RawSetting value(const std::string& name, int depth) {
    RawSetting read{"", {origin_.file, peek().line, branch_column_.has_value()}};
    if (depth > max_python_depth) throw read.origin.error("nested over 32 deep");
    if (is_at_value_end()) return read;
    const std::size_t start = at_++;
    const PythonToken& first = tokens_[start];
    if (first.is("([{")) {
      read.text = items(name, depth);
      if (first.is("{") && at_ > start + 2) read.text = section_text;
    } else if (first.kind == Kind::name && peek().is("(")) {
      ++at_;
      items(name, depth);
      read.text = first.text;
    } else if (const auto known = variables_.find(std::string(first.text));
               first.kind == Kind::name && known != variables_.end()) {
      read = {known->second.text.substr(0, max_variable_text), known->second.origin, known->second.unresolved};
    } else {
      read.text = first.text;
    }
    if (is_at_value_end()) return read;
    // More follows, so it is an expression.
    std::string written;
    for (int open = 0; peek().kind != Kind::line_end && (open > 0 || !is_at_value_end()); ++at_) {
      open += static_cast<int>(peek().is("([{")) - static_cast<int>(peek().is(")]}"));
      if (written.size() < max_python_text) written.append(" ").append(peek().text);
    }
    const std::optional<std::int64_t> number = whole_arithmetic(read.text + written);
    return {number ? std::to_string(*number) : "", read.origin, number ? "" : "an expression"};
  }

  std::vector<PythonToken> tokens_;
  std::size_t at_ = 0;
  ValueOrigin origin_;
  SettingSource& into_;
  std::map<std::string, RawSetting> variables_;
  std::optional<std::size_t> branch_column_;  // of the `if` that the statement is under
};

}  // namespace

void read_python_values(std::string_view text, const ValueOrigin& start, const std::string& prefix,
                        SettingSource& into) {
  constexpr std::size_t max_bytes = 8'000'000;
  if (text.size() > max_bytes) throw start.error("over 8 MB of settings");
  PythonReader(text, start, into).read(prefix);
}

}  // namespace ringsim
