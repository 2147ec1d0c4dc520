#include "sim/scenario/hf_config/module_patterns.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <regex>
#include <set>
#include <unordered_map>
#include <vector>

#include "sim/core/errors.hpp"

namespace ringsim {

struct ModulePattern {
  int rank = 0;
  std::string glob;  // empty for a plain name
  std::optional<std::regex> regex;
  std::string needle;  // the literal text after a leading wildcard, which a match must contain
  std::int64_t work = 0;
};

struct StemHash : std::hash<std::string_view> {
  using is_transparent = void;
};

namespace {

// Work is counted in searches of a name for a needle. Trying a glob, or one letter of an expression, is several.
constexpr std::int64_t wildcard_work = 8;
constexpr std::int64_t most_pattern_work = 32'000'000;

// Some expressions would backtrack for ever. libstdc++ can search without that; libc++ gives up by itself, and throws.
#ifdef __GLIBCXX__
constexpr auto bounded_search = std::regex_constants::__polynomial;
#else
constexpr std::regex::flag_type bounded_search{};
#endif

bool matches_start(const std::regex& regex, const std::string& name) {
  try {
    return std::regex_search(name, regex, std::regex_constants::match_continuous);
  } catch (const std::regex_error&) {
    throw InputError("a regular expression takes too long to try; list the modules by name");
  }
}

/// The text that every match starts with. A bare dot there is taken for the dot that was meant.
std::string regex_stem(std::string_view regex) {
  int depth = 0;
  for (const char letter : regex) {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (letter == '|' && depth == 0) return "";
  }
  std::string stem;
  for (std::size_t at = regex.starts_with('^') ? 1 : 0; at < regex.size(); ++at) {
    if (regex.substr(at).starts_with("\\.")) ++at;
    const char letter = regex[at];
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_' && letter != '.') {
      if (!stem.empty() && std::string_view("*?+{").find(letter) != std::string_view::npos) stem.pop_back();
      break;
    }
    stem += letter;
  }
  return stem;
}

/// One of the name's parts begins at `start`, with the pattern's stem.
bool matches_module(const ModulePattern& pattern, const std::string& name, std::size_t start, std::size_t stem_length) {
  if (pattern.regex) return matches_start(*pattern.regex, name);
  if (pattern.glob.empty()) return start + stem_length == name.size() || name[start + stem_length] == '.';
  return fnmatch(pattern.glob.c_str(), &name[start], 0) == 0 ||
         fnmatch((pattern.glob + ".*").c_str(), &name[start], 0) == 0;
}

}  // namespace

/// Lists name tens of thousands of modules, so a pattern is tried only where its literal start occurs.
struct ModulePatterns::Index {
  std::unordered_map<std::string, std::vector<ModulePattern>, StemHash, std::equal_to<>> by_stem;
  std::set<std::size_t> stem_lengths;
  std::int64_t work = 0;

  void spend(std::int64_t more) {
    work += more;
    if (work > most_pattern_work) throw InputError("too many wildcard patterns to try; list the modules by name");
  }

  int highest_match_at(const std::string& name, std::size_t start) {
    int highest = -1;
    for (const std::size_t length : stem_lengths) {
      if (start + length > name.size()) break;
      const auto found = by_stem.find(std::string_view(name).substr(start, length));
      if (found == by_stem.end()) continue;
      for (const ModulePattern& pattern : found->second) {
        if (pattern.regex && start > 0) continue;
        spend(pattern.work > 0 ? 1 : 0);
        if (name.find(pattern.needle, start) == std::string::npos) continue;
        spend(pattern.work);
        if (matches_module(pattern, name, start, length)) highest = std::max(highest, pattern.rank);
      }
    }
    return highest;
  }
};

ModulePatterns::ModulePatterns() : index_(std::make_unique<Index>()) {}
ModulePatterns::~ModulePatterns() = default;

bool ModulePatterns::empty() const { return index_->by_stem.empty(); }

void ModulePatterns::add(std::string_view pattern, int rank) {
  if (pattern.size() > max_module_pattern_bytes) {
    throw InputError(fmt::format("'{:.60}' is longer than {} characters", pattern, max_module_pattern_bytes));
  }
  ModulePattern made{.rank = rank};
  std::string stem;
  if (pattern.starts_with("re:")) {
    pattern.remove_prefix(3);
    made.work = wildcard_work * (std::ssize(pattern) + 1);
    index_->spend(made.work);
    try {
      made.regex.emplace(std::string(pattern), std::regex::ECMAScript | std::regex::nosubs | bounded_search);
    } catch (const std::regex_error&) {
      throw InputError(fmt::format("'{:.60}' is not a regular expression that ringsim reads", pattern));
    }
    stem = regex_stem(pattern);
    if (pattern.starts_with(".*")) made.needle = regex_stem(pattern.substr(2));
  } else {
    while (pattern.starts_with('.')) pattern.remove_prefix(1);
    while (pattern.ends_with('.')) pattern.remove_suffix(1);
    if (pattern.ends_with(".weight")) pattern.remove_suffix(std::string_view(".weight").size());
    if (pattern.empty()) return;
    stem = pattern.substr(0, pattern.find_first_of("*?["));
    if (stem.size() < pattern.size()) {
      made.glob = pattern;
      made.work = wildcard_work;
      if (pattern.starts_with('*')) made.needle = pattern.substr(1, pattern.find_first_of("*?[", 1) - 1);
    }
  }
  index_->stem_lengths.insert(stem.size());
  std::vector<ModulePattern>& alike = index_->by_stem[stem];
  if (made.work == 0 && !alike.empty() && alike.back().work == 0) {
    alike.back().rank = std::max(alike.back().rank, rank);  // a repeated name
  } else {
    alike.push_back(std::move(made));
  }
}

int ModulePatterns::highest_match(std::span<const std::string> names) {
  int highest = -1;
  for (const std::string& name : names) {
    for (std::size_t start = 0; start < name.size(); ++start) {
      if (start == 0 || name[start - 1] == '.') highest = std::max(highest, index_->highest_match_at(name, start));
    }
  }
  return highest;
}

}  // namespace ringsim
