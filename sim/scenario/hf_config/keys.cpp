#include "sim/scenario/hf_config/keys.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "sim/core/files.hpp"

namespace ringsim {
namespace {

/// The lines of each dotted key of the two outer levels; several where it is repeated.
using KeyLines = std::map<std::string, std::vector<int>>;

/// Where each key, as written with its quotes, first occurs.
using KeyOffsets = std::unordered_map<std::string, std::size_t>;

std::size_t past_string(std::string_view text, std::size_t opening_quote) {
  std::size_t at = opening_quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t non_finite_length(std::string_view rest) {
  for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
    if (rest.starts_with(word)) return word.size();
  }
  return 0;
}

/// Quotes Python's bare Infinity and NaN, which JSON lacks. The same pass finds the keys' lines and bounds the depth.
std::string strict_json(std::string_view text, const std::string& label, KeyLines& lines, KeyOffsets& offsets) {
  std::string strict;
  std::string_view last_string;
  std::string_view last_quoted;
  std::string outer_key;
  int depth = 0;
  int line = 1;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (const std::size_t length = non_finite_length(text.substr(at)); length > 0) {
      strict.append("\"").append(text.substr(at, length)).append("\"");
      at += length;
      continue;
    }
    const std::string_view token = text.substr(at, letter == '"' ? past_string(text, at) - at : 1);
    if (letter == '"') last_string = token.substr(1, std::min<std::size_t>(token.size() - 2, 100));
    if (letter == '"') last_quoted = token;
    if (letter == ':') offsets.try_emplace(std::string(last_quoted), at);
    if (letter == '\n') ++line;
    if (letter == '}' || letter == ']') --depth;
    if ((letter == '{' || letter == '[') && ++depth > max_config_depth) {
      throw InputError(fmt::format("{}:{}: nested over {} deep", label, line, max_config_depth));
    }
    if (letter == ':' && depth == 1) lines[outer_key = last_string].push_back(line);
    if (letter == ':' && depth == 2) lines[fmt::format("{}.{}", outer_key, last_string)].push_back(line);
    strict.append(token);
    at += token.size();
  }
  return strict;
}

bool is_whole_within(const nlohmann::json& value, int min, int max) {
  if (!value.is_number()) return false;
  const auto number = value.get<double>();
  return number >= min && number <= max && number == std::floor(number);
}

}  // namespace

struct ConfigKeys::File {
  std::string label;
  std::unique_ptr<nlohmann::json> root;
  KeyLines lines;
  KeyOffsets offsets;
  std::set<std::string> read;
};

ConfigKeys::ConfigKeys(const std::filesystem::path& file) : file_(std::make_shared<File>()) {
  file_->label = file.string();
  const std::string text =
      strict_json(read_text_file(file, max_config_bytes), file_->label, file_->lines, file_->offsets);
  try {
    file_->root = std::make_unique<nlohmann::json>(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& problem) {
    const std::string_view message = problem.what();
    throw InputError(fmt::format("{}: not valid JSON: {:.300}", file_->label, message.substr(message.find(' ') + 1)));
  }
  object_ = file_->root.get();
  if (!object_->is_object()) throw InputError(file_->label + ": expected a JSON object of the model's settings");
}

const nlohmann::json* ConfigKeys::peek(std::string_view key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const nlohmann::json* ConfigKeys::take(std::string_view key) const {
  const std::string dotted = prefix_ + std::string(key);
  file_->read.insert(dotted);
  if (const auto found = file_->lines.find(dotted); found != file_->lines.end() && found->second.size() > 1) {
    throw error(key, fmt::format("repeated on line {}; keep one", found->second[1]));
  }
  return peek(key);
}

InputError ConfigKeys::error(std::string_view key, std::string_view problem) const {
  std::string dotted = prefix_ + std::string(key);
  if (dotted.ends_with('.')) dotted.pop_back();
  // A key that is absent or deep takes the line of the nearest one around it.
  std::string outer = dotted;
  while (!file_->lines.contains(outer) && outer.find('.') != std::string::npos) outer.resize(outer.rfind('.'));
  const auto found = file_->lines.find(outer);
  const std::string line = found == file_->lines.end() ? "" : fmt::format(":{}", found->second.front());
  return InputError{fmt::format("{}{}: {:.200}{}{}", file_->label, line, dotted, dotted.empty() ? "" : ": ", problem)};
}

InputError ConfigKeys::wrong_value(std::string_view key, std::string_view expected) const {
  return error(key, fmt::format("expected {}, not {:.60}", expected, peek(key)->dump()));
}

ConfigKeys ConfigKeys::with_defaults(std::initializer_list<std::pair<std::string_view, int>> defaults) const {
  ConfigKeys same = *this;
  same.defaults_.insert(same.defaults_.end(), defaults);
  return same;
}

const int* ConfigKeys::default_of(std::string_view key) const {
  const auto found = std::ranges::find(defaults_, key, &std::pair<std::string_view, int>::first);
  return found == defaults_.end() || object_->contains(key) ? nullptr : &found->second;
}

bool ConfigKeys::is_text(std::string_view key) const { return has(key) && peek(key)->is_string(); }

bool ConfigKeys::is_section(std::string_view key) const { return has(key) && peek(key)->is_object(); }

ConfigKeys ConfigKeys::section(std::string_view key) const {
  static const nlohmann::json empty = nlohmann::json::object();
  const nlohmann::json* value = take(key);
  if (value != nullptr && !value->is_object()) throw wrong_value(key, "an object");
  ConfigKeys inner = *this;
  inner.object_ = value != nullptr ? value : &empty;
  inner.prefix_.append(key).append(".");
  inner.defaults_.clear();
  return inner;
}

std::vector<ConfigKeys> ConfigKeys::sections(std::string_view key) const {
  std::vector<ConfigKeys> all;
  const nlohmann::json* value = take(key);
  if (value == nullptr) return all;
  if (!value->is_array() || !std::ranges::all_of(*value, &nlohmann::json::is_object)) {
    throw wrong_value(key, "a list of objects");
  }
  for (const nlohmann::json& item : *value) {
    ConfigKeys& inner = all.emplace_back(*this);
    inner.object_ = &item;
    inner.prefix_ += fmt::format("{}.{}.", key, all.size() - 1);
    inner.defaults_.clear();
  }
  return all;
}

std::vector<std::string> ConfigKeys::names() const {
  std::multimap<std::size_t, std::string> by_offset;
  for (auto entry = object_->begin(); entry != object_->end(); ++entry) {
    const auto found = file_->offsets.find(nlohmann::json(entry.key()).dump());
    by_offset.emplace(found == file_->offsets.end() ? 0 : found->second, entry.key());
  }
  std::vector<std::string> all;
  all.reserve(by_offset.size());
  for (auto& [offset, name] : by_offset) all.push_back(std::move(name));
  return all;
}

bool ConfigKeys::has(std::string_view key) const { return peek(key) != nullptr; }

bool ConfigKeys::is_null(std::string_view key) const { return object_->contains(key) && !has(key); }

std::string_view ConfigKeys::spelling(std::initializer_list<std::string_view> keys) const {
  const auto* used = std::ranges::find_if(keys, [&](std::string_view key) { return has(key); });
  if (used == keys.end()) return *keys.begin();
  for (const std::string_view other : keys) {
    if (take(other) != nullptr && *peek(other) != *peek(*used)) {
      throw error(other, fmt::format("means the same as {}, but differs from it; keep one", *used));
    }
  }
  return *used;
}

int ConfigKeys::size(std::string_view key, int max, int min) const {
  if (!has(key) && default_of(key) == nullptr) throw error(key, "missing, and it has no default");
  return size_or(key, 0, max, min);
}

int ConfigKeys::size_or(std::string_view key, int fallback, int max, int min) const {
  const nlohmann::json* value = take(key);
  if (const int* usual = default_of(key)) {
    if (*usual > max) throw error(key, fmt::format("missing, and its default of {} is above {}", *usual, max));
    return *usual;
  }
  if (value == nullptr) return fallback;
  if (!is_whole_within(*value, min, max)) throw wrong_value(key, fmt::format("a whole number from {} to {}", min, max));
  return value->get<int>();
}

double ConfigKeys::number_or(std::string_view key, double fallback, double max) const {
  const nlohmann::json* value = take(key);
  if (value == nullptr) return fallback;
  if (!value->is_number() || value->get<double>() <= 0 || value->get<double>() > max) {
    throw wrong_value(key, fmt::format("a number above 0 and up to {}", max));
  }
  return value->get<double>();
}

bool ConfigKeys::flag(std::string_view key, bool fallback) const {
  const nlohmann::json* value = take(key);
  if (const int* usual = default_of(key)) return *usual != 0;
  if (value != nullptr && !value->is_boolean()) throw wrong_value(key, "true or false");
  return value != nullptr ? value->get<bool>() : fallback;
}

std::string ConfigKeys::text(std::string_view key) const {
  const nlohmann::json* value = take(key);
  if (value != nullptr && !value->is_string()) throw wrong_value(key, "a string");
  return value != nullptr ? value->get<std::string>() : "";
}

std::vector<std::string> ConfigKeys::texts(std::string_view key) const {
  const nlohmann::json* value = take(key);
  if (value == nullptr) return {};
  if (!value->is_array() || !std::ranges::all_of(*value, &nlohmann::json::is_string)) {
    throw wrong_value(key, "a list of strings");
  }
  return {value->begin(), value->end()};
}

std::vector<std::string> ConfigKeys::nested_texts(std::string_view key) const {
  std::vector<std::string> all;
  if (take(key) == nullptr) return all;
  for (const nlohmann::json& inner : *peek(key)) {
    for (const nlohmann::json& item : inner) {  // a single value iterates over itself
      if (!item.is_string()) throw wrong_value(key, "lists of strings");
      all.push_back(item.get<std::string>());
    }
  }
  return all;
}

std::vector<int> ConfigKeys::indices(std::string_view key) const {
  const nlohmann::json* value = take(key);
  if (value == nullptr) return {};
  const auto is_index = [](const nlohmann::json& item) { return is_whole_within(item, 0, 1'000'000); };
  if (!value->is_array() || !std::ranges::all_of(*value, is_index)) throw wrong_value(key, "a list of whole numbers");
  return {value->begin(), value->end()};
}

int ConfigKeys::length(std::string_view key) const { return has(key) ? static_cast<int>(take(key)->size()) : 0; }

bool ConfigKeys::equals(std::string_view key, std::string_view word) const {
  return is_text(key) && peek(key)->get_ref<const std::string&>() == word;
}

bool ConfigKeys::is_set_but_unread(std::string_view key) const {
  const nlohmann::json* value = peek(key);
  if (value == nullptr || file_->read.contains(prefix_ + std::string(key))) return false;
  return !value->empty() && *value != nlohmann::json(false) && *value != 0;
}

}  // namespace ringsim
