#pragma once

#include <any>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/file_watch.hpp"
#include "sim/core/names.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

enum class PresetKind { model, cluster, gpu, software };
template <>
inline constexpr auto enum_names<PresetKind> = std::array{"model", "cluster", "gpu", "software"};

inline constexpr std::array preset_kinds{PresetKind::model, PresetKind::cluster, PresetKind::gpu, PresetKind::software};

/// A file NAME.yaml in the data folder. Its `description` key is the line that `ringsim list` shows.
struct Preset {
  std::string name;
  std::filesystem::path file;
};

/// The presets of one data folder. It lists them at once, and reads each once, on demand, so all that is resolved
/// against it agrees, whatever happens on disk meanwhile. Safe from several threads.
class Presets {
 public:
  using ModelConfigs = std::map<std::string, std::filesystem::path>;

  explicit Presets(const std::filesystem::path& data_dir, ModelConfigs model_configs = {});

  const std::filesystem::path& data_dir() const { return data_dir_; }
  std::filesystem::path folder(PresetKind kind) const;
  /// The caller's own names for config.json files.
  const ModelConfigs& model_configs() const { return model_configs_; }

  /// Sorted by name.
  const std::vector<Preset>& all(PresetKind kind) const { return listed_.at(kind); }
  /// In any letter case.
  std::optional<Preset> find(PresetKind kind, std::string_view name) const;
  bool holds(const std::filesystem::path& file) const { return files_.contains(file.lexically_normal().native()); }
  /// Of a preset, or of a file that one takes as its base.
  const Node& document(const std::filesystem::path& file) const;
  /// How a framework spells its settings: launch/NAME.yaml beside the software presets, or null.
  const Node* launch_rules(const std::string& name) const;

  /// What `read` makes of a preset, which must depend on the presets alone. It is kept, unless `read` throws.
  template <typename Value, typename Read>
  Value value_of(const Preset& preset, Read read) const {
    const std::scoped_lock lock(mutex_);
    std::any& value = values_[preset.file];
    if (!value.has_value()) value = Value(read());
    return std::any_cast<const Value&>(value);
  }

  /// Whether its files are surely still as it read them.
  bool is_current() const;

 private:
  void keep_launch_text(const std::filesystem::path& file);

  std::filesystem::path data_dir_;
  ModelConfigs model_configs_;
  std::map<PresetKind, std::vector<Preset>> listed_;
  std::set<std::string> files_;  // every YAML file in and below the folders
  /// Only a rendering needs these, when the folder may be gone, so they are read at once.
  std::map<std::filesystem::path, std::string> launch_texts_;
  bool is_whole_ = true;
  mutable std::recursive_mutex mutex_;
  mutable FileWatch watch_;
  mutable std::map<std::filesystem::path, Node> documents_;
  mutable std::map<std::filesystem::path, std::any> values_;
};

}  // namespace ringsim
