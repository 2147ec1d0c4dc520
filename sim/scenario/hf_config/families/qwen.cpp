#include "sim/scenario/hf_config/families/parts.hpp"

namespace ringsim {
namespace {

int read_qwen_window(const ConfigKeys& keys) {
  const int window = read_window(keys.with_defaults({{"sliding_window", 4096}}));
  return keys.flag("use_sliding_window", false) ? window : 0;
}

int read_max_window_layers(const ConfigKeys& keys) { return keys.size_or("max_window_layers", 28, max_layers, 0); }

ModelSpec read_dense_qwen(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys.with_defaults({{"num_key_value_heads", 32}}));
  const int first_windowed = read_max_window_layers(keys);
  place_windows(keys, spec, read_qwen_window(keys), [&](int index) { return index >= first_windowed; });
  return spec;
}

ModelSpec read_sparse_qwen(const ConfigKeys& keys) {
  ModelSpec spec = read_decoder(keys, expert_block);
  const auto experts_key = keys.spelling({"num_experts", "num_local_experts"});
  spec.part<Moe>() = read_config_experts(keys, experts_key, "moe_intermediate_size");
  const int step = keys.size_or("decoder_sparse_step", 1, max_layers);
  const LayerRule is_dense = layers_in_list(keys, "mlp_only_layers", std::not_fn(every_layer));
  place_experts(keys, spec, [&](int index) { return (index + 1) % step == 0 && !is_dense(index); });
  return spec;
}

void read_gated_shared_expert(const ConfigKeys& keys, Moe& moe) {
  moe.shared_width = keys.size("shared_expert_intermediate_size", max_width, 0);
  moe.shared_gate = true;
}

void read_qwen3_attention(const ConfigKeys& keys, ModelSpec& spec) {
  read_attention_bias(keys, spec);
  spec.part<Attention>().qk_norm = QkNorm::per_head;
}

// Qwen2.

ModelSpec read_qwen2(const ConfigKeys& keys) {
  ModelSpec spec = read_dense_qwen(keys);
  spec.part<Attention>().qkv_bias = true;
  return spec;
}

ModelSpec read_qwen2_vl(const ConfigKeys& keys) {
  return read_qwen2(keys.with_defaults({{"vocab_size", 152'064},
                                        {"intermediate_size", 29'568},
                                        {"num_attention_heads", 64},
                                        {"num_key_value_heads", 8},
                                        {"max_window_layers", 80}}));
}

ModelSpec read_qwen2_moe(const ConfigKeys& keys) {
  ModelSpec spec = read_sparse_qwen(keys.with_defaults({{"num_key_value_heads", 16}}));
  spec.part<Attention>().qkv_bias = keys.flag("qkv_bias", true);
  read_gated_shared_expert(keys, spec.part<Moe>());
  const int first_full = read_max_window_layers(keys);
  place_windows(keys, spec, read_qwen_window(keys), [&](int index) { return index % 2 == 0 && index < first_full; });
  return spec;
}

// Qwen3.

ModelSpec read_qwen3(const ConfigKeys& keys) {
  ModelSpec spec = read_dense_qwen(keys.with_defaults({{"head_dim", 128}}));
  read_qwen3_attention(keys, spec);
  return spec;
}

ModelSpec read_qwen3_vl(const ConfigKeys& keys) {
  return read_qwen3(
      keys.with_defaults({{"vocab_size", 151'936}, {"intermediate_size", 22'016}, {"num_attention_heads", 32}}));
}

ModelSpec read_qwen3_moe(const ConfigKeys& keys) {
  ModelSpec spec = read_sparse_qwen(keys.with_defaults({{"num_key_value_heads", 4}}));
  read_qwen3_attention(keys, spec);
  place_windows(keys, spec, read_qwen_window(keys), every_layer);
  return spec;
}

ModelSpec read_qwen3_vl_moe(const ConfigKeys& keys) {
  return read_qwen3_moe(keys.with_defaults({{"vocab_size", 151'936},
                                            {"intermediate_size", 5632},
                                            {"num_attention_heads", 16},
                                            {"num_key_value_heads", 16},
                                            {"moe_intermediate_size", 1408},
                                            {"num_experts", 60},
                                            {"num_experts_per_tok", 4}}));
}

// Qwen3-Next and Qwen3.5, where most layers have Gated DeltaNet.

ConfigKeys with_qwen3_5_defaults(const ConfigKeys& keys) {
  return keys.with_defaults({{"vocab_size", 248'320},
                             {"num_attention_heads", 16},
                             {"num_key_value_heads", 2},
                             {"head_dim", 256},
                             {"moe_intermediate_size", 512},
                             {"shared_expert_intermediate_size", 512},
                             {"num_experts", 256},
                             {"num_experts_per_tok", 8}});
}

void read_delta_layers(const ConfigKeys& keys, ModelSpec& spec) {
  read_qwen3_attention(keys, spec);
  if (keys.flag("attn_output_gate", true)) spec.part<Attention>().output_gate = OutputGate::per_value;
  DeltaNet& net = spec.part<DeltaNet>();
  net = {.key_heads = keys.size_or("linear_num_key_heads", 16, max_heads),
         .value_heads = keys.size_or("linear_num_value_heads", 32, max_heads),
         .key_dim = keys.size_or("linear_key_head_dim", 128, max_head_dim),
         .value_dim = keys.size_or("linear_value_head_dim", 128, max_head_dim),
         .conv = keys.size_or("linear_conv_kernel_dim", 4, max_conv)};
  divide_config_size(keys, "linear_num_key_heads", net.value_heads, net.key_heads, "value heads");
  const int period = keys.size_or("full_attention_interval", 4, max_layers);
  place_mixer(spec, MixerKind::delta_net,
              layers_with_word(keys, "layer_types", spec.layers, "full_attention", "linear_attention",
                               [&](int index) { return (index + 1) % period != 0; }));
  if (read_qwen_window(keys) > 0) throw not_modelled(keys, "use_sliding_window");
  set_mtp_pattern(spec, {spec.has<Moe>() ? expert_block : dense_block});
  change_layers(spec, [](int /*index*/, Layer& layer) {
    const auto* attention = find_part<Attention>(layer);
    if (attention == nullptr || !attention->qkv_bias || attention->output_gate == OutputGate::none) return;
    layer.other_parameters = std::int64_t{attention->heads} * attention->dim_v;  // the gate's bias
  });
}

ModelSpec read_qwen3_5(const ConfigKeys& file) {
  const ConfigKeys keys =
      with_qwen3_5_defaults(file.with_defaults({{"intermediate_size", 12'288}, {"num_key_value_heads", 4}}));
  ModelSpec spec = read_decoder(keys);
  read_delta_layers(keys, spec);
  return spec;
}

ModelSpec read_qwen3_5_moe(const ConfigKeys& file) {
  const ConfigKeys keys = with_qwen3_5_defaults(file);
  ModelSpec spec = read_sparse_qwen(keys);
  read_gated_shared_expert(keys, spec.part<Moe>());
  read_delta_layers(keys, spec);
  return spec;
}

ModelSpec read_qwen3_next(const ConfigKeys& keys) {
  return read_qwen3_5_moe(keys.with_defaults(
      {{"vocab_size", 151'936}, {"intermediate_size", 5632}, {"num_experts", 512}, {"num_experts_per_tok", 10}}));
}

}  // namespace

std::vector<ConfigFamily> qwen_families() {
  return {{"qwen2", "Qwen2", read_qwen2},
          {"qwen2_vl_text", "Qwen2VL", read_qwen2_vl},
          {"qwen2_5_vl_text", "Qwen2_5_VL", read_qwen2_vl},
          {"qwen2_moe", "Qwen2Moe", read_qwen2_moe},
          {"qwen3", "Qwen3", read_qwen3},
          {"qwen3_vl_text", "Qwen3VL", read_qwen3_vl},
          {"qwen3_moe", "Qwen3Moe", read_qwen3_moe},
          {"qwen3_vl_moe_text", "Qwen3VLMoe", read_qwen3_vl_moe},
          {"qwen3_next", "Qwen3Next", read_qwen3_next},
          {"qwen3_5_text", "Qwen3_5", read_qwen3_5},
          {"qwen3_5_moe_text", "Qwen3_5Moe", read_qwen3_5_moe}};
}

}  // namespace ringsim
