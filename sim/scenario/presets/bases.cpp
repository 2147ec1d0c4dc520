#include "sim/scenario/presets/bases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/file_seal.hpp"
#include "sim/core/printable.hpp"
#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/gpu_products.hpp"
#include "sim/scenario/presets/preset_names.hpp"

namespace ringsim {
namespace {

std::vector<std::string> preset_names(const Presets& presets, PresetKind kind) {
  std::vector<std::string> names;
  for (const Preset& preset : presets.all(kind)) names.push_back(preset.name);
  return names;
}

bool is_hardware(PresetKind kind) { return kind == PresetKind::gpu || kind == PresetKind::cluster; }

Tier preset_tier(const Presets& presets, const Preset& preset) {
  return {.keys = presets.document(preset.file), .file = preset.file, .is_preset = true};
}

/// The cluster preset that is built of this GPU, or of its twin with more memory.
Tier cluster_tier_of(const Presets& presets, const GpuProduct& gpu) {
  const std::optional<Preset> cluster = presets.find(PresetKind::cluster, gpu.cluster);
  if (!cluster)
    throw InputError(
        fmt::format("the GPU preset {} names the cluster {}, which is no preset", gpu.preset, gpu.cluster));
  Tier tier = preset_tier(presets, *cluster);
  const std::string& own_gpu = tier.keys.at("gpu").text;
  if (own_gpu == gpu.preset) return tier;
  const std::string name = gpu.cluster.substr(0, gpu.cluster.rfind(own_gpu)) + gpu.preset;
  return {.keys = Node::mapping(
              {{"base", Node::string(gpu.cluster)}, {"name", Node::string(name)}, {"gpu", Node::string(gpu.preset)}})};
}

/// A quantized preset's "BF16" release has the same shape, in 16 bits.
Tier model_tier_of(const Presets& presets, const Preset& preset, const std::string& id) {
  Tier tier = preset_tier(presets, preset);
  if (tier.keys.find("quantization") == nullptr || lower_case(id).find("bf16") == std::string::npos) return tier;
  return {.keys = Node::mapping({{"base", Node::string(preset.name)},
                                 {"name", Node::string(preset.name + "-bf16")},
                                 {"quantization", Node()}})};
}

/// By a datasheet's name, or else by the driver's, which starts with the maker and may end in anything.
std::optional<GpuProduct> product_named(const Presets& presets, const std::string& name) {
  if (auto product = product_of_gpu_name(name, gpu_products(presets))) return product;
  const std::string device = lower_case(name);
  const bool is_drivers = (device.starts_with("nvidia ") || device.starts_with("amd ")) && !device.ends_with("gb");
  const auto preset = is_drivers ? presets.find(PresetKind::gpu, gpu_preset_for_device(presets, name)) : std::nullopt;
  return preset ? gpu_product_of(presets, *preset) : std::nullopt;
}

/// A preset by its own name, or by one that it has elsewhere.
std::optional<Tier> named_tier(const Presets& presets, PresetKind kind, const std::string& name) {
  if (const auto preset = presets.find(kind, name)) return preset_tier(presets, *preset);
  const std::vector<std::string> names = preset_names(presets, kind);
  std::optional<std::string> known = respelt_preset(name, names);
  if (!known && kind == PresetKind::model) {
    known = preset_of_hub_id(name, names);
    if (known) return model_tier_of(presets, presets.find(kind, *known).value(), name);
  }
  if (!known && is_hardware(kind)) {
    const std::optional<GpuProduct> gpu = product_named(presets, name);
    if (gpu && kind == PresetKind::cluster) return cluster_tier_of(presets, *gpu);
    if (gpu) known = gpu->preset;
  }
  if (!known) return std::nullopt;
  return preset_tier(presets, presets.find(kind, *known).value());
}

InputError unknown_preset(const Presets& presets, const Node& reference, PresetKind kind) {
  std::string advice =
      (is_hardware(kind) ? hardware_suggestion : preset_suggestion)(reference.text, preset_names(presets, kind));
  if (kind == PresetKind::model && !advice.ends_with('?')) {
    advice = "for another model or a quantized checkpoint, give the path of its config.json; " + advice;
  } else if (is_hardware(kind) && !advice.ends_with('?') && !reference.path().has_extension()) {
    advice += "; for another GPU, give a preset its figures: cluster.gpu.peak_flops, memory, memory_bandwidth and sms";
  }
  return reference.error(fmt::format("'{:.200}' is not a {} preset, and there is no file {:.300}; {}", reference.text,
                                     name_of(kind), reference.path().string(), advice));
}

Tier open_tier(const Presets& presets, const Node& reference, PresetKind kind, bool is_base_of_preset,
               const std::function<bool(const std::filesystem::path&)>& is_foreign) {
  if (reference.is_mapping()) return {.keys = reference};
  if (!reference.is_scalar() || reference.text.empty()) {
    throw reference.error(fmt::format("expected the name of a {} preset, a path or a mapping", name_of(kind)));
  }
  const bool is_held = is_base_of_preset && presets.holds(reference.path());
  const bool is_config = kind == PresetKind::model && presets.model_configs().contains(reference.text);
  if (!is_held && !is_config && !names_file(presets, kind, reference)) {
    if (std::optional<Tier> tier = named_tier(presets, kind, reference.text)) return std::move(*tier);
    throw unknown_preset(presets, reference, kind);
  }
  const std::filesystem::path file = is_config ? presets.model_configs().at(reference.text) : reference.path();
  if (is_foreign && is_foreign(file)) {
    return {.keys = {.key = reference.key, .source = reference.source, .line = reference.line},
            .file = file,
            .is_foreign = true};
  }
  try {
    Node keys = is_base_of_preset ? presets.document(file) : load_document(file);
    if (keys.entries().empty()) throw keys.error("the file is empty");
    return {.keys = std::move(keys), .file = file};
  } catch (const InputError& problem) {
    throw reference.error(problem.what());
  }
}

/// Results put the name, which is else the file's, inside sentences.
void keep_name_on_one_line(Tier& tier) {
  if (tier.is_foreign) return;
  const Node* given = tier.keys.find("name");
  Node name = given != nullptr ? *given : Node::string(tier.file.stem().string());
  if (!name.is_scalar() || one_line(name.text) == name.text) return;
  name.text = one_line(name.text);
  tier.keys.set("name", std::move(name));
}

}  // namespace

bool names_file(const Presets& presets, PresetKind kind, const Node& reference) {
  if (presets.find(kind, reference.text)) return false;
  using std::filesystem::file_type;
  if (const file_type type = file_type_of(reference.path()); type != file_type::directory)
    return type != file_type::not_found;
  // A folder of results may well be called h100.
  const bool holds_model =
      kind == PresetKind::model && file_type_of(reference.path() / "config.json") != file_type::not_found;
  return holds_model || !named_tier(presets, kind, reference.text);
}

bool names_a_base(const Node& node) { return !node.is_mapping() || node.find("base") != nullptr; }

std::vector<Tier> resolve_bases(const Presets& presets, const Node& node, PresetKind kind,
                                const std::function<bool(const std::filesystem::path&)>& is_foreign) {
  std::vector<Tier> tiers;
  for (std::optional<Node> reference = node; reference;) {
    Tier tier = open_tier(presets, *reference, kind, std::ranges::any_of(tiers, &Tier::is_preset), is_foreign);
    for (const Tier& earlier : tiers) {
      if (std::error_code ignored; std::filesystem::equivalent(earlier.file, tier.file, ignored)) {
        throw reference->error(fmt::format("the bases loop: {} is its own base", tier.file.string()));
      }
    }
    if (tiers.size() > max_bases) throw reference->error(fmt::format("a chain of over {} bases", max_bases));
    check_format_version(tier.keys);
    const Node* base = tier.keys.find("base");
    reference = base == nullptr ? std::nullopt : std::optional(*base);
    for (const char* key : {"base", "description", "format_version"}) tier.keys.erase(key);
    keep_name_on_one_line(tier);
    tiers.push_back(std::move(tier));
  }
  std::ranges::reverse(tiers);
  return tiers;
}

std::string name_of(const std::vector<Tier>& tiers) {
  std::string name = "custom";
  for (const Tier& tier : tiers) {
    if (!tier.file.empty()) name = tier.file.stem().string();
  }
  return name;
}

void check_format_version(const Node& mapping) {
  const Node* version = mapping.find("format_version");
  if (version != nullptr && version->parse(parse_number) != scenario_format_version) {
    throw version->error(fmt::format("this release reads version {}, not '{:.20}'; a later file needs a later ringsim",
                                     scenario_format_version, version->text));
  }
}

Node relative_to_preset(const Node& keys, const std::string& preset, const Node& preset_keys) {
  Node changes = Node::mapping({{"base", Node::string(preset)}});
  const Node changed = changed_keys(preset_keys, keys);
  for (const Node& entry : changed.entries()) changes.set(entry.name, entry);
  return changes.children.size() == 1 ? Node::string(preset) : changes;
}

Node section_schema(const Presets& presets, PresetKind kind, Node keys_schema) {
  Node examples = Node::list();
  for (const Preset& preset : presets.all(kind)) examples.children.push_back(Node::string(preset.name));
  const Node reference = Node::mapping({{"type", Node::string("string")},
                                        {"description", Node::string("a preset's name, or a path")},
                                        {"examples", examples}});
  Node properties = keys_schema.at("properties");
  properties.set("base", reference);
  properties.set("description", as::text().schema);
  properties.set("format_version", as::one_of({scenario_format_version}).schema);
  keys_schema.set("properties", std::move(properties));
  return any_of_schema({reference, std::move(keys_schema)});
}

}  // namespace ringsim
