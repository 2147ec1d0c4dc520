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
  for (const PresetKind kind : preset_kinds) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder(kind), absent)) {
      if (entry.path().extension() != ".yaml") continue;
      try {
        texts_[entry.path().lexically_normal()] = read_text_file(entry.path(), max_document_bytes);
      } catch (const InputError&) {
        continue;  // document() says why, to whoever needs that file
      }
    }
  }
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
    const std::string text =
        holds(file) ? texts_.at(file.lexically_normal()) : read_text_file(file, max_document_bytes);
    read_.emplace(file, ReadFile{text, document_of(text, {file.string(), file.parent_path()})});
  }
  return read_.at(file).document;
}

const Node* Presets::launch_rules(const std::string& name) const {
  const std::filesystem::path file = folder(PresetKind::software) / "launch" / (name + ".yaml");
  return holds(file) ? &document(file) : nullptr;
}

bool Presets::is_current() const {
  const Presets now(data_dir_);
  // By its text, since two edits in quick succession can leave a file the same size and time.
  const auto is_as_read = [&](const auto& entry) {
    try {
      return holds(entry.first) || read_text_file(entry.first, max_document_bytes) == entry.second.text;
    } catch (const InputError&) {
      return false;
    }
  };
  const std::scoped_lock lock(mutex_);
  return now.listed_ == listed_ && now.texts_ == texts_ && std::ranges::all_of(read_, is_as_read);
}

}  // namespace ringsim
