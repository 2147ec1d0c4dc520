#include "sim/import/jobs/job_draft.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sim/core/units.hpp"
#include "sim/import/jobs/job_text.hpp"
#include "sim/scenario/import_marks_field.hpp"

namespace ringsim {

DraftValue::DraftValue(double number) : text(fmt::format("{}", number)) {}
DraftValue::DraftValue(const std::vector<int>& list) : text(fmt::format("[{}]", fmt::join(list, ", "))) {}
DraftValue::DraftValue(const std::vector<std::string>& list) : text(fmt::format("[{}]", fmt::join(list, ", "))) {}

void JobDraft::set(const std::string& key, DraftValue value, const ValueOrigin& origin, const std::string& remark) {
  DraftEntry entry{key, std::move(value.text), origin, remark};
  if (origin.is_guess) {
    entry.is_assumed = true;
    entry.remark = "the script may choose another when it runs";
  } else if (origin.file.empty() && remark.empty()) {
    entry.is_assumed = !defaults_doubt.empty();
    entry.remark = entry.is_assumed ? defaults_doubt : "the framework's default";
  }
  const auto earlier = std::ranges::find(entries, key, &DraftEntry::key);
  (earlier == entries.end() ? entries.emplace_back() : *earlier) = std::move(entry);
}

void JobDraft::imply(const std::string& key, DraftValue value, const std::string& why) {
  set(key, std::move(value), {}, why);
}

void JobDraft::assume(const std::string& key, DraftValue value, const std::string& why, const ValueOrigin& origin) {
  set(key, std::move(value), {origin.file, origin.line}, why);
  std::ranges::find(entries, key, &DraftEntry::key)->is_assumed = true;
}

void JobDraft::lacks(const std::string& setting, const ValueOrigin& origin) {
  if (std::ranges::count(not_modelled, setting, &DraftEntry::value) > 0) return;
  not_modelled.push_back({"", setting, origin, origin.file.empty() ? "the framework's default" : ""});
}

const DraftEntry* JobDraft::find(const std::string& key) const {
  const auto found = std::ranges::find(entries, key, &DraftEntry::key);
  return found == entries.end() ? nullptr : &*found;
}

bool JobDraft::is_given(const std::string& key) const {
  return std::ranges::any_of(given, [&](const Setting& setting) { return replaces_key(setting, key); });
}

std::optional<std::int64_t> JobDraft::count_at(const std::string& key) const {
  for (const Setting& setting : std::views::reverse(given)) {
    if (!replaces_key(setting, key)) continue;
    const Node value = parse_document(setting.value, setting.origin, setting.key);
    const bool is_section = setting.key.size() < key.size() && value.is_mapping();
    const Node* found = is_section ? value.find(key.substr(setting.key.size() + 1)) : &value;
    if (found == nullptr || !found->is_scalar() || (!is_section && setting.key != key)) return std::nullopt;
    const std::int64_t count = found->parse(parse_count);
    if (count < 1) throw found->error("must be at least 1");
    return count;
  }
  const DraftEntry* entry = find(key);
  const double count = entry == nullptr ? 0 : number_of(entry->value).value_or(0);
  return count >= 1 && count < 1e18 ? std::optional(static_cast<std::int64_t>(count)) : std::nullopt;
}

}  // namespace ringsim
