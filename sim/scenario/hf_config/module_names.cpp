#include "sim/scenario/hf_config/module_names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {
namespace {

using ModuleList = std::vector<std::string>;

bool is_up(Matrix matrix) {
  return matrix == Matrix::ffn_up || matrix == Matrix::shared_up || matrix == Matrix::experts_up;
}

bool has_backbone(std::string_view type) { return type == "nemotron_h" || type.find("mamba") != std::string::npos; }

ModuleList joined(const ModuleList& parents, const ModuleList& children) {
  ModuleList names;
  for (const std::string& parent : parents) {
    for (const std::string& child : children) names.push_back(fmt::format("{}.{}", parent, child));
  }
  return names;
}

ModuleList mixer_modules(Matrix matrix, const Layer& layer) {
  const auto* attention = find_part<Attention>(layer);
  switch (matrix) {
    case Matrix::query_latent:
      return {"q_a_proj", "fused_qkv_a_proj"};
    case Matrix::kv_latent:
      return {"kv_a_proj_with_mqa", "fused_qkv_a_proj"};
    case Matrix::query:
      return attention != nullptr && attention->latent && attention->latent->q_rank > 0
                 ? ModuleList{"q_b_proj"}
                 : ModuleList{"q_proj", "qkv_proj"};
    case Matrix::key:
      return {"k_proj", "qkv_proj"};
    case Matrix::value:
      return {"v_proj", "qkv_proj"};
    case Matrix::kv_expansion:
      return {"kv_b_proj"};
    case Matrix::output:
      return {"o_proj"};
    case Matrix::output_gate:
      return {"g_proj", "q_proj"};
    case Matrix::output_groups:
      return {"wo_a", "o_a_proj"};
    case Matrix::indexer_query:
      return {"indexer.wq_b"};
    case Matrix::indexer_key:
      return {"indexer.wk"};
    case Matrix::delta_input:
      return {"in_proj_qkvz"};
    case Matrix::mamba_input:
      return {"in_proj"};
    case Matrix::mamba_selection:
      return {"x_proj"};
    case Matrix::mamba_step:
      return {"dt_proj"};
    case Matrix::delta_output:
    case Matrix::mamba_output:
      return {"out_proj"};
    default:
      throw InternalError("no module is named for the matrix " + name_of(matrix));
  }
}

std::string gpt2_module(Matrix matrix) {
  if (matrix == Matrix::ffn_up) return "mlp.c_fc";
  if (matrix == Matrix::ffn_down) return "mlp.c_proj";
  return matrix == Matrix::output ? "attn.c_proj" : "attn.c_attn";
}

std::string vit_module(Matrix matrix) {
  if (matrix == Matrix::ffn_up) return "intermediate.dense";
  if (matrix == Matrix::ffn_down) return "output.dense";
  return matrix == Matrix::output ? "attention.output.dense" : "attention.attention." + name_of(matrix);
}

}  // namespace

ModuleNames::ModuleNames(std::string_view model_type, bool is_nested) : type_(model_type), roots_{"model"} {
  if (has_backbone(type_)) roots_.emplace_back("backbone");
  if (type_ == "gpt2") roots_ = {"transformer"};
  if (type_ == "vit") roots_ = {"vit.encoder"};
  if (is_nested) roots_.insert(roots_.end(), {"language_model." + roots_.back(), "model.language_model"});
}

ModuleList ModuleNames::feed_forward(Matrix matrix, bool is_gate, int expert) const {
  ModuleList parents{"mlp"};
  if (has_backbone(type_)) parents = {"mixer"};
  if (type_ == "jamba") parents = {"feed_forward"};
  ModuleList own{!is_up(matrix) ? "down_proj" : is_gate ? "gate_proj" : "up_proj"};
  const std::string fused = is_up(matrix) ? "gate_up_proj" : "down_proj";
  if (type_ == "phi3") own = {fused};
  if (type_ == "mixtral") {
    parents.emplace_back("block_sparse_moe");
    own.emplace_back(!is_up(matrix) ? "w2" : is_gate ? "w1" : "w3");
  }
  if (matrix == Matrix::experts_up || matrix == Matrix::experts_down) {
    own = joined({fmt::format("experts.{}", expert)}, own);
    own.push_back("experts." + fused);  // all experts in one tensor
    return joined(parents, own);
  }
  if (matrix == Matrix::shared_up || matrix == Matrix::shared_down) {
    parents = joined(parents, {type_ == "qwen2_moe" ? "shared_expert" : "shared_experts"});
  }
  if (own.front() != fused) own.push_back(fused);
  return joined(parents, own);
}

ModuleList ModuleNames::in_layer(Matrix matrix, const Layer& layer, bool is_gate, int expert) const {
  if (type_ == "gpt2") return {gpt2_module(matrix)};
  if (type_ == "vit") return {vit_module(matrix)};
  if (matrix >= Matrix::ffn_up) return feed_forward(matrix, is_gate, expert);
  const char* mixer = std::holds_alternative<Mamba>(layer.mixer) ? "mamba" : "self_attn";
  return joined({has_backbone(type_) ? "mixer" : mixer}, mixer_modules(matrix, layer));
}

std::vector<ModuleList> ModuleNames::of(const Weight& weight, const Layer& layer, int index, int expert) const {
  const Matrix matrix = *weight.stored_as;
  if (matrix == Matrix::head) return {{"lm_head", "language_model.lm_head"}};
  if (matrix == Matrix::embedding) return {joined(roots_, {"embed_tokens", "embeddings", "wte"})};
  const char* list = type_ == "gpt2" ? "h" : type_ == "vit" ? "layer" : "layers";
  const ModuleList layers = joined(roots_, {fmt::format("{}.{}", list, index)});
  std::vector<ModuleList> parts{joined(layers, in_layer(matrix, layer, false, expert))};
  if (weight.gated) parts.push_back(joined(layers, in_layer(matrix, layer, true, expert)));
  return parts;
}

}  // namespace ringsim
