#include "sim/scenario/presets/presets.hpp"

#include <algorithm>

#include "sim/core/file_seal.hpp"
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

Presets::Presets(std::filesystem::path data_dir, ModelConfigs model_configs)
    : data_dir_(std::move(data_dir)), model_configs_(std::move(model_configs)) {
  for (const PresetKind kind : preset_kinds) {
    watch_.add(folder(kind));
    listed_[kind] = presets_in(folder(kind));
    std::error_code error;
    const std::filesystem::recursive_directory_iterator entries(folder(kind), error);
    if (error && error != std::errc::no_such_file_or_directory) has_read_all_ = false;
    for (const auto& entry : entries) {
      const bool is_yaml = entry.path().extension() == ".yaml";
      if (is_yaml || entry.is_directory(error)) watch_.add(entry.path());
      if (!is_yaml) continue;
      try {
        texts_[entry.path().lexically_normal()] = read_installed_file(entry.path(), max_document_bytes);
      } catch (const InputError&) {
        has_read_all_ = false;  // document() says why, to whoever needs that file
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
  if (const auto known = documents_.find(file); known != documents_.end()) return known->second;
  const bool is_held = holds(file);
  if (!is_held) watch_.add(file);
  const std::string text = is_held ? texts_.at(file.lexically_normal()) : read_text_file(file, max_document_bytes);
  return documents_.emplace(file, document_of(text, {file.string(), file.parent_path()})).first->second;
}

const Node* Presets::launch_rules(const std::string& name) const {
  const std::filesystem::path file = folder(PresetKind::software) / "launch" / (name + ".yaml");
  return holds(file) ? &document(file) : nullptr;
}

bool Presets::is_current() const {
  const std::scoped_lock lock(mutex_);
  return has_read_all_ && !watch_.may_have_changed();
}

}  // namespace ringsim
