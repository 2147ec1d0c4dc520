#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/import/jobs/job_settings.hpp"
#include "sim/workload/traits.hpp"

namespace ringsim {

/// YAML text, from a number, a flag or one of the importer's own words.
struct DraftValue {
  DraftValue(std::string words) : text(std::move(words)) {}
  DraftValue(const char* words) : text(words) {}
  DraftValue(bool flag) : text(flag ? "true" : "false") {}
  DraftValue(int number) : text(std::to_string(number)) {}
  DraftValue(std::int64_t number) : text(std::to_string(number)) {}
  DraftValue(double number);
  DraftValue(const std::vector<int>& list);
  DraftValue(const std::vector<std::string>& list);

  std::string text;
};

struct DraftEntry {
  std::string key;    // dotted
  std::string value;  // empty: the key is only marked
  ValueOrigin origin;
  std::string remark;
  bool is_assumed = false;
};

/// A scenario while it is worked out, with the reason for each value.
struct JobDraft {
  std::vector<Setting> given;  // the user's, which are applied last
  std::vector<DraftEntry> entries;
  std::vector<DraftEntry> not_modelled;  // `value` names the setting
  std::vector<Feature> features;         // that the framework has, whether or not its preset offers them
  std::vector<std::string> notes;
  /// Set where the file that would override the framework's defaults is not among those given.
  std::string defaults_doubt;
  /// Set where an option contradicts the files, so that what they measured is not of this scenario.
  std::string other_job;

  /// Replaces any earlier value. With no origin, it is the framework's default.
  void set(const std::string& key, DraftValue value, const ValueOrigin& origin, const std::string& remark = "");
  template <typename Value>
  void set(const std::string& key, const Sourced<Value>& read) {
    set(key, *read, read.origin);
  }
  /// A value that follows from how the framework works.
  void imply(const std::string& key, DraftValue value, const std::string& why);
  void assume(const std::string& key, DraftValue value, const std::string& why, const ValueOrigin& origin = {});
  /// Names a setting that changes the cost, and that ringsim lacks.
  void lacks(const std::string& setting, const ValueOrigin& origin);
  void lacks_if(const Sourced<bool>& is_on, const std::string& setting) {
    if (*is_on) lacks(setting, is_on.origin);
  }

  const DraftEntry* find(const std::string& key) const;
  /// Whether a setting of the user's replaces the key.
  bool is_given(const std::string& key) const;
  /// The user's count at the key, or else the draft's.
  std::optional<std::int64_t> count_at(const std::string& key) const;
};

}  // namespace ringsim
