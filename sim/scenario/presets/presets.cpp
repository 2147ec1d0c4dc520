#include "sim/scenario/presets/presets.hpp"

#include <algorithm>

#include "sim/core/files.hpp"

namespace ringsim {

std::vector<Preset> presets_in(const std::filesystem::path& folder) {
  std::vector<Preset> found;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".yaml") found.push_back({entry.path().stem().string(), entry.path()});
  }
  std::ranges::sort(found, {}, &Preset::name);
  return found;
}

Presets::Presets(std::filesystem::path data_dir) : data_dir_(std::move(data_dir)) {
  for (const PresetKind kind : preset_kinds) listed_[kind] = presets_in(folder(kind));
  launch_rules_ = listed_launch_rules();
}

std::filesystem::path Presets::folder(PresetKind kind) const {
  constexpr std::array<const char*, preset_kinds.size()> names{"models", "clusters", "gpus", "software"};
  return data_dir_ / names.at(static_cast<std::size_t>(kind));
}

std::optional<Preset> Presets::find(PresetKind kind, std::string_view name) const {
  const std::string wanted = lower_case(name);
  for (const Preset& preset : all(kind)) {
    if (lower_case(preset.name) == wanted) return preset;
  }
  return std::nullopt;
}

const Node& Presets::document(const std::filesystem::path& file) const {
  const std::scoped_lock lock(mutex_);
  if (!read_.contains(file)) {
    const std::string text = read_text_file(file, max_document_bytes);
    read_.emplace(file, ReadFile{text, document_of(text, {file.string(), file.parent_path()})});
  }
  return read_.at(file).document;
}

const Node* Presets::launch_rules(std::string_view software) const {
  const auto found = std::ranges::find(launch_rules_, software, &Preset::name);
  return found == launch_rules_.end() ? nullptr : &document(found->file);
}

bool Presets::is_current() const {
  const auto is_as_listed = [&](PresetKind kind) { return presets_in(folder(kind)) == all(kind); };
  // By its text, since two edits in quick succession can leave a file the same size and time.
  const auto is_as_read = [](const auto& entry) {
    try {
      return read_text_file(entry.first, max_document_bytes) == entry.second.text;
    } catch (const InputError&) {
      return false;
    }
  };
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(preset_kinds, is_as_listed) && listed_launch_rules() == launch_rules_ &&
         std::ranges::all_of(read_, is_as_read);
}

}  // namespace ringsim
