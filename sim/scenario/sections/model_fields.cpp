#include "sim/scenario/sections/model_fields.hpp"

#include <string>
#include <utility>

#include "sim/scenario/sections/model_layer_sizes.hpp"
#include "sim/scenario/sections/model_part_keys.hpp"

namespace ringsim {
namespace {

template <typename Value>
Field<ModelSpec> outer_field(std::string key, std::string help, Value Model::* member, const Format<Value>& format) {
  return {std::move(key), std::move(help), [member](auto& spec) -> auto& { return spec.outer.*member; }, format};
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
  return list_unless_empty(as::record_needing({"bits"}, fields));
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

Field<ModelSpec> post_norms_field() {
  return {"post_norms", "a norm after each part of a layer as well as before it", &ModelSpec::post_norms, as::flag()};
}

Field<ModelSpec> modulation_field() {
  const Fields<Modulation> modulation{
      {"inputs", "width of the conditioning vector", &Modulation::inputs, as::integer(0, max_hidden)},
      {"vectors", "shifts, scales and gates made in each layer", &Modulation::vectors, as::integer(0, 64)}};
  return nested("modulation", "a diffusion transformer's conditioning", &ModelSpec::modulation, modulation);
}

Field<ModelSpec> layer_parameters_field() {
  return {"layer_parameters", "further parameters in each layer, such as more norms; they are charged no FLOPs",
          &ModelSpec::layer_parameters, as::count(0, max_parameters)};
}

Format<PerLayerInputs> per_layer_inputs_format() {
  return as::record(Fields<PerLayerInputs>{
      {"width", "of each layer's embedding; 0 for none", &PerLayerInputs::width, as::integer(0, max_hidden)},
      {"vocab", "rows of its table; 0 for the model's vocab", &PerLayerInputs::vocab, as::integer(0, max_vocab)}});
}

Format<std::optional<VisionTower>> vision_format() {
  using V = VisionTower;
  const Fields<V> fields{
      {"layers", "number of layers", &V::layers, as::integer(1, max_layers)},
      {"hidden", "width of its residual stream", &V::hidden, as::integer(1, max_hidden)},
      {"heads", "attention heads", &V::heads, as::integer(1, max_heads)},
      {"head_dim", "size of each; 0 for hidden over heads", &V::head_dim, as::integer(0, max_head_dim)},
      {"ffn", "width of its FFN", &V::ffn, as::integer(1, max_width)},
      {"gated", "three FFN matrices in place of two", &V::gated, as::flag()},
      {"patch_pixels", "side of a patch", &V::patch_pixels, as::integer(0, 1024)},
      {"patches_per_token", "patches that become one token of the language model", &V::patches_per_token,
       as::integer(1, 1024)},
      {"window", "patches that windowed layers see; 0 for the whole image", &V::window, as::integer(0, max_window)},
      {"full_layers", "with a window, the layers that see the whole image", &V::full_layers,
       as::integer(0, max_layers)},
      {"parameters", "with its embedder and projector; 0 for those of the layers", &V::parameters,
       as::count(0, max_parameters)}};
  return as::optional(as::record_needing({"layers", "hidden", "heads", "ffn"}, fields));
}

Fields<ModelSpec> model_frame_fields() {
  const Format<std::vector<LayerKind>> pattern{
      [](const Node& node) { return node.parse(parse_pattern); },
      [](const std::vector<LayerKind>& kinds) { return Node::string(format_pattern(kinds)); }, as::text().schema};
  return {
      outer_field("name", "shown in results", &Model::name, as::text()),
      {"layers", "number of layers", &ModelSpec::layers, as::integer(1, max_layers)},
      {"pattern", "layers, repeated to fill the model: " + pattern_letters(false) + ", as in '5WF AF'",
       &ModelSpec::pattern, pattern},
      outer_field("hidden", "width of the residual stream", &Model::hidden, as::integer(1, max_hidden)),
      outer_field("vocab", "rows of the embedding; 0 for no embedding and no head", &Model::vocab,
                  as::integer(0, max_vocab)),
      outer_field("tied_embeddings", "the head shares the embedding's weights", &Model::tied_embeddings, as::flag()),
      outer_field("mask", "the attention mask, unless the workload gives one", &Model::mask, as::choice<Mask>()),
      outer_field("positions", "rows of a learned position table", &Model::positions, as::integer(0, max_vocab)),
      outer_field("norm_bias", "LayerNorm in place of RMSNorm", &Model::norm_bias, as::flag()),
      post_norms_field(),
      modulation_field(),
      outer_field("other_parameters", "parameters outside the layers and tables; they are charged no FLOPs",
                  &Model::other_parameters, as::count(0, max_parameters)),
      layer_parameters_field(),
      outer_field("residual_streams", "copies of the hidden width that hyper-connections mix", &Model::residual_streams,
                  as::integer(1, 64)),
      outer_field("residual_block", "layers in each block of attention residuals; 0 for none", &Model::residual_block,
                  as::integer(0, max_layers)),
      outer_field("per_layer_inputs", "a small embedding of the token for each layer", &Model::per_layer_inputs,
                  per_layer_inputs_format()),
      outer_field("mtp_layers", "depths of multi-token prediction", &Model::mtp_layers, as::integer(0, 16)),
      outer_field("mtp_pattern", "the layers of each depth; default: the model's last layer", &Model::mtp_pattern,
                  as::text()),
      outer_field("vision", "the vision tower", &Model::vision, vision_format()),
      quantization_field()};
}

/// A key that is only listed here, since it can be read only once the others have been.
Field<ModelSpec> deferred_field(std::string key, std::string help, Schema schema) {
  return {std::move(key), std::move(help), std::move(schema), [](const Node& /*node*/, ModelSpec& /*out*/) {}};
}

ModelFields make_model_fields() {
  ModelFields made{model_frame_fields(),
                   {deferred_field("layers", "numbered from 0", layer_selection_schema()), post_norms_field(),
                    modulation_field(), layer_parameters_field()}};
  for (const PartKeys& part : part_keys()) {
    for (const Field<ModelSpec>& field : part.fields) {
      made.all.push_back(field);
      if (field.key != "dense_layers") made.of_layers.push_back(field);  // it is a part of the pattern
    }
  }
  const Schema entries = list_schema(fields_schema(made.of_layers));
  made.all.push_back(deferred_field("layer_sizes",
                                    "layers with sizes of their own; a later entry overrides an earlier one",
                                    any_of_schema({entries, Node::mapping({{"type", Node::string("null")}})})));
  return made;
}

}  // namespace

const ModelFields& model_fields() {
  static const ModelFields fields = make_model_fields();
  return fields;
}

}  // namespace ringsim
