#pragma once

#include <any>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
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

/// The YAML files in a folder, sorted by name.
std::vector<Preset> presets_in(const std::filesystem::path& folder);

/// The presets of one data folder. It reads their text at once and parses it on demand, so all that is resolved against
/// it agrees, whatever happens on disk meanwhile. Safe from several threads.
class Presets {
 public:
  using ModelConfigs = std::map<std::string, std::filesystem::path>;

  explicit Presets(std::filesystem::path data_dir, ModelConfigs model_configs = {});

  const std::filesystem::path& data_dir() const { return data_dir_; }
  std::filesystem::path folder(PresetKind kind) const;
  /// The caller's own names for config.json files.
  const ModelConfigs& model_configs() const { return model_configs_; }

  /// Sorted by name.
  const std::vector<Preset>& all(PresetKind kind) const { return listed_.at(kind); }
  /// In any letter case.
  std::optional<Preset> find(PresetKind kind, std::string_view name) const;
  bool holds(const std::filesystem::path& file) const { return texts_.contains(file.lexically_normal()); }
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
  std::filesystem::path data_dir_;
  ModelConfigs model_configs_;
  std::map<PresetKind, std::vector<Preset>> listed_;
  std::map<std::filesystem::path, std::string> texts_;  // of every YAML file in and below the folders
  bool has_read_all_ = true;
  mutable std::recursive_mutex mutex_;
  mutable FileWatch watch_;
  mutable std::map<std::filesystem::path, Node> documents_;
  mutable std::map<std::filesystem::path, std::any> values_;
};

}  // namespace ringsim
