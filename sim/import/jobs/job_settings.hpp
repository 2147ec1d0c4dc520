#pragma once

// A framework's settings under its own names, from all the files. Their text leaves only as a number, a flag or one of
// the caller's own words, so nothing else of a file can reach a scenario or a message.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/errors.hpp"

namespace ringsim {

struct ValueOrigin {
  std::string file;  // empty: no file gives the value
  int line = 0;
  bool is_guess = false;  // the file allows another, as ${TP:-2} does

  std::string text() const;
  InputError error(std::string_view problem) const;
};

template <typename Value>
struct Sourced {
  Value value{};
  ValueOrigin origin = {};

  bool is_given() const { return !origin.file.empty(); }
  const Value& operator*() const { return value; }
};

inline constexpr std::string_view section_text = "{...}";

struct RawSetting {
  std::string text;  // a list's items, with spaces or commas between; section_text for a mapping
  ValueOrigin origin;
  std::string unresolved = {};  // the variable or expression that hides the value
};

/// A log says what ran, and a command line overrides a config.
enum class Authority { config, command_line, log };

/// The settings of one file, or of one command in it. A later value replaces an earlier one.
class SettingSource {
 public:
  /// `matches_ends`: a name also finds those that end in it, since a script's variables are the user's to name.
  explicit SettingSource(Authority authority, bool matches_ends = false)
      : authority_(authority), matches_ends_(matches_ends) {}

  void set(const std::string& name, RawSetting value);
  void set_number(const std::string& name, std::optional<double> value, const ValueOrigin& origin);
  const RawSetting* find(std::string_view name) const;
  Authority authority() const { return authority_; }
  bool empty() const { return values_.empty(); }

 private:
  struct Entry {
    RawSetting setting;
    int order = 0;
  };
  Authority authority_;
  bool matches_ends_;
  int entries_ = 0;
  std::map<std::string, Entry, std::less<>> values_;
};

/// `names` is one name, or its spellings with bars between. None, null, auto and -1 count as not set. Where files
/// disagree the one with more authority holds, and a conflict is noted; between equals it is an InputError.
class JobSettings {
 public:
  void add(SettingSource source) { sources_.push_back(std::move(source)); }

  /// Whatever it holds, even None.
  const RawSetting* raw(std::string_view names) const;
  bool has(std::string_view names) const;
  /// A mapping with something in it, which is no value itself.
  bool has_section(std::string_view names) const;

  Sourced<double> number(std::string_view names, double otherwise = 0) const;
  /// From 0 to 2^31 - 1.
  Sourced<std::int64_t> count(std::string_view names, std::int64_t otherwise = 0) const;
  /// From 1 to a million, so that a product of three is safe.
  Sourced<std::int64_t> degree(std::string_view names, std::int64_t otherwise = 1) const;
  Sourced<bool> flag(std::string_view names, bool otherwise = false) const;
  /// One of `choices`, or "other". Letter case, quotes and a qualifier such as "torch." are ignored.
  Sourced<std::string> word(std::string_view names, const std::vector<std::string_view>& choices,
                            std::string_view otherwise = "") const;
  /// For a pattern or a list, which the caller must not quote. Empty if it is not set. Files are not compared.
  Sourced<std::string> text(std::string_view names) const;
  /// The same where files should spell it alike, so that a difference is a conflict.
  Sourced<std::string> name(std::string_view names) const;
  /// Whether the value holds this text, in any letter case.
  Sourced<bool> mentions(std::string_view names, std::string_view part) const;

  const std::vector<std::string>& conflicts() const { return conflicts_; }

 private:
  /// `normalise` gives the text by which files are compared.
  Sourced<std::string> agreed(std::string_view names, const std::function<std::string(const RawSetting&)>& normalise,
                              bool may_quote = true) const;

  std::vector<SettingSource> sources_;
  mutable std::vector<std::string> conflicts_;
};

}  // namespace ringsim
