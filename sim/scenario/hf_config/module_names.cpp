#include "sim/scenario/hf_config/module_names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {
namespace {

using ModuleList = std::vector<std::string>;

bool is_up(Matrix matrix) {
  return matrix == Matrix::ffn_up || matrix == Matrix::shared_up || matrix == Matrix::experts_up;
}

ModuleList joined(const ModuleList& parents, const ModuleList& children) {
  ModuleList names;
  names.reserve(parents.size() * children.size());
  for (const std::string& parent : parents) {
    for (const std::string& child : children) names.push_back(fmt::format("{}.{}", parent, child));
  }
  return names;
}

ModuleParents parents_in(std::string_view type) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, type) > 0;
  };
  if (type == "gpt2") return {.layers = {"transformer.h"}};
  if (type == "vit") return {.layers = {"vit.encoder.layer"}};
  if (is_one_of({"nemotron_h", "mamba", "mamba2", "falcon_mamba"})) {
    return {{"model.layers", "backbone.layers"},
            {"mixer"},
            {"mixer"},
            {"mixer"},
            {"mixer.shared_experts"},
            {"mixer.experts"}};
  }
  if (is_one_of({"jamba", "llama4_text"})) {
    return {.ffn = {"feed_forward"}, .shared = {"feed_forward.shared_expert"}, .experts = {"feed_forward.experts"}};
  }
  if (is_one_of({"mixtral", "minimax_m2", "minimax_m3_vl_text", "kimi_linear"})) {
    return {.shared = {"mlp.shared_experts", "block_sparse_moe.shared_experts"},
            .experts = {"mlp.experts", "block_sparse_moe.experts"},
            .has_numbered_matrices = true};
  }
  if (type == "deepseek_v4") {
    return {.layers = {"model.layers", "layers"},
            .attention = {"self_attn", "attn"},
            .shared = {"mlp.shared_experts", "ffn.shared_experts"},
            .experts = {"mlp.experts", "ffn.experts"},
            .has_numbered_matrices = true};
  }
  if (type == "step3p5") return {.shared = {"mlp.shared_experts", "share_expert"}, .experts = {"mlp.experts", "moe"}};
  if (type == "gemma4_text") return {.shared = {"mlp"}, .experts = {"experts", "moe.experts"}};
  if (type.starts_with("qwen")) return {.shared = {"mlp.shared_expert"}};
  return {};
}

ModuleList attention_modules(Matrix matrix, const Attention& attention) {
  const bool is_compressed = attention.compression.has_value();
  switch (matrix) {
    case Matrix::query_latent:
      return {"q_a_proj", is_compressed ? "wq_a" : "fused_qkv_a_proj"};
    case Matrix::kv_latent:
      return is_compressed ? ModuleList{"kv_proj", "wkv"} : ModuleList{"kv_a_proj_with_mqa", "fused_qkv_a_proj"};
    case Matrix::query:
      if (is_compressed) return {"q_b_proj", "wq_b"};
      return attention.latent && attention.latent->q_rank > 0 ? ModuleList{"q_b_proj"}
                                                              : ModuleList{"q_proj", "qkv_proj"};
    case Matrix::key:
      return {"k_proj", "qkv_proj"};
    case Matrix::value:
      return {"v_proj", "qkv_proj"};
    case Matrix::kv_expansion:
      return {"kv_b_proj"};
    case Matrix::output:
      return is_compressed ? ModuleList{"o_b_proj", "wo_b"} : ModuleList{"o_proj"};
    case Matrix::output_gate:  // Qwen's is a half of the query's matrix
      if (attention.output_gate == OutputGate::per_value && !attention.latent) return {"q_proj", "qkv_proj"};
      return {"g_proj"};
    case Matrix::output_groups:
      return {"o_a_proj", "wo_a"};
    case Matrix::indexer_query:
      if (attention.indexer->block > 1) return {"indexer.q_proj", "index_q_proj"};
      return {"indexer.wq_b", "compressor.indexer.q_b_proj"};
    case Matrix::indexer_key:
      return attention.indexer->block > 1 ? ModuleList{"indexer.k_proj", "index_k_proj"} : ModuleList{"indexer.wk"};
    default:
      throw InternalError("no module is named for the matrix " + name_of(matrix));
  }
}

ModuleList delta_net_modules(Matrix matrix, const DeltaNet& net) {
  if (matrix == Matrix::delta_output) return {net.channel_decay ? "self_attn.o_proj" : "linear_attn.out_proj"};
  if (net.channel_decay) return {"self_attn.q_proj", "self_attn.qkv_proj"};
  return {"linear_attn.in_proj_qkvz", "linear_attn.in_proj_qkv"};
}

std::string mamba_module(Matrix matrix) {
  if (matrix == Matrix::mamba_input) return "in_proj";
  if (matrix == Matrix::mamba_selection) return "x_proj";
  return matrix == Matrix::mamba_step ? "dt_proj" : "out_proj";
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

ModuleNames::ModuleNames(std::string_view model_type, bool is_nested) : type_(model_type), parents_(parents_in(type_)) {
  ModuleList& layers = parents_.layers;
  if (is_nested) layers.insert(layers.end(), {"language_model." + layers.back(), "model.language_model.layers"});
}

bool ModuleNames::is_quantized_by_default(Matrix matrix) const {
  // Engines keep Kimi's latent projections wide, although its configs do not list them.
  if (matrix == Matrix::latent_in || matrix == Matrix::latent_out) return type_ != "kimi_linear";
  return is_in_layers(matrix);
}

ModuleList ModuleNames::feed_forward(Matrix matrix, bool is_gate, int expert) const {
  if (matrix == Matrix::latent_in) return {"mixer.fc1_latent_proj", "block_sparse_moe.routed_expert_down_proj"};
  if (matrix == Matrix::latent_out) return {"mixer.fc2_latent_proj", "block_sparse_moe.routed_expert_up_proj"};
  ModuleList own{!is_up(matrix) ? "down_proj" : is_gate ? "gate_proj" : "up_proj"};
  const std::string fused = is_up(matrix) ? "gate_up_proj" : "down_proj";
  if (type_ == "phi3") own = {fused};
  if (parents_.has_numbered_matrices) own.emplace_back(!is_up(matrix) ? "w2" : is_gate ? "w1" : "w3");
  const bool is_routed = matrix == Matrix::experts_up || matrix == Matrix::experts_down;
  // The fused name has no expert's number, since all experts are then in one tensor. Step's never has one.
  if (is_routed && type_ != "step3p5") own = joined({std::to_string(expert)}, own);
  if (own.front() != fused) own.push_back(fused);
  const bool is_shared = matrix == Matrix::shared_up || matrix == Matrix::shared_down;
  return joined(is_routed ? parents_.experts : is_shared ? parents_.shared : parents_.ffn, own);
}

ModuleList ModuleNames::in_layer(Matrix matrix, const Layer& layer, bool is_gate, int expert) const {
  if (type_ == "gpt2") return {gpt2_module(matrix)};
  if (type_ == "vit") return {vit_module(matrix)};
  if (matrix >= Matrix::ffn_up) return feed_forward(matrix, is_gate, expert);
  if (const auto* net = find_part<DeltaNet>(layer)) return delta_net_modules(matrix, *net);
  if (find_part<Mamba>(layer) != nullptr) return joined(parents_.mamba, {mamba_module(matrix)});
  return joined(parents_.attention, attention_modules(matrix, std::get<Attention>(layer.mixer)));
}

std::vector<ModuleList> ModuleNames::of(const Weight& weight, const Layer& layer, int index, int expert) const {
  const Matrix matrix = *weight.stored_as;
  if (matrix == Matrix::head) return {{"lm_head", "language_model.lm_head"}};
  if (matrix == Matrix::embedding) {
    ModuleList roots = parents_.layers;
    for (std::string& root : roots) root = root.substr(0, root.rfind('.'));
    return {joined(roots, {"embed_tokens", "embeddings", "wte"})};
  }
  const ModuleList layers = joined(parents_.layers, {std::to_string(index)});
  std::vector<ModuleList> parts{joined(layers, in_layer(matrix, layer, false, expert))};
  if (weight.gated) parts.push_back(joined(layers, in_layer(matrix, layer, true, expert)));
  return parts;
}

}  // namespace ringsim
