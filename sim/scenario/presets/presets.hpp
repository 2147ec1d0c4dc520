#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

  bool operator==(const Preset&) const = default;
};

/// The YAML files in a folder, sorted by name.
std::vector<Preset> presets_in(const std::filesystem::path& folder);

/// The presets of one data folder. It reads their text at once and parses it on demand, so all that is resolved against
/// it agrees, whatever happens on disk meanwhile. Safe from several threads.
class Presets {
 public:
  explicit Presets(std::filesystem::path data_dir);

  const std::filesystem::path& data_dir() const { return data_dir_; }
  std::filesystem::path folder(PresetKind kind) const;

  /// Sorted by name.
  const std::vector<Preset>& all(PresetKind kind) const { return listed_.at(kind); }
  /// In any letter case.
  std::optional<Preset> find(PresetKind kind, std::string_view name) const;
  bool holds(const std::filesystem::path& file) const { return texts_.contains(file.lexically_normal()); }
  /// Of a preset, or of a file that one takes as its base.
  const Node& document(const std::filesystem::path& file) const;
  /// How a framework spells its settings: launch/NAME.yaml beside the software presets, or null.
  const Node* launch_rules(const std::string& name) const;

  /// Whether its files are still as it read them.
  bool is_current() const;

 private:
  struct ReadFile {
    std::string text;
    Node document;
  };

  std::filesystem::path data_dir_;
  std::map<PresetKind, std::vector<Preset>> listed_;
  std::map<std::filesystem::path, std::string> texts_;  // of every YAML file in and below the folders
  mutable std::mutex mutex_;
  mutable std::map<std::filesystem::path, ReadFile> read_;
};

}  // namespace ringsim
