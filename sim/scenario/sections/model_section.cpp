#include "sim/scenario/sections/model_section.hpp"

#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/model_fields.hpp"
#include "sim/scenario/sections/model_overrides.hpp"

namespace ringsim {
namespace {

Model read_foreign_tier(const Tier& tier) {
  try {
    return read_model_config(tier.file);
  } catch (const InputError& problem) {
    throw tier.keys.error(problem.what());
  }
}

/// A changed model must not pass for its base in a result.
std::string name_after(const std::optional<Model>& base, const Model& model, const Tier& tier) {
  constexpr std::string_view changed = " (changed)";
  if (tier.keys.find("name") != nullptr) return model.name;
  if (!tier.file.empty()) return tier.file.stem().string();
  if (!base) return "custom";
  return model == *base || model.name.ends_with(changed) ? model.name : model.name + std::string(changed);
}

}  // namespace

Model read_model(const Presets& presets, const Node& node) {
  std::optional<Model> model;
  for (const Tier& tier : resolve_bases(presets, node, PresetKind::model, is_model_config)) {
    Model next = tier.is_foreign ? read_foreign_tier(tier) : apply_model_keys(model, tier.keys);
    if (!tier.is_foreign) next.name = name_after(model, next, tier);
    model = std::move(next);
  }
  return *model;
}

Node write_model(const Presets& presets, const Model& model) {
  Node name = Node::string(model.name);
  if (presets.find(PresetKind::model, model.name) && read_model(presets, name) == model) return name;
  return model_keys(model);
}

Node model_schema(const Presets& presets) {
  return section_schema(presets, PresetKind::model, fields_schema(model_fields().all));
}

}  // namespace ringsim
