#include "sim/scenario/lengths/length_columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <regex>
#include <vector>

#include "sim/core/names.hpp"

namespace ringsim {
namespace {

/// In lower case. Anything but a letter ends a word, and so does the hump in numTokens.
std::vector<std::string> words_of_name(std::string_view name) {
  constexpr std::size_t longest_read = 400;
  std::vector<std::string> words(1);
  unsigned char previous = 0;
  for (const unsigned char letter : name.substr(0, longest_read)) {
    if (std::isalpha(letter) == 0 || (std::isupper(letter) != 0 && std::islower(previous) != 0)) words.emplace_back();
    if (std::isalpha(letter) != 0) words.back() += static_cast<char>(std::tolower(letter));
    previous = letter;
  }
  std::erase(words, "");
  return words;
}

struct NamePattern {
  explicit NamePattern(const char* text) : pattern(text) {}
  bool operator()(const std::string& word) const { return std::regex_match(word, pattern); }

  std::regex pattern;
};

bool names_tokens(const std::string& word) {
  static const NamePattern tokens("(?!.*tokeni[sz]er).*token.*|(n|num)?toks?");
  return tokens(word);
}

}  // namespace

LengthColumn length_column_named(std::string_view name) {
  static const NamePattern unit(
      "(n|num|len|text)?(char|character|codepoint|byte|word|letter|line|sentence|page|second|octet)s?(len|length|count)"
      "?|"
      "strlen|[kmg]i?b");
  // The length of one of these is what len() gives before a tokenizer has run.
  static const NamePattern raw("text|txt|content|body|str|string|utf|(text|content)len(gth)?");
  static const NamePattern scaled("k|b|ms|thousands?|millions?|log|[km]tok(en)?s?");
  static const NamePattern length(".*length.*|len(gh?t|s)?|len(seq|doc)|.*[^aeiou]lens?|(sequence|sample)lens?");
  static const NamePattern total("total|sum");
  static const NamePattern running("cum.*|cdf");
  static const NamePattern share(
      "share|fraction|frac|percent(age)?|pct|prob(ability)?|p|proportion|ratio|density|"
      "weights?|rel(ative)?");
  static const NamePattern count(
      "(n|num)?(doc|document|sample|sequence|seq|example|row|record|request|file|item|prompt|text|"
      "conversation)(s|count)|counts?|cnt|"
      "freq(uency|uencies)?|occurr?ences|quantity|qty");
  static const NamePattern number("n|num|number");
  static const NamePattern filler(
      "of|no|total|doc|document|sample|sequence|seq|example|row|record|request|value|"
      "file|item|prompt|text|conversation|id|star");
  static const NamePattern label("id|idx|index|row|no|name|uuid|url|path|file|filename");

  std::vector<std::string> words = words_of_name(name);
  const auto has = [&](const auto& pattern) { return std::ranges::any_of(words, std::cref(pattern)); };
  const bool is_per = std::ranges::count(words, "per") > 0;
  if (has(running)) return LengthColumn::running;
  if (has(unit) && (is_per || !has(names_tokens))) return LengthColumn::other_unit;
  if (has(share) || name.find('%') != std::string_view::npos) return LengthColumn::share;
  if (has(names_tokens) || has(length)) {
    if (has(scaled) || words.back() == "id" || name.ends_with("/s")) return LengthColumn::other_unit;
    if (has(raw) && !has(names_tokens)) return LengthColumn::other_unit;
    if (has(total)) return LengthColumn::total;
    return has(names_tokens) ? LengthColumn::tokens : LengthColumn::length;
  }
  if (has(count) &&
      std::ranges::all_of(words, [](const std::string& word) { return count(word) || number(word) || filler(word); })) {
    return LengthColumn::count;
  }
  if (name == "#" || (words.size() == 1 && has(number))) return LengthColumn::count_or_row;
  if (words.empty() || words.front() == "unnamed" || words == std::vector<std::string>{"no"})
    return LengthColumn::unnamed;
  return has(label) ? LengthColumn::label : LengthColumn::unknown;
}

bool reads_as_column_name(std::string_view line) {
  static const NamePattern measure("counts?|len|lengths?|sizes?|num|number|tokens");
  constexpr std::size_t most_words = 4;
  const std::vector<std::string> words = words_of_name(line);
  return words.size() <= most_words && line.find_first_of("0123456789,:") == std::string_view::npos &&
         std::ranges::count(words, "per") == 0 && std::ranges::any_of(words, std::cref(measure));
}

std::string other_unit_in(std::string_view title) {
  const std::vector<std::string> words = words_of_name(title);
  if (std::ranges::any_of(words, names_tokens)) return "";
  for (const std::string& word : words) {
    if (word == "chars" || word == "characters") return "characters";
    if (word == "bytes" || word == "words") return word;
  }
  return "";
}

bool is_summary_label(std::string_view cell) {
  constexpr std::array labels{"total", "totals", "grand total", "sum", "mean", "average"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return !cell.empty() && cell.front() > '9' && std::ranges::count(labels, lower_case(cell)) > 0;
}

}  // namespace ringsim
