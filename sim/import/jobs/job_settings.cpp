#include "sim/import/jobs/job_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/dump_text.hpp"
#include "sim/core/names.hpp"
#include "sim/import/jobs/job_text.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_source_settings = 200'000;

std::string_view first_spelling(std::string_view names) { return names.substr(0, names.find('|')); }

bool stands_for_unset(const RawSetting& setting) {
  if (!setting.unresolved.empty() || setting.text.size() > 16) return false;
  const std::string text = lower_case(setting.text);
  return text.empty() || text == "none" || text == "null" || text == "auto" || text == "-1" || text == "[]" ||
         text == "attnbackend.auto" || text == section_text;
}

const RawSetting* find_spelling(const SettingSource& source, std::string_view names) {
  const RawSetting* unset = nullptr;
  while (!names.empty()) {
    const std::string_view name = first_spelling(names);
    const RawSetting* found = source.find(name);
    if (found != nullptr && !stands_for_unset(*found)) return found;
    if (unset == nullptr) unset = found;
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return unset;
}

void require_resolved(const RawSetting& setting, std::string_view names) {
  if (setting.unresolved.empty()) return;
  throw setting.origin.error(fmt::format(
      "{} comes from {}, which this file does not settle, and nothing is run to find out; write the value into a copy "
      "of the file, or import the job's log",
      first_spelling(names), setting.unresolved));
}

}  // namespace

std::string ValueOrigin::text() const { return line > 0 ? fmt::format("{}:{}", file, line) : file; }

InputError ValueOrigin::error(std::string_view problem) const {
  return file.empty() ? InputError(std::string(problem)) : dump_error(file, line, problem);
}

void SettingSource::set(const std::string& name, RawSetting value) {
  if (values_.size() == max_source_settings) throw value.origin.error("over 200,000 settings");
  values_[name] = {std::move(value), ++entries_};
}

void SettingSource::set_number(const std::string& name, std::optional<double> value, const ValueOrigin& origin) {
  if (value) set(name, {fmt::format("{}", *value), origin});
}

const RawSetting* SettingSource::find(std::string_view name) const {
  if (!matches_ends_) {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &found->second.setting;
  }
  const Entry* last = nullptr;
  for (const auto& [full, entry] : values_) {
    const bool matches = full.ends_with(name) && (full == name || full[full.size() - name.size() - 1] == '.');
    if (matches && (last == nullptr || entry.order > last->order)) last = &entry;
  }
  return last == nullptr ? nullptr : &last->setting;
}

const RawSetting* JobSettings::raw(std::string_view names) const {
  const RawSetting* best = nullptr;
  std::tuple best_rank{false, Authority::config, false};
  for (const SettingSource& source : sources_) {
    const RawSetting* found = find_spelling(source, names);
    if (found == nullptr) continue;
    // A log's None is a fact, where its -1 or auto leaves the value to be worked out.
    const bool is_set = !stands_for_unset(*found);
    const bool is_logged_none = source.authority() == Authority::log && lower_case(found->text) == "none";
    const std::tuple rank{is_set || is_logged_none, source.authority(), is_set};
    if (best != nullptr && rank <= best_rank) continue;
    best = found;
    best_rank = rank;
  }
  return best;
}

bool JobSettings::has(std::string_view names) const {
  const RawSetting* found = raw(names);
  return found != nullptr && !stands_for_unset(*found);
}

bool JobSettings::has_section(std::string_view names) const {
  return std::ranges::any_of(sources_, [&](const SettingSource& source) {
    const RawSetting* found = find_spelling(source, names);
    return found != nullptr && found->text == section_text;
  });
}

Sourced<std::string> JobSettings::agreed(std::string_view names,
                                         const std::function<std::string(const RawSetting&)>& normalise,
                                         bool may_quote) const {
  const RawSetting* best = raw(names);
  if (best == nullptr) return {};
  require_resolved(*best, names);
  const std::string value = stands_for_unset(*best) ? "not set" : normalise(*best);
  const Authority authority = std::ranges::find_if(sources_, [&](const SettingSource& source) {
                                return find_spelling(source, names) == best;
                              })->authority();
  for (const SettingSource& source : sources_) {
    const RawSetting* other = find_spelling(source, names);
    if (other == nullptr || stands_for_unset(*other) || !other->unresolved.empty() || normalise(*other) == value)
      continue;
    const std::string conflict = may_quote ? fmt::format("{} is {} in {}, but {} in {}", first_spelling(names), value,
                                                         best->origin.text(), normalise(*other), other->origin.text())
                                           : fmt::format("{} differs between {} and {}", first_spelling(names),
                                                         best->origin.text(), other->origin.text());
    if (source.authority() == authority) throw InputError(conflict + "; give the files of one job");
    const std::string note =
        fmt::format("{}. The {} holds.", conflict, authority == Authority::log ? "log" : "command line");
    if (std::ranges::count(conflicts_, note) == 0) conflicts_.push_back(note);
  }
  return stands_for_unset(*best) ? Sourced<std::string>{} : Sourced<std::string>{value, best->origin};
}

Sourced<double> JobSettings::number(std::string_view names, double otherwise) const {
  const Sourced<std::string> found = agreed(names, [&](const RawSetting& setting) {
    const std::optional<double> value = number_of(setting.text);
    if (!value || *value < 0) throw setting.origin.error(fmt::format("{} is not a number", first_spelling(names)));
    return fmt::format("{}", *value);
  });
  return {found.is_given() ? *number_of(*found) : otherwise, found.origin};
}

Sourced<std::int64_t> JobSettings::count(std::string_view names, std::int64_t otherwise) const {
  const Sourced<double> found = number(names);
  if (*found != std::floor(*found) || *found > 2'147'483'647) {
    throw found.origin.error(fmt::format("{} must be a whole number below 2^31", first_spelling(names)));
  }
  return {found.is_given() ? static_cast<std::int64_t>(*found) : otherwise, found.origin};
}

Sourced<std::int64_t> JobSettings::degree(std::string_view names, std::int64_t otherwise) const {
  Sourced<std::int64_t> found = count(names, otherwise);
  if (found.is_given() && (*found < 1 || *found > 1'000'000)) {
    throw found.origin.error(fmt::format("{} must be from 1 to 1,000,000", first_spelling(names)));
  }
  return found;
}

Sourced<bool> JobSettings::flag(std::string_view names, bool otherwise) const {
  // A variable after a bare flag may be its value, but more often holds further flags.
  const RawSetting* bare = raw(names);
  if (bare != nullptr && !bare->unresolved.empty() && bare->text == "true")
    return {true, {bare->origin.file, bare->origin.line, true}};
  const Sourced<std::string> found = agreed(names, [](const RawSetting& setting) {
    const std::string text = lower_case(setting.text);
    return text == "false" || number_of(text) == 0 || text == "no" || text == "off" ? "false" : "true";
  });
  return {found.is_given() ? *found == "true" : otherwise, found.origin};
}

Sourced<std::string> JobSettings::word(std::string_view names, const std::vector<std::string_view>& choices,
                                       std::string_view otherwise) const {
  Sourced<std::string> found = agreed(names, [&](const RawSetting& setting) {
    std::string text = lower_case(setting.text);
    std::erase_if(text, [](char letter) { return holds_text("[]'\" ", {&letter, 1}); });
    text.erase(0, text.rfind('.') + 1);
    return std::ranges::count(choices, text) > 0 ? text : "other";
  });
  if (!found.is_given()) found.value = otherwise;
  return found;
}

Sourced<std::string> JobSettings::text(std::string_view names) const {
  if (!has(names)) return {};
  const RawSetting& found = *raw(names);
  require_resolved(found, names);
  return {found.text, found.origin};
}

Sourced<std::string> JobSettings::name(std::string_view names) const {
  agreed(names, [](const RawSetting& setting) { return squeezed_name(setting.text); }, false);
  return text(names);
}

Sourced<bool> JobSettings::mentions(std::string_view names, std::string_view part) const {
  const RawSetting* found = raw(names);
  if (found == nullptr) return {};
  return {holds_text(lower_case(found->text), part), found->origin};
}

}  // namespace ringsim
