#include "sim/scenario/hf_config/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/core/printable.hpp"
#include "sim/scenario/hf_config/families/parts.hpp"
#include "sim/scenario/hf_config/quantization.hpp"
#include "sim/scenario/hf_config/unread_keys.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

const std::vector<ConfigFamily>& config_families() {
  static const std::vector<ConfigFamily> all = [] {
    std::vector<ConfigFamily> families;
    for (const auto list : {decoder_families, qwen_families, gemma_families, deepseek_families, mixed_layer_families,
                            state_space_families}) {
      std::ranges::copy(list(), std::back_inserter(families));
    }
    return families;
  }();
  return all;
}

/// A multimodal type stands for its text model's.
const ConfigFamily* family_of_type(std::string_view model_type) {
  if (const MultimodalFamily* multimodal = find_multimodal_family(model_type)) model_type = multimodal->text_type;
  const auto found = std::ranges::find(config_families(), model_type, &ConfigFamily::model_type);
  return found == config_families().end() ? nullptr : &*found;
}

const ConfigFamily* family_of_architecture(const std::vector<std::string>& architectures) {
  for (const ConfigFamily& family : config_families()) {
    for (const char* head : {"ForCausalLM", "ForConditionalGeneration", "ForImageClassification", "Model"}) {
      if (std::ranges::count(architectures, std::string(family.architecture) + head) > 0) return &family;
    }
  }
  return nullptr;
}

InputError unknown_family(const ConfigKeys& keys, const ConfigKeys& typed,
                          const std::vector<std::string>& architectures) {
  const std::string model_type = typed.text("model_type");
  std::string problem = model_type.empty() ? "missing" : fmt::format("ringsim does not know '{:.60}'", model_type);
  if (!architectures.empty()) problem += fmt::format(", and the architecture '{:.60}' is unknown", architectures[0]);
  if (const std::string mechanisms = missing_mechanisms(keys); !mechanisms.empty()) {
    problem += fmt::format("; it has {}, which ringsim does not model. docs/models.md lists the families that it reads",
                           mechanisms);
  } else {
    problem += "; ringsim lacks a reader for this family's keys. Describe the model in YAML, as docs/models.md shows";
  }
  return typed.error("model_type", problem);
}

/// `keys` are the text model's settings, and `root` the file's.
const ConfigFamily& find_family(const ConfigKeys& keys, const ConfigKeys& root) {
  static constexpr ConfigFamily native_mamba{"mamba", "", read_native_mamba_config};
  if (!keys.has("model_type") && keys.has("d_model") && keys.has("ssm_cfg")) return native_mamba;
  const ConfigKeys& typed = keys.has("model_type") ? keys : root;
  const std::string model_type = typed.text("model_type");
  const std::vector<std::string> architectures = (keys.has("architectures") ? keys : root).texts("architectures");
  if (const ConfigFamily* family = family_of_type(model_type)) return *family;
  if (const ConfigFamily* family = family_of_architecture(architectures)) return *family;
  // The DeepSeek-Tiny training files name no family.
  if (model_type.empty() && architectures.empty() && root.is_section("model") && keys.has("kv_lora_rank")) {
    return *family_of_type("deepseek_v3");
  }
  throw unknown_family(keys, typed, architectures);
}

/// Multimodal models and training files nest the text model's settings.
ConfigKeys text_model_keys(const ConfigKeys& root) {
  for (const char* key : {"text_config", "llm_config", "model"}) {
    if (root.is_section(key)) return root.section(key);
  }
  return root;
}

/// Nothing where the file leaves it to the family.
std::optional<bool> read_fp32_state(const ConfigKeys& keys, const ConfigKeys& root) {
  for (const ConfigKeys* level : {&keys, &root}) {
    const std::string_view key = level->spelling({"mamba_ssm_cache_dtype", "mamba_ssm_dtype"});
    std::string type = lower_case(level->text(key));
    if (type.starts_with("torch.")) type.erase(0, type.find('.') + 1);
    if (type.empty() || type == "auto") continue;
    if (type == "float32" || type == "fp32") return true;
    if (type == "bfloat16" || type == "float16" || type == "bf16" || type == "fp16") return false;
    throw level->error(key, fmt::format("expected float32, float16 or bfloat16, not '{:.60}'", type));
  }
  return std::nullopt;
}

void read_state_type(const ConfigKeys& keys, const ConfigKeys& root, ModelSpec& spec) {
  if (!spec.has<Mamba>() && !spec.has<DeltaNet>()) return;
  const std::optional<bool> is_fp32 = read_fp32_state(keys, root);
  if (!is_fp32) return;
  change_layers(spec, [&](int /*index*/, Layer& layer) {
    if (auto* mamba = std::get_if<Mamba>(&layer.mixer)) mamba->fp32_state = *is_fp32;
    if (auto* net = std::get_if<DeltaNet>(&layer.mixer)) net->fp32_state = *is_fp32;
  });
}

/// These share a family's model_type, but have no head over the vocabulary, or other layers.
void check_language_head(const ConfigKeys& root) {
  for (const std::string& name : root.texts("architectures")) {
    for (const char* kind : {"SequenceClassification", "TokenClassification", "RewardModel", "Eagle"}) {
      if (name.find(kind) == std::string::npos) continue;
      throw root.error("architectures", fmt::format("'{:.60}' is not its family's language model; remove the key to "
                                                    "count that model, or describe this one in YAML (docs/models.md)",
                                                    name));
    }
  }
}

/// What the keys around the text model's add: the vision tower, and whether the head is tied.
void read_outer_keys(const ConfigKeys& root, const ConfigKeys& keys, Model& model) {
  constexpr std::string_view tie_key = "tie_word_embeddings";
  const MultimodalFamily* family = find_multimodal_family(root.text("model_type"));
  if (model.vocab > 0 && (!keys.has(tie_key) || (family != nullptr && family->outer_key_unties))) {
    model.tied_embeddings = root.flag(tie_key, model.tied_embeddings);
  } else if (family != nullptr) {
    model.tied_embeddings |= root.flag(tie_key, false);
  }
  if (family == nullptr || family->read_tower == nullptr) return;
  if (root.has("vision_config") && !root.flag("language_model_only", false)) {
    model.vision = family->read_tower(root, model.hidden);
  }
}

/// An architecture search leaves some blocks with no part. They count only in the names of the others' modules.
void drop_empty_layers(ModelSpec& spec) {
  std::vector<int> kept;
  for (int index = 0; index < spec.layers; ++index) {
    if (spec.kind_of_layer(index) != LayerKind{}) kept.push_back(index);
  }
  if (std::ssize(kept) == spec.layers) return;
  const ModelSpec whole = spec;
  spec.layers = static_cast<int>(kept.size());
  std::erase(spec.pattern, LayerKind{});
  spec.own_layers.clear();
  for (int index = 0; index < spec.layers; ++index) spec.own_layers[index] = whole.layer(kept[index]);
  for (QuantizedMatrices& entry : spec.outer.quantization.weights) {
    for (int& index : entry.layers) index = static_cast<int>(std::ranges::find(kept, index) - kept.begin());
  }
}

}  // namespace

bool is_model_config(const std::filesystem::path& path) {
  if (file_type_of(path) != std::filesystem::file_type::regular || path.filename() == "config.json") return true;
  const std::string text = read_text_file(path, max_config_bytes);
  constexpr std::array marks{R"("model_type")", R"("architectures")", R"("hidden_size")", R"("d_model")",
                             R"("n_embd")"};
  return std::ranges::any_of(marks, [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

Model read_model_config(const std::filesystem::path& path) {
  const std::filesystem::path file =
      file_type_of(path) == std::filesystem::file_type::directory ? path / "config.json" : path;
  const ConfigKeys root(file);
  const ConfigKeys keys = text_model_keys(root);
  const ConfigFamily& family = find_family(keys, root);
  ModelSpec spec = family.read(keys);
  read_state_type(keys, root, spec);
  check_nothing_structural_is_unread(keys, spec);
  check_language_head(root);
  read_outer_keys(root, keys, spec.outer);
  const std::filesystem::path folder = std::filesystem::absolute(file).lexically_normal().parent_path();
  spec.outer.name = one_line((file.filename() == "config.json" ? folder.filename() : file.stem()).string());
  try {
    const bool is_nested = root.is_section("text_config") || root.is_section("llm_config") || spec.outer.vision;
    const ModuleNames names(family.model_type, is_nested);
    const Model unquantized = build_model(spec);
    check_parameter_count(unquantized);
    spec.outer.quantization = read_config_quantization(file, root, keys, unquantized, names);
    drop_empty_layers(spec);
    return build_model(spec);
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", file.string(), problem.what()));
  }
}

}  // namespace ringsim
