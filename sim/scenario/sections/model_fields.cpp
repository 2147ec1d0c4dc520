#include "sim/scenario/sections/model_fields.hpp"

#include <initializer_list>

namespace ringsim {
namespace {

/// A member of one part of the spec, written only where it differs from a default part's.
template <typename Part, typename Value>
Field<ModelSpec> part_field(std::string key, std::string help, Part ModelSpec::* part, Value Part::* member,
                            const Format<Value>& format) {
  return {std::move(key), std::move(help), format.schema,
          [=, from = format.read](const Node& node, ModelSpec& out) { (out.*part).*member = from(node); },
          [=, to = format.write](const ModelSpec& in) {
            return (in.*part).*member == Part{}.*member ? Node() : to((in.*part).*member);
          }};
}

/// A mapping whose keys override those of an optional member one by one; `null` removes the member.
template <typename Part, typename Extra>
Field<ModelSpec> extra_field(std::string key, std::string help, Part ModelSpec::* part,
                             std::optional<Extra> Part::* member, const Fields<Extra>& fields) {
  return {
      std::move(key), std::move(help), as::optional(as::record(fields)).schema,
      [=](const Node& node, ModelSpec& out) {
        std::optional<Extra>& extra = (out.*part).*member;
        extra = node.is_null() ? std::nullopt : std::optional(extra.value_or(Extra{}));
        if (extra) read_fields(node, fields, *extra);
      },
      [=](const ModelSpec& in) { return (in.*part).*member ? write_fields(*((in.*part).*member), fields) : Node(); }};
}

/// A flag that dense FFNs and experts share.
Field<ModelSpec> feed_forward_flag(std::string key, std::string help, bool DenseFfn::* dense, bool Moe::* experts) {
  return {std::move(key), std::move(help), as::flag().schema,
          [=](const Node& node, ModelSpec& out) { out.ffn.*dense = out.moe.*experts = as::flag().read(node); },
          [=](const ModelSpec& in) { return in.ffn.*dense ? Node::flag(true) : Node(); }};
}

/// Leaves an empty list out.
template <typename Value>
Format<std::vector<Value>> list_unless_empty(const Format<Value>& item) {
  Format<std::vector<Value>> format = as::list(item);
  format.write = [to = format.write](const std::vector<Value>& values) { return values.empty() ? Node() : to(values); };
  return format;
}

Format<std::vector<QuantizedMatrices>> quantized_weights_format() {
  using Entry = QuantizedMatrices;
  const Fields<Entry> fields{
      {"bits", "of a weight, with its share of the scales and zero points",
       [](auto& entry) -> auto& { return entry.format.bits; }, as::number(1, 16)},
      {"input_bits", "that the matrices' inputs are rounded to",
       [](auto& entry) -> auto& { return entry.format.input_bits; }, as::one_of({16, 8, 4})},
      {"matrices", "default: all but the embedding and the head", &Entry::matrices,
       list_unless_empty(as::choice<Matrix>())},
      {"layers", "numbered from 0; default: all", &Entry::layers, list_unless_empty(as::integer(0, max_layers - 1))}};
  Format<Entry> entry = as::record(fields);
  entry.read = [from = entry.read](const Node& node) {
    node.at("bits");
    return from(node);
  };
  return list_unless_empty(entry);
}

/// Its keys override the base's one by one; `null` makes the model a 16-bit one.
Field<ModelSpec> quantization_field() {
  Format<std::string> text = as::text();
  text.write = [](const std::string& value) { return value.empty() ? Node() : Node::string(value); };
  const Fields<Quantization> fields{
      {"method", "the config's quant_method", &Quantization::method, text},
      {"weights", "the formats; a later entry overrides an earlier one", &Quantization::weights,
       quantized_weights_format()},
      {"kv_cache", "the cache's type, unless the software gives one", &Quantization::kv_cache,
       as::optional(as::choice<DataType>({DataType::bf16, DataType::fp16, DataType::fp8}))},
      {"unread", "why a config's quantization was not understood", &Quantization::unread, text}};
  return {"quantization", "how the checkpoint is stored", as::optional(as::record(fields)).schema,
          [=](const Node& node, ModelSpec& out) {
            Quantization& quantization = out.outer.quantization;
            if (node.is_null()) quantization = {};
            if (node.find("weights") != nullptr) quantization = {.kv_cache = quantization.kv_cache};
            read_fields(node, fields, quantization);
          },
          [=](const ModelSpec& in) {
            return in.outer.quantization == Quantization{} ? Node() : write_fields(in.outer.quantization, fields);
          }};
}

Fields<ModelSpec> model_frame_fields() {
  constexpr auto outer = &ModelSpec::outer;
  const Format<std::vector<LayerKind>> pattern{
      [](const Node& node) { return node.parse(parse_pattern); },
      [](const std::vector<LayerKind>& kinds) { return Node::string(format_pattern(kinds)); }, as::text().schema};
  const Fields<Modulation> modulation{
      {"inputs", "width of the conditioning vector", &Modulation::inputs, as::integer(0, max_hidden)},
      {"vectors", "shifts, scales and gates made in each layer", &Modulation::vectors, as::integer(0, 64)}};
  return {
      part_field("name", "shown in results", outer, &Model::name, as::text()),
      {"layers", "number of layers", &ModelSpec::layers, as::integer(1, max_layers)},
      {"pattern", "layers, repeated to fill the model: A, W or M, then F or E, as in '5WF AF'", &ModelSpec::pattern,
       pattern},
      part_field("hidden", "width of the residual stream", outer, &Model::hidden, as::integer(1, max_hidden)),
      {"vocab", "rows of the embedding; 0 for no embedding and no head",
       [](auto& spec) -> auto& { return spec.outer.vocab; }, as::integer(0, max_vocab)},
      part_field("tied_embeddings", "the head shares the embedding's weights", outer, &Model::tied_embeddings,
                 as::flag()),
      part_field("mask", "the attention mask, unless the workload gives one", outer, &Model::mask, as::choice<Mask>()),
      part_field("positions", "rows of a learned position table", outer, &Model::positions, as::integer(0, max_vocab)),
      part_field("norm_bias", "LayerNorm in place of RMSNorm", outer, &Model::norm_bias, as::flag()),
      {"post_norms", "a norm after each part of a layer as well as before it", &ModelSpec::post_norms, as::flag()},
      nested("modulation", "a diffusion transformer's conditioning", &ModelSpec::modulation, modulation),
      part_field("other_parameters", "parameters outside the layers and tables; they are charged no FLOPs", outer,
                 &Model::other_parameters, as::count(0, max_parameters)),
      quantization_field()};
}

Fields<ModelSpec> model_attention_fields() {
  constexpr auto part = &ModelSpec::attention;
  const Fields<Latent> latent{
      {"q_rank", "rank of the query latent; 0 for one direct matrix", &Latent::q_rank, as::integer(0, max_head_dim)},
      {"kv_rank", "rank of the key and value latent", &Latent::kv_rank, as::integer(1, max_head_dim)},
      {"rope_dim", "the rotary part of head_dim, which all heads share", &Latent::rope_dim,
       as::integer(0, max_head_dim)}};
  const Fields<MixtureOfHeads> mixture{
      {"shared", "heads that every token uses", &MixtureOfHeads::shared, as::integer(0, max_heads)},
      {"routed", "other heads that each token picks", &MixtureOfHeads::routed, as::integer(0, max_heads)},
      {"sparse", "a kernel that skips unused heads", &MixtureOfHeads::sparse, as::flag()},
      {"learned_router", "a router in place of ranking by query norm", &MixtureOfHeads::learned_router, as::flag()}};
  return {part_field("heads", "query heads", part, &Attention::heads, as::integer(1, max_heads)),
          part_field("kv_heads", "key and value heads", part, &Attention::kv_heads, as::integer(1, max_heads)),
          part_field("head_dim", "size of a query or key head", part, &Attention::dim_qk, as::integer(1, max_head_dim)),
          part_field("value_dim", "size of a value head", part, &Attention::dim_v, as::integer(1, max_head_dim)),
          part_field("window", "tokens that a windowed layer sees; 0 for all", part, &Attention::window,
                     as::count(0, max_window)),
          extra_field("latent", "multi-head latent attention (MLA)", part, &Attention::latent, latent),
          part_field("output_latent", "rank of MLA-o's output latent; 0 for none", part, &Attention::output_latent,
                     as::integer(0, max_head_dim)),
          extra_field("mixture_of_heads", "mixture-of-head attention (MoH)", part, &Attention::mixture, mixture),
          part_field("qkv_bias", "biases on the Q, K and V projections", part, &Attention::qkv_bias, as::flag()),
          part_field("output_bias", "a bias on the output projection", part, &Attention::output_bias, as::flag()),
          part_field("qk_norm", "a norm on queries and keys", part, &Attention::qk_norm, as::choice<QkNorm>()),
          part_field("sinks", "a learned logit for each head", part, &Attention::sinks, as::flag())};
}

Fields<ModelSpec> model_mamba_fields() {
  const Fields<Mamba> mamba{
      {"version", "Mamba-1 or Mamba-2", &Mamba::version, as::one_of({1, 2})},
      {"inner", "channels of the mixer", &Mamba::inner, as::integer(1, max_width)},
      {"state", "state size of each channel", &Mamba::state, as::integer(1, max_head_dim)},
      {"conv", "length of the convolution", &Mamba::conv, as::integer(1, 64)},
      {"heads", "Mamba-2: heads", &Mamba::heads, as::integer(1, max_head_dim)},
      {"groups", "Mamba-2: groups of heads that share B and C", &Mamba::groups, as::integer(1, max_heads)},
      {"chunk", "Mamba-2: tokens in a chunk of the scan", &Mamba::chunk, as::integer(1, max_head_dim)},
      {"step_rank", "Mamba-1: rank of the step's projection", &Mamba::step_rank, as::integer(1, max_head_dim)},
      {"inner_norms", "Mamba-1: norms on the step, B and C", &Mamba::inner_norms, as::flag()},
      {"conv_bias", "a bias on the convolution", &Mamba::conv_bias, as::flag()},
      {"projection_bias", "biases on the input and output projections", &Mamba::projection_bias, as::flag()},
      {"fp32_state", "inference keeps the recurrent state in fp32", &Mamba::fp32_state, as::flag()}};
  return {nested("mamba", "the state-space mixer", &ModelSpec::mamba, mamba)};
}

Fields<ModelSpec> model_feed_forward_fields() {
  return {part_field("ffn", "width of the dense FFN or, where there is none, of an expert", &ModelSpec::ffn,
                     &DenseFfn::width, as::integer(1, max_width)),
          feed_forward_flag("gated", "three matrices, as in SwiGLU, in place of two", &DenseFfn::gated, &Moe::gated),
          feed_forward_flag("ffn_bias", "biases on the FFNs and experts", &DenseFfn::bias, &Moe::bias)};
}

Fields<ModelSpec> model_expert_fields() {
  constexpr auto part = &ModelSpec::moe;
  using Cheap = ZeroComputationExperts;
  const Fields<Cheap> cheap{
      {"zero", "experts that output nothing", &Cheap::zero, as::integer(0, max_experts)},
      {"copy", "experts that output their input", &Cheap::copy, as::integer(0, max_experts)},
      {"constant", "experts that mix in a learned vector", &Cheap::constant, as::integer(0, max_experts)},
      {"tau", "an FFN expert's share of tokens over a zero-computation expert's", &Cheap::tau,
       as::number(0.001, 1000)}};
  return {part_field("experts", "routed FFN experts in a layer; 0 for a dense model", part, &Moe::experts,
                     as::integer(0, max_experts)),
          part_field("top_k", "experts that each token picks", part, &Moe::top_k, as::integer(1, max_experts)),
          part_field("expert_ffn", "width of a routed expert", part, &Moe::width, as::integer(1, max_width)),
          part_field("shared_ffn", "width of all shared experts together", part, &Moe::shared_width,
                     as::integer(0, max_width)),
          {"dense_layers", "leading layers with a dense FFN", &ModelSpec::dense_layers, as::integer(0, max_layers)},
          extra_field("zero_computation_experts", "MoE++'s experts", part, &Moe::zero_computation, cheap),
          part_field("router_bias", "a trained bias on the router", part, &Moe::router_bias, as::flag()),
          part_field("shared_gate", "a learned gate on the shared experts", part, &Moe::shared_gate, as::flag())};
}

}  // namespace

const ModelFields& model_fields() {
  static const ModelFields fields = [] {
    ModelFields made{model_frame_fields(), model_attention_fields(), model_mamba_fields(), model_feed_forward_fields(),
                     model_expert_fields()};
    for (const auto* group : {&made.frame, &made.attention, &made.mamba, &made.feed_forward, &made.experts}) {
      made.all.insert(made.all.end(), group->begin(), group->end());
    }
    return made;
  }();
  return fields;
}

}  // namespace ringsim
