#include "sim/import/jobs/shell_script.hpp"

#include <algorithm>
#include <span>

#include "sim/import/jobs/arithmetic_text.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_expanded_pieces = 500'000;
constexpr std::size_t max_expanded_bytes = 16'000'000;
constexpr int max_shell_depth = 32;

/// One word as written: its pieces of text, each with its own origin.
using ShellPieces = std::vector<RawSetting>;

enum class Truth { no, yes, unknown };

std::string text_of_pieces(const ShellPieces& pieces) {
  std::string text;
  for (const RawSetting& piece : pieces) text += piece.text;
  return text;
}

bool is_resolved(const ShellPieces& pieces) {
  return std::ranges::all_of(pieces, [](const RawSetting& piece) { return piece.unresolved.empty(); });
}

void split_into_words(const ShellPieces& pieces, ShellWords& words) {
  bool is_open = false;
  for (const RawSetting& piece : pieces) {
    const auto extend = [&]() -> RawSetting& {
      if (!std::exchange(is_open, true)) words.push_back({"", piece.origin});
      words.back().origin.is_guess |= piece.origin.is_guess;
      return words.back();
    };
    if (!piece.unresolved.empty()) extend().unresolved = piece.unresolved;
    for (const char letter : piece.text) {
      if (holds_text(" \t\n", {&letter, 1})) {
        is_open = false;
      } else if (letter != '\'' && letter != '"') {
        extend().text += letter;
      }
    }
  }
}

Truth comparison_truth(std::span<const ShellPieces> words) {
  std::vector<std::string> texts;
  for (const ShellPieces& word : words) {
    if (!is_resolved(word)) return Truth::unknown;
    if (std::string text = text_of_pieces(word); !text.starts_with('[') && !text.starts_with(']') && text != "test")
      texts.push_back(std::move(text));
  }
  const auto truth = [](bool is_true) { return is_true ? Truth::yes : Truth::no; };
  if (words.size() == 1 && texts.size() == 1 && (texts[0] == "true" || texts[0] == "false"))
    return truth(texts[0] == "true");
  if (texts.size() == 2 && (texts[0] == "-z" || texts[0] == "-n")) return truth(texts[1].empty() == (texts[0] == "-z"));
  if (texts.size() != 3 || holds_text(texts[2], "*")) return Truth::unknown;
  const std::string& sign = texts[1];
  if (sign == "=" || sign == "==" || sign == "!=") return truth((texts[0] == texts[2]) == (sign != "!="));
  const std::optional<double> left = number_of(texts[0]);
  const std::optional<double> right = number_of(texts[2]);
  if (!left || !right || sign.size() != 3 || !holds_text("-eq -ne -gt -ge -lt -le", sign)) return Truth::unknown;
  const char* holding = *left < *right ? "-ne -lt -le" : (*left > *right ? "-ne -gt -ge" : "-eq -ge -le");
  return truth(holds_text(holding, sign));
}

/// Joins two tests by && or ||, which `decisive` settles alone.
Truth joined_truth(Truth first, Truth second, Truth decisive) {
  if (first == decisive || second == decisive) return decisive;
  return first == Truth::unknown ? first : second;
}

class ShellReader {
 public:
  ShellReader(const JobText& file, const std::map<std::string, ShellWords>& known)
      : name_(file.name), text_(file.joined()), variables_(known) {}

  ShellScript read() {
    while (at_ < text_.size()) run(statement());
    for (const auto& [name, pieces] : variables_) split_into_words(pieces, script_.variables[name]);
    return std::move(script_);
  }

 private:
  /// An `if`, or another construct whose body may not run.
  struct Branch {
    Truth runs = Truth::unknown;
    Truth earlier_ran = Truth::no;
  };

  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  char take() {
    const char letter = peek();
    at_ = std::min(at_ + 1, text_.size());
    line_ += static_cast<int>(letter == '\n');
    return letter;
  }
  bool take(std::string_view expected) {
    if (!std::string_view(text_).substr(at_).starts_with(expected)) return false;
    for (std::size_t i = 0; i < expected.size(); ++i) take();
    return true;
  }
  bool is_at_end() const { return at_ == text_.size(); }
  ValueOrigin here() const { return {name_, line_}; }

  std::string take_name() {
    std::string name;
    while (is_name_letter(peek())) name += take();
    return name;
  }

  /// Up to the bracket that closes one already taken.
  std::string take_bracketed(char opening, char closing) {
    std::string inside;
    for (int depth = 1; !is_at_end();) {
      const char letter = take();
      if (letter == closing && --depth == 0) break;
      depth += static_cast<int>(letter == opening);
      inside += letter;
    }
    return inside;
  }

  void append(ShellPieces& to, RawSetting piece) {
    bytes_ += piece.text.size();
    if (++pieces_ > max_expanded_pieces || bytes_ > max_expanded_bytes)
      throw here().error("the script's variables expand to over 16 MB, or 500,000 pieces");
    to.push_back(std::move(piece));
  }

  void append_variable(ShellPieces& to, const std::string& name) {
    const auto found = variables_.find(name);
    if (found == variables_.end()) return append(to, {"", here(), "$" + name.substr(0, 40)});
    for (const RawSetting& piece : found->second) append(to, piece);
  }

  void append_arithmetic(ShellPieces& to, const std::string& expression) {
    ShellPieces parts;
    for (std::size_t i = 0; i < expression.size(); ++i) {
      std::string name;
      while (i < expression.size() && is_name_letter(expression[i])) name += expression[i++];
      if (!name.empty()) number_of(name) ? append(parts, {name}) : append_variable(parts, name);
      if (i < expression.size() && !holds_text("${}", expression.substr(i, 1))) append(parts, {{expression[i]}});
    }
    RawSetting result{"", here()};
    for (const RawSetting& part : parts) {
      result.origin.is_guess |= part.origin.is_guess;
      if (!part.unresolved.empty()) result.unresolved = part.unresolved;
    }
    const std::optional<std::int64_t> value = whole_arithmetic(text_of_pieces(parts));
    if (result.unresolved.empty() && value) result.text = std::to_string(*value);
    if (result.unresolved.empty() && !value) result.unresolved = "an expression";
    append(to, std::move(result));
  }

  /// After "${".
  void append_braced(ShellPieces& to) {
    const std::string name = take_name();
    if (!take("[@]")) take("[*]");
    const bool assigns = take(":=") || take("=");
    if (!assigns && !take(":-") && !take("-")) {
      const bool is_plain = take_bracketed('{', '}').empty() && !name.empty();
      return is_plain ? append_variable(to, name) : append(to, {"", here(), "an expression"});
    }
    if (++depth_ > max_shell_depth) throw here().error("variables are nested over 32 deep");
    ShellPieces otherwise = word("}");
    --depth_;
    take();
    const auto found = variables_.find(name);
    if (found != variables_.end() && (!text_of_pieces(found->second).empty() || !is_resolved(found->second)))
      return append_variable(to, name);
    for (RawSetting& piece : otherwise) {
      piece.origin.is_guess |= found == variables_.end();
      append(to, piece);
    }
    if (assigns) assign(name, otherwise, false);
  }

  /// After "$".
  void append_expansion(ShellPieces& to) {
    if (take("(")) {
      const bool is_arithmetic = peek() == '(';
      const std::string inside = take_bracketed('(', ')');
      return is_arithmetic ? append_arithmetic(to, inside) : append(to, {"", here(), "a command's output"});
    }
    if (take("{")) return append_braced(to);
    if (take("@") || take("*")) return append(to, {"", here(), "$@"});
    const std::string name = take_name();
    name.empty() ? append(to, {"$", here()}) : append_variable(to, name);
  }

  ShellPieces word(std::string_view enders) {
    ShellPieces pieces;
    bool is_in_text = false;
    for (char quote = '\0'; !is_at_end() && (quote != '\0' || !holds_text(enders, {&text_[at_], 1}));) {
      if (quote != '\'' && take("\\\n")) {
        is_in_text = false;
        continue;
      }
      const ValueOrigin origin = here();
      char letter = take();
      if (quote == '\0' ? letter == '"' || letter == '\'' : letter == quote) {
        quote = quote == '\0' ? letter : '\0';
        script_.open_quote = quote == '\0' ? std::nullopt : std::optional(origin);
      } else if (quote != '\'' && (letter == '$' || letter == '`')) {
        if (letter == '`') take_bracketed('\0', '`');
        letter == '`' ? append(pieces, {"", origin, "a command's output"}) : append_expansion(pieces);
        is_in_text = false;
      } else {
        if (quote != '\'' && letter == '\\') letter = take();
        if (!is_in_text) append(pieces, {"", origin});
        pieces.back().text += letter;
        is_in_text = letter != '\n';
      }
    }
    return pieces;
  }

  void skip_blanks() {
    while (true) {
      if (take(" ") || take("\t")) continue;
      // A space after the backslash is a slip of a paste, and the line is still meant to go on.
      const std::size_t next = text_.find_first_not_of(" \t", at_ + 1);
      if (peek() != '\\' || next == std::string::npos || text_[next] != '\n') break;
      while (at_ <= next) take();
    }
    if (peek() != '#') return;
    while (!is_at_end() && peek() != '\n') take();
  }

  /// After "(".
  ShellPieces array() {
    ShellPieces pieces;
    for (skip_blanks(); !is_at_end() && !take(")"); skip_blanks()) {
      if (take("\n")) continue;
      append(pieces, {" ", here()});
      std::ranges::move(word(" \t\n)"), std::back_inserter(pieces));
    }
    return pieces;
  }

  Truth runs() const {
    Truth all = Truth::yes;
    for (const Branch& branch : branches_) all = joined_truth(all, branch.runs, Truth::no);
    return all;
  }

  void assign(const std::string& name, ShellPieces value, bool appends) {
    if (runs() == Truth::no) return;
    if (runs() == Truth::unknown || follows_test_) {
      // Flags that may be left out are a guess; a value with another in its place is none to go by.
      const bool adds_flags = holds_text(text_of_pieces(value), "--");
      if (!adds_flags) value = {{"", here(), "$" + name.substr(0, 40) + " under a condition"}};
      for (RawSetting& piece : value) piece.origin.is_guess = true;
    }
    if (!appends) variables_[name].clear();
    std::ranges::move(value, std::back_inserter(variables_[name]));
  }

  bool take_assignment() {
    const std::size_t start = at_;
    const std::string name = take_name();
    const bool appends = !name.empty() && take("+=");
    if (!appends && (name.empty() || !take("="))) {
      at_ = start;
      return false;
    }
    assign(name, take("(") ? array() : word(" \t\n;"), appends);
    return true;
  }

  /// The words up to the end of a line or a semicolon, with && and || among them.
  std::vector<ShellPieces> statement() {
    std::vector<ShellPieces> words;
    bool is_at_start = true;
    follows_test_ = false;
    for (skip_blanks(); !is_at_end() && !take("\n") && !take(";"); skip_blanks()) {
      if (is_at_start && take_assignment()) continue;
      ShellPieces next = word(" \t\n;");
      const std::string text = text_of_pieces(next);
      if (is_at_start && take_keyword(text)) continue;
      is_at_start = text == "&&" || text == "||";
      follows_test_ |= is_at_start && text_of_pieces(words.empty() ? next : words.front()).starts_with('[');
      words.push_back(std::move(next));
    }
    return words;
  }

  /// Those that an assignment may follow.
  bool take_keyword(const std::string& text) {
    if (text == "else" && !branches_.empty()) enter(Truth::yes);
    const bool is_case_label = text.ends_with(')') && !holds_text(text, "(");
    return is_case_label || holds_text(" else then do { export local declare readonly -a -x env ", " " + text + " ");
  }

  void enter(Truth condition) {
    Branch& branch = branches_.back();
    const Truth is_reached = branch.earlier_ran == Truth::unknown
                                 ? Truth::unknown
                                 : (branch.earlier_ran == Truth::yes ? Truth::no : Truth::yes);
    branch = {joined_truth(is_reached, condition, Truth::no), joined_truth(branch.earlier_ran, condition, Truth::yes)};
  }

  static Truth condition_truth(std::span<const ShellPieces> words) {
    Truth all = Truth::yes;
    Truth decisive = Truth::no;
    for (std::size_t start = 0, end = 0; end <= words.size(); ++end) {
      const std::string sign = end < words.size() ? text_of_pieces(words[end]) : "&&";
      if (sign != "&&" && sign != "||") continue;
      all = joined_truth(all, comparison_truth(words.subspan(start, end - start)), decisive);
      decisive = sign == "&&" ? Truth::no : Truth::yes;
      start = end + 1;
    }
    return all;
  }

  /// What `cat <<EOF` writes out is no command of this script's.
  void skip_here_document(const std::vector<ShellPieces>& words) {
    std::string command;
    for (const ShellPieces& one : words) command += text_of_pieces(one) + " ";
    const std::vector<std::string> names = names_in(text_after(command, "<<").value_or(""));
    for (bool has_ended = names.empty() || holds_text(command, "<<<"); !has_ended && !is_at_end();) {
      std::string line;
      while (!is_at_end() && !take("\n")) line += take();
      has_ended = without_spaces(line) == names.front();
    }
  }

  void run(const std::vector<ShellPieces>& words) {
    if (words.empty()) return;
    const std::string first = text_of_pieces(words.front());
    if (first == "if" || first == "case") {
      if (std::ssize(branches_) == max_shell_depth) throw here().error("conditions are nested over 32 deep");
      branches_.emplace_back();
    }
    if ((first == "if" || first == "elif") && !branches_.empty()) enter(condition_truth(std::span(words).subspan(1)));
    if ((first == "fi" || first == "esac") && !branches_.empty()) branches_.pop_back();
    if (first == "for" && words.size() > 1) variables_.erase(text_of_pieces(words[1]));
    if (first == "cat") return skip_here_document(words);
    if (runs() == Truth::no || first == "echo" || first == "printf") return;
    ShellWords& command = script_.commands.emplace_back();
    for (const ShellPieces& one : words) split_into_words(one, command);
  }

  std::string name_;
  std::string text_;
  std::size_t at_ = 0;
  int line_ = 1;
  int depth_ = 0;
  std::size_t pieces_ = 0;
  std::size_t bytes_ = 0;
  bool follows_test_ = false;  // as in: [ -n "$X" ] && TP=2
  std::map<std::string, ShellPieces> variables_;
  std::vector<Branch> branches_;
  ShellScript script_;
};

}  // namespace

ShellScript read_shell_script(const JobText& file, const std::map<std::string, ShellWords>& known) {
  return ShellReader(file, known).read();
}

}  // namespace ringsim
