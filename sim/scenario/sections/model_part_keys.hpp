#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

/// What the user wrote for a whole model, or in `layer_sizes` for one of its layers.
struct GivenKeys {
  const Node& node;
  std::optional<int> layer;

  bool has(std::string_view key) const { return node.find(key) != nullptr; }
  /// The first of these keys that the user wrote, or else the mapping.
  const Node& blame(std::initializer_list<std::string_view> suspects) const;
  /// Throws InputError if the value is 0.
  void require_size(std::int64_t value, std::string_view key) const;
};

/// Unless it is given, a key keeps the value of its leader where the two were equal.
struct FollowingKey {
  const char* key;
  const char* leader;
};

/// The scenario keys of one kind of part.
struct PartKeys {
  Fields<ModelSpec> fields;
  const char* part;  // ends "no layer has ..."
  bool (&apply_to)(const ModelSpec& spec);
  /// Derives the sizes that were left out, and throws InputError for those that do not go together.
  void (&complete)(const GivenKeys& keys, const ModelSpec& before, ModelSpec& spec);
  std::vector<FollowingKey> followers;
};

PartKeys keys_of_kind(const DeltaNet& kind);

/// Of every kind.
const std::vector<PartKeys>& part_keys();

/// The spec that keys are applied to: the base's, or a blank one.
ModelSpec starting_spec(const std::optional<Model>& base);

/// After the keys were read into `spec`: refuses those that no layer uses, and completes each kind of part.
void complete_parts(const GivenKeys& keys, const ModelSpec& before, ModelSpec& spec);

}  // namespace ringsim
