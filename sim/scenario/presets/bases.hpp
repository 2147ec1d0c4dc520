#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

// How a section names a preset or a file as its base, and is written back against one.

inline constexpr int scenario_format_version = 1;
inline constexpr int max_bases = 32;

/// Whether a scalar stands for a file. A preset's own name wins over a file, and a file over a preset's other names: a
/// model's hub id, a GPU's name for itself or its cluster, or another spelling.
bool names_file(const Presets& presets, PresetKind kind, const Node& reference);

/// False for a mapping with no `base`, which only changes what is already there.
bool names_a_base(const Node& node);

/// One mapping in a chain of bases.
struct Tier {
  Node keys;                   // without `base`, `description` and `format_version`
  std::filesystem::path file;  // empty where the mapping is written in place
  bool is_preset = false;
  bool is_foreign = false;  // `file` is left for the caller to read; `keys` is empty and has the place that names it
};

/// Follows a preset's name, a path, or a mapping with an optional `base`, and returns the mappings base first.
/// `is_foreign` picks out paths of another format, such as a config.json.
std::vector<Tier> resolve_bases(const Presets& presets, const Node& node, PresetKind kind,
                                const std::function<bool(const std::filesystem::path&)>& is_foreign = nullptr);

/// What `read` makes of a section. A preset's own name is read only once.
template <typename Value, typename Read>
Value read_once_if_preset(const Presets& presets, const Node& node, PresetKind kind, Read read) {
  const std::optional<Preset> preset = node.is_scalar() ? presets.find(kind, node.text) : std::nullopt;
  return preset ? presets.value_of<Value>(*preset, read) : read();
}

/// The stem of the last file in the chain, or "custom".
std::string name_of(const std::vector<Tier>& tiers);

/// Throws unless the mapping's `format_version` is absent or one that this release reads.
void check_format_version(const Node& mapping);

/// The preset's name if `keys` equals `preset_keys`, else {base: preset, ...} with the top-level keys that differ.
/// A key that only the preset has is written as null.
Node relative_to_preset(const Node& keys, const std::string& preset, const Node& preset_keys);

/// A preset's name, a path, or `keys_schema` (from fields_schema) with `base`, `description` and `format_version`.
Node section_schema(const Presets& presets, PresetKind kind, Node keys_schema);

}  // namespace ringsim
