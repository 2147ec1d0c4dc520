#include "sim/scenario/presets/presets.hpp"

#include <algorithm>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"

namespace ringsim {

Presets::Presets(const std::filesystem::path& data_dir, ModelConfigs model_configs)
    : data_dir_(data_dir.lexically_normal()), model_configs_(std::move(model_configs)) {
  for (const PresetKind kind : preset_kinds) {
    watch_.add(folder(kind));
    std::vector<Preset>& listed = listed_[kind];
    std::error_code error;
    std::filesystem::recursive_directory_iterator entry(folder(kind), error);
    if (error && error != std::errc::no_such_file_or_directory) is_whole_ = false;
    for (; entry != std::filesystem::recursive_directory_iterator(); ++entry) {
      const std::filesystem::path& file = entry->path();
      if (entry->is_directory(error)) watch_.add(file);
      if (!file.native().ends_with(".yaml")) continue;
      files_.insert(file.native());
      if (entry.depth() == 0) listed.push_back({file.stem().string(), file});
      if (entry.depth() > 0 && kind == PresetKind::software) keep_launch_text(file);
    }
    std::ranges::sort(listed, {}, &Preset::name);
  }
}

void Presets::keep_launch_text(const std::filesystem::path& file) {
  watch_.add(file);
  try {
    launch_texts_[file] = read_installed_file(file, max_document_bytes);
  } catch (const InputError&) {
    is_whole_ = false;  // document() says why, to whoever needs that file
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
  watch_.add(file);
  const auto kept = launch_texts_.find(file.lexically_normal());
  const auto read = holds(file) ? read_installed_file : read_text_file;
  const std::string text = kept != launch_texts_.end() ? kept->second : read(file, max_document_bytes);
  return documents_.emplace(file, document_of(text, {file.string(), file.parent_path()})).first->second;
}

const Node* Presets::launch_rules(const std::string& name) const {
  const std::filesystem::path file = folder(PresetKind::software) / "launch" / (name + ".yaml");
  return holds(file) ? &document(file) : nullptr;
}

bool Presets::is_current() const {
  const std::scoped_lock lock(mutex_);
  return is_whole_ && !watch_.may_have_changed();
}

}  // namespace ringsim
