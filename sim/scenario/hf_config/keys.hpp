#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/core/errors.hpp"

namespace ringsim {

inline constexpr std::int64_t max_config_bytes = 32'000'000;  // a quantized checkpoint may list every expert's matrices
inline constexpr int max_config_depth = 32;

/// One object of a JSON file as Python writes it. Every getter throws an InputError with the file, line and key.
class ConfigKeys {
 public:
  explicit ConfigKeys(const std::filesystem::path& file);

  /// The same object, where the sizes and flags that the file leaves out have these values. Earlier defaults stay.
  ConfigKeys with_defaults(std::initializer_list<std::pair<std::string_view, int>> defaults) const;

  bool is_section(std::string_view key) const;
  bool is_text(std::string_view key) const;
  ConfigKeys section(std::string_view key) const;
  std::vector<ConfigKeys> sections(std::string_view key) const;  // of a list of objects

  std::vector<std::string> names() const;  // in the order that the file first has them
  bool has(std::string_view key) const;    // present and not null
  bool is_null(std::string_view key) const;
  /// The first of a key's spellings that the file uses, or else the first.
  std::string_view spelling(std::initializer_list<std::string_view> keys) const;

  int size(std::string_view key, int max, int min = 1) const;
  // These give the fallback, or nothing, for a key that is null, or absent and without a default.
  int size_or(std::string_view key, int fallback, int max, int min = 1) const;
  double number_or(std::string_view key, double fallback, double max) const;  // above 0
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<std::string> nested_texts(std::string_view key) const;  // of a list of lists
  std::vector<int> indices(std::string_view key) const;
  int length(std::string_view key) const;

  bool equals(std::string_view key, std::string_view word) const;
  /// Counts the key as read, since it has no effect here.
  void accept(std::string_view key) const { take(key); }
  /// Whether the key holds something other than null, false, 0 or nothing, and no getter has asked for it.
  bool is_set_but_unread(std::string_view key) const;

  /// An empty key stands for this object itself.
  InputError error(std::string_view key, std::string_view problem) const;

 private:
  struct File;

  const nlohmann::json* peek(std::string_view key) const;
  const nlohmann::json* take(std::string_view key) const;
  const int* default_of(std::string_view key) const;
  InputError wrong_value(std::string_view key, std::string_view expected) const;

  std::shared_ptr<File> file_;
  const nlohmann::json* object_ = nullptr;
  std::string prefix_;  // "text_config."
  std::vector<std::pair<std::string_view, int>> defaults_;
};

}  // namespace ringsim
