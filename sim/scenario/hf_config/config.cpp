#include "sim/scenario/hf_config/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/files.hpp"
#include "sim/core/printable.hpp"
#include "sim/scenario/hf_config/parts.hpp"
#include "sim/scenario/hf_config/quantization.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

/// Each changes the counts in some family. Where the file's own family does not read one, the file is refused.
constexpr std::array structural_keys{
    // Experts
    "num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts", "n_shared_experts", "num_shared_experts",
    "shared_expert_intermediate_size", "shared_intermediate_size", "moe_latent_size", "zero_expert_num",
    "mlp_layer_types", "routed_expert_hidden_size", "enable_moe_block", "use_double_wide_mlp",
    // Attention
    "kv_lora_rank", "q_lora_rank", "sliding_window", "sliding_window_pattern", "interleaved_sliding_window",
    "attention_chunk_size", "index_topk", "sparse_attention_config", "dual_chunk_attention_config",
    "num_kv_shared_layers", "num_key_value_heads_per_layer", "use_bidirectional_attention", "add_cross_attention",
    "cross_attention_layers", "is_encoder_decoder", "multi_query", "attn_output_gate", "use_qk_norm", "qk_layernorm",
    "global_head_dim", "num_global_key_value_heads", "swa_num_key_value_heads", "attention_k_eq_v", "kv_source_layers",
    "mla_use_output_gate", "index_n_heads", "compress_ratios", "multi_query_attention", "use_cla", "sparse_config",
    "attention_window_size", "blocksparse_block_size",
    // Layers
    "layer_types", "layers_block_type", "hybrid_override_pattern", "attn_layer_idx", "block_configs",
    "per_layer_config", "full_attention_interval", "linear_attn_config", "attention_bias", "mlp_bias",
    "hybrid_layer_pattern", "linear_num_key_heads", "hc_mult", "total_ut_steps", "num_loops", "draft_vocab_size"};

const std::vector<ConfigFamily>& config_families() {
  static const std::vector<ConfigFamily> all = [] {
    std::vector<ConfigFamily> families = transformer_families();
    for (const ConfigFamily& family : state_space_families()) families.push_back(family);
    return families;
  }();
  return all;
}

const ConfigFamily* family_of_type(std::string_view model_type) {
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

  std::string problem = model_type.empty() ? "missing" : fmt::format("ringsim does not know '{:.60}'", model_type);
  if (!architectures.empty()) problem += fmt::format(", and the architecture '{:.60}' is unknown", architectures[0]);
  problem += "; describe the model in YAML (docs/models.md), or use one of";
  for (const ConfigFamily& family : config_families()) problem.append(" ").append(family.model_type);
  throw typed.error("model_type", problem);
}

/// Multimodal models and training files nest the text model's settings.
ConfigKeys text_model_keys(const ConfigKeys& root) {
  for (const char* key : {"text_config", "llm_config", "model"}) {
    if (root.is_section(key)) return root.section(key);
  }
  return root;
}

/// Keys that only repeat what the family does anyway.
void accept_redundant_keys(const ConfigKeys& keys, const ModelSpec& spec) {
  const Attention& attention = spec.part<Attention>();
  for (const char* key : {"use_qk_norm", "qk_layernorm"}) {
    if (attention.qk_norm != QkNorm::none) keys.flag(key, true);
  }
  if (attention.qkv_bias) keys.flag("attention_bias", true);
  if (spec.has<Attention>() && keys.size_or("v_head_dim", attention.dim_v, max_head_dim) != attention.dim_v) {
    throw not_modelled(keys, "v_head_dim");
  }
}

bool has_fp32_state(const ConfigKeys& keys, const ConfigKeys& root) {
  for (const ConfigKeys* level : {&keys, &root}) {
    const std::string_view key = level->spelling({"mamba_ssm_cache_dtype", "mamba_ssm_dtype"});
    std::string type = lower_case(level->text(key));
    if (type.starts_with("torch.")) type.erase(0, type.find('.') + 1);
    if (type.empty() || type == "auto") continue;
    if (type == "float32" || type == "fp32") return true;
    if (type == "bfloat16" || type == "float16" || type == "bf16" || type == "fp16") return false;
    throw level->error(key, fmt::format("expected float32, float16 or bfloat16, not '{:.60}'", type));
  }
  return false;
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

ModelSpec read_config_spec(const ConfigKeys& root, const ConfigKeys& keys, const ConfigFamily& family) {
  ModelSpec spec = family.read(keys);
  accept_redundant_keys(keys, spec);
  if (spec.has(MixerKind::mamba)) spec.part<Mamba>().fp32_state = has_fp32_state(keys, root);
  for (const char* key : structural_keys) {
    if (keys.is_set_but_unread(key)) throw not_modelled(keys, key);
  }
  check_language_head(root);
  if (!keys.flag("is_causal", true)) throw not_modelled(keys, "is_causal");
  if (!keys.has("tie_word_embeddings") && spec.outer.vocab > 0) {
    spec.outer.tied_embeddings = root.flag("tie_word_embeddings", spec.outer.tied_embeddings);
  }
  return spec;
}

}  // namespace

bool is_model_config(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path) || path.filename() == "config.json") return true;
  const std::string text = read_text_file(path, max_config_bytes);
  constexpr std::array marks{R"("model_type")", R"("architectures")", R"("hidden_size")", R"("d_model")",
                             R"("n_embd")"};
  return std::ranges::any_of(marks, [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

Model read_model_config(const std::filesystem::path& path) {
  const std::filesystem::path file = std::filesystem::is_directory(path) ? path / "config.json" : path;
  const ConfigKeys root(file);
  const ConfigKeys keys = text_model_keys(root);
  const ConfigFamily& family = find_family(keys, root);
  ModelSpec spec = read_config_spec(root, keys, family);
  const std::filesystem::path folder = std::filesystem::absolute(file).lexically_normal().parent_path();
  spec.outer.name = one_line((file.filename() == "config.json" ? folder.filename() : file.stem()).string());
  try {
    const ModuleNames names(family.model_type, root.is_section("text_config") || root.is_section("llm_config"));
    const Model unquantized = build_model(spec);
    check_parameter_count(unquantized);
    spec.outer.quantization = read_config_quantization(file, root, keys, unquantized, names);
    return build_model(spec);
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", file.string(), problem.what()));
  }
}

}  // namespace ringsim
