#include "sim/scenario/sections/model_part_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

template <typename Part, typename Value>
Field<ModelSpec> part_field(std::string key, std::string help, Value Part::* member, const Format<Value>& format) {
  return {std::move(key), std::move(help), [member](auto& spec) -> auto& { return spec.template part<Part>().*member; },
          format};
}

/// A mapping whose keys override those of an optional member one by one; `null` removes the member.
template <typename Part, typename Extra>
Field<ModelSpec> extra_field(std::string key, std::string help, std::optional<Extra> Part::* member,
                             const Fields<Extra>& fields) {
  return {std::move(key), std::move(help), as::optional(as::record(fields)).schema,
          [=](const Node& node, ModelSpec& out) {
            std::optional<Extra>& extra = out.part<Part>().*member;
            extra = node.is_null() ? std::nullopt : std::optional(extra.value_or(Extra{}));
            if (extra) read_fields(node, fields, *extra);
          },
          [=](const ModelSpec& in) {
            const std::optional<Extra>& extra = in.part<Part>().*member;
            return extra ? write_fields(*extra, fields) : Node();
          }};
}

template <typename... Parts>
bool has_any_of(const ModelSpec& spec) {
  return (spec.has<Parts>() || ...);
}

// Attention.

Fields<ModelSpec> model_attention_fields() {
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
  const Fields<Indexer> indexer{
      {"heads", "heads that score the keys", &Indexer::heads, as::integer(1, max_heads)},
      {"dim", "size of each", &Indexer::dim, as::integer(1, max_head_dim)},
      {"top_k", "keys that a query picks", &Indexer::top_k, as::integer(1, max_window)},
      {"block", "above 1, keys are picked in blocks of this many", &Indexer::block, as::integer(1, max_head_dim)},
      {"shared", "the layer takes an earlier layer's picks", &Indexer::shared, as::flag()}};
  const Fields<Compression> compression{
      {"ratio", "tokens in each pooled entry; 0 for the window alone", &Compression::ratio,
       as::integer(0, max_head_dim)},
      {"q_rank", "rank of the query latent", &Compression::q_rank, as::integer(1, max_head_dim)},
      {"output_groups", "groups of heads with an output matrix each", &Compression::output_groups,
       as::integer(1, max_heads)},
      {"output_rank", "outputs of each group's matrix", &Compression::output_rank, as::integer(1, max_head_dim)}};
  return {
      part_field("heads", "query heads", &Attention::heads, as::integer(1, max_heads)),
      part_field("kv_heads", "key and value heads", &Attention::kv_heads, as::integer(1, max_heads)),
      part_field("head_dim", "size of a query or key head", &Attention::dim_qk, as::integer(1, max_head_dim)),
      part_field("value_dim", "size of a value head", &Attention::dim_v, as::integer(1, max_head_dim)),
      part_field("window", "tokens that a windowed layer sees; 0 for all", &Attention::window,
                 as::count(0, max_window)),
      extra_field("latent", "multi-head latent attention (MLA)", &Attention::latent, latent),
      part_field("output_latent", "rank of MLA-o's output latent; 0 for none", &Attention::output_latent,
                 as::integer(0, max_head_dim)),
      extra_field("mixture_of_heads", "mixture-of-head attention (MoH)", &Attention::mixture, mixture),
      part_field("qkv_bias", "biases on the Q, K and V projections", &Attention::qkv_bias, as::flag()),
      part_field("output_bias", "a bias on the output projection", &Attention::output_bias, as::flag()),
      part_field("qk_norm", "a norm on queries and keys", &Attention::qk_norm, as::choice<QkNorm>()),
      part_field("sinks", "a learned logit for each head", &Attention::sinks, as::flag()),
      part_field("output_gate", "a learned gate on attention's output", &Attention::output_gate,
                 as::choice<OutputGate>()),
      part_field("chunked", "a window is a fixed chunk, and does not slide", &Attention::chunked, as::flag()),
      part_field("shared_kv", "the layer reads an earlier layer's keys and values", &Attention::shared_kv, as::flag()),
      part_field("values_from_keys", "one matrix makes keys and values", &Attention::values_from_keys, as::flag()),
      extra_field("indexer", "top-k sparse attention", &Attention::indexer, indexer),
      extra_field("compression", "DeepSeek-V4's compressed attention", &Attention::compression, compression)};
}

void check_sparse_attention(const GivenKeys& keys, const Attention& attention) {
  if (attention.mixture)
    throw keys.blame({"mixture_of_heads", "indexer", "compression"}).error("MoH needs dense attention");
  if (const auto& indexer = attention.indexer) {
    const GivenKeys own{keys.blame({"indexer"})};
    own.require_size(indexer->heads, "heads");
    own.require_size(indexer->dim, "dim");
    own.require_size(indexer->top_k, "top_k");
    if (indexer->top_k % indexer->block != 0) throw own.node.error("top_k counts keys, so block must divide it");
  }
  const auto& compression = attention.compression;
  if (!compression) return;
  const GivenKeys own{keys.blame({"compression"})};
  own.require_size(compression->q_rank, "q_rank");
  own.require_size(compression->output_rank, "output_rank");
  if (attention.latent || attention.kv_heads != 1 || attention.dim_v != attention.dim_qk) {
    throw own.node.error(
        "compressed attention has one head that is key and value; set kv_heads to 1, with no latent or value_dim");
  }
  if (attention.heads % compression->output_groups != 0) {
    throw own.node.error(
        fmt::format("{} output_groups do not divide {} heads", compression->output_groups, attention.heads));
  }
  if (attention.indexer && compression->ratio == 0) throw own.node.error("an indexer picks pooled entries; set ratio");
}

void check_attention(const GivenKeys& keys, const Attention& attention) {
  if (attention.is_sparse()) check_sparse_attention(keys, attention);
  if (attention.heads % attention.kv_heads != 0) {
    throw keys.blame({"kv_heads", "heads"})
        .error(fmt::format("{} KV heads do not divide {} heads; set kv_heads to a divisor of heads", attention.kv_heads,
                           attention.heads));
  }
  if (const auto& latent = attention.latent) {
    GivenKeys{keys.blame({"latent"})}.require_size(latent->kv_rank, "kv_rank");
    if (attention.kv_heads != attention.heads) {
      throw keys.blame({"kv_heads"}).error("does not apply to MLA, whose cache is the latent; set latent.kv_rank");
    }
    if (latent->rope_dim > attention.dim_qk) {
      throw keys.blame({"latent", "head_dim"})
          .error(
              fmt::format("rope_dim {} is a part of head_dim, which is only {}", latent->rope_dim, attention.dim_qk));
    }
  } else if (attention.output_latent > 0) {
    throw keys.blame({"output_latent", "latent"})
        .error("output_latent (MLA-o) needs an MLA model; start from one such as deepseek-v3, or set latent");
  }
  if (const auto& mixture = attention.mixture) {
    if (const int used = mixture->shared + mixture->routed; used < 1 || used > attention.heads) {
      throw keys.blame({"mixture_of_heads", "heads"})
          .error(fmt::format("shared + routed is {}; it must be from 1 to the {} heads", used, attention.heads));
    }
  }
}

/// KV heads and value sizes that equalled the query's keep doing so.
void complete_attention(const GivenKeys& keys, const ModelSpec& base, ModelSpec& spec) {
  const Attention& before = base.part<Attention>();
  Attention& attention = spec.part<Attention>();
  const int hidden = spec.outer.hidden;
  keys.require_size(attention.heads, "heads");
  if (!keys.has("kv_heads") && (before.kv_heads == before.heads || attention.latent)) {
    attention.kv_heads = attention.heads;
  }
  if (attention.dim_qk == 0) {
    if (hidden % attention.heads != 0 || hidden / attention.heads > max_head_dim) {
      throw keys.blame({"heads"}).error(
          fmt::format("hidden {} over {} heads is not a head size; set head_dim", hidden, attention.heads));
    }
    attention.dim_qk = hidden / attention.heads;
  }
  if (!keys.has("value_dim") && before.dim_v == before.dim_qk) attention.dim_v = attention.dim_qk;
  if (spec.has(MixerKind::windowed)) {
    keys.require_size(attention.window, "window");
  } else if (keys.has("window") && attention.window > 0) {
    throw keys.node.at("window").error(
        keys.layer ? fmt::format("does not apply, since layer {} is not a W layer of `pattern`", *keys.layer)
                   : "does not apply, since `pattern` has no W layer");
  }
  check_attention(keys, attention);
}

PartKeys keys_of_kind(const Attention& /*kind*/) {
  return {model_attention_fields(),
          "attention",
          has_any_of<Attention>,
          complete_attention,
          {{"kv_heads", "heads"}, {"value_dim", "head_dim"}}};
}

// Mamba.

std::vector<std::string_view> keys_of_other_mamba(int version) {
  if (version == 1) return {"heads", "groups", "chunk"};
  return {"step_rank", "inner_norms"};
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
  return {{"mamba", "the state-space mixer", fields_schema(mamba),
           [=](const Node& node, ModelSpec& out) { read_fields(node, mamba, out.part<Mamba>()); },
           [=](const ModelSpec& in) {
             Node keys = write_fields(in.part<Mamba>(), mamba);
             for (const std::string_view key : keys_of_other_mamba(in.part<Mamba>().version)) keys.erase(key);
             return keys;
           }}};
}

/// The defaults are those of the Mamba package.
void complete_mamba(const GivenKeys& keys, const ModelSpec& base, ModelSpec& spec) {
  const Mamba& before = base.part<Mamba>();
  Mamba& mamba = spec.part<Mamba>();
  const Node given = keys.has("mamba") ? keys.node.at("mamba") : Node::mapping();
  for (const std::string_view key : keys_of_other_mamba(mamba.version)) {
    if (given.find(key) != nullptr) throw given.at(key).error(fmt::format("does not apply to Mamba-{}", mamba.version));
  }
  if (mamba.inner == 0) mamba.inner = 2 * spec.outer.hidden;
  if (mamba.state == 0) mamba.state = mamba.version == 1 ? 16 : 128;
  if (mamba.version == 1) {
    if (mamba.step_rank == 0) mamba.step_rank = ceil_div(spec.outer.hidden, 16);
    mamba.heads = Mamba{}.heads;
    mamba.groups = Mamba{}.groups;
    mamba.chunk = Mamba{}.chunk;
    return;
  }
  mamba.step_rank = 0;
  mamba.inner_norms = false;
  const int head_dim = before.heads > 0 ? before.inner / before.heads : 64;
  if (given.find("heads") == nullptr) mamba.heads = std::clamp(mamba.inner / head_dim, 1, max_head_dim);
  if (mamba.inner % mamba.heads != 0 || mamba.heads % mamba.groups != 0) {
    throw keys.blame({"mamba"}).error(
        fmt::format("Mamba's groups ({}) must divide its heads ({}), and its heads its inner width ({})", mamba.groups,
                    mamba.heads, mamba.inner));
  }
}

PartKeys keys_of_kind(const Mamba& /*kind*/) {
  return {model_mamba_fields(), "a Mamba mixer", has_any_of<Mamba>, complete_mamba};
}

// Dense FFNs, whose keys also serve experts.

Field<ModelSpec> feed_forward_flag(std::string key, std::string help, bool DenseFfn::* dense, bool Moe::* experts) {
  return {std::move(key), std::move(help), as::flag().schema,
          [=](const Node& node, ModelSpec& out) {
            out.part<DenseFfn>().*dense = out.part<Moe>().*experts = as::flag().read(node);
          },
          [=](const ModelSpec& in) { return Node::flag(in.part<DenseFfn>().*dense); }};
}

Fields<ModelSpec> model_feed_forward_fields() {
  return {part_field("ffn", "width of the dense FFN or, where there is none, of an expert", &DenseFfn::width,
                     as::integer(1, max_width)),
          feed_forward_flag("gated", "three matrices, as in SwiGLU, in place of two", &DenseFfn::gated, &Moe::gated),
          feed_forward_flag("ffn_bias", "biases on the FFNs and experts", &DenseFfn::bias, &Moe::bias)};
}

void complete_ffn(const GivenKeys& keys, const ModelSpec& /*before*/, ModelSpec& spec) {
  DenseFfn& ffn = spec.part<DenseFfn>();
  const bool has_dense = spec.has<DenseFfn>();
  if (ffn.width > 0 || (!has_dense && spec.part<Moe>().width > 0)) return;
  // Four times the hidden width is the convention only for an ungated dense FFN.
  if (ffn.gated || spec.has<Moe>()) keys.require_size(0, has_dense ? "ffn" : "expert_ffn");
  ffn.width = 4 * spec.outer.hidden;
}

PartKeys keys_of_kind(const DenseFfn& /*kind*/) {
  return {model_feed_forward_fields(), "an FFN", has_any_of<DenseFfn, Moe>, complete_ffn};
}

// Experts.

Fields<ModelSpec> model_expert_fields() {
  using Cheap = ZeroComputationExperts;
  const Fields<Cheap> cheap{
      {"zero", "experts that output nothing", &Cheap::zero, as::integer(0, max_experts)},
      {"copy", "experts that output their input", &Cheap::copy, as::integer(0, max_experts)},
      {"constant", "experts that mix in a learned vector", &Cheap::constant, as::integer(0, max_experts)},
      {"tau", "an FFN expert's share of tokens over a zero-computation expert's", &Cheap::tau,
       as::number(0.001, 1000)}};
  return {
      part_field("experts", "routed FFN experts in a layer; 0 for a dense model", &Moe::experts,
                 as::integer(0, max_experts)),
      part_field("top_k", "experts that each token picks", &Moe::top_k, as::integer(1, max_experts)),
      part_field("expert_groups", "equal runs of experts, of which a token may use only some; 0 for no limit",
                 &Moe::groups, as::integer(0, max_experts)),
      part_field("top_groups", "those that it may use", &Moe::top_groups, as::integer(0, max_experts)),
      part_field("expert_ffn", "width of a routed expert", &Moe::width, as::integer(1, max_width)),
      part_field("shared_ffn", "width of all shared experts together", &Moe::shared_width, as::integer(0, max_width)),
      {"dense_layers", "leading layers with a dense FFN", &ModelSpec::dense_layers, as::integer(0, max_layers)},
      extra_field("zero_computation_experts", "MoE++'s experts", &Moe::zero_computation, cheap),
      part_field("router_bias", "a trained bias on the router", &Moe::router_bias, as::flag()),
      part_field("shared_gate", "a learned gate on the shared experts", &Moe::shared_gate, as::flag()),
      part_field("expert_latent", "width that routed experts work at; 0 for hidden", &Moe::latent,
                 as::integer(0, max_hidden)),
      part_field("expert_latent_norm", "a norm on their summed output", &Moe::latent_norm, as::flag())};
}

/// A limit that came with the base is dropped where other experts no longer fit it.
void complete_expert_groups(const GivenKeys& keys, Moe& moe) {
  if (moe.has_sound_groups()) return;
  if (moe.groups > 0 ? keys.has("expert_groups") || keys.has("top_groups")
                     : keys.has("top_groups") && moe.top_groups > 0) {
    throw keys.blame({"top_groups", "expert_groups"})
        .error(fmt::format(
            "expert_groups must divide the {} experts, and top_groups be some of them that hold at least top_k",
            moe.experts));
  }
  moe.groups = moe.top_groups = 0;
}

void complete_experts(const GivenKeys& keys, const ModelSpec& /*before*/, ModelSpec& spec) {
  Moe& moe = spec.part<Moe>();
  keys.require_size(moe.experts, "experts");
  keys.require_size(moe.top_k, "top_k");
  if (keys.has("ffn") && !spec.has<DenseFfn>()) {
    if (keys.layer)
      throw keys.node.at("ffn").error(fmt::format("layer {} has experts; their width is expert_ffn", *keys.layer));
    if (keys.has("expert_ffn")) throw keys.node.at("ffn").error("does not apply, since no layer has a dense FFN");
    moe.width = spec.part<DenseFfn>().width;
  }
  if (moe.width == 0) moe.width = spec.part<DenseFfn>().width;
  if (moe.top_k > moe.experts) {
    throw keys.blame({"top_k", "experts"})
        .error(fmt::format("top_k is {}, but there are only {} experts", moe.top_k, moe.experts));
  }
  complete_expert_groups(keys, moe);
  if (const auto& cheap = moe.zero_computation; cheap && cheap->zero + cheap->copy + cheap->constant == 0) {
    throw keys.blame({"zero_computation_experts"}).error("needs a count for zero, copy or constant");
  }
}

PartKeys keys_of_kind(const Moe& /*kind*/) {
  return {model_expert_fields(), "experts", has_any_of<Moe>, complete_experts};
}

void refuse_unused(const GivenKeys& keys, const PartKeys& unused) {
  for (const Field<ModelSpec>& field : unused.fields) {
    const Node* given = keys.node.find(field.key);
    // "experts: 0" asks for what is already so.
    if (given == nullptr || (field.key == "experts" && given->text == "0")) continue;
    const std::string lack = keys.layer ? fmt::format("layer {} lacks", *keys.layer) : "no layer has";
    throw given->error(fmt::format("does not apply, since {} {}; `pattern` sets the layers", lack, unused.part));
  }
}

}  // namespace

const Node& GivenKeys::blame(std::initializer_list<std::string_view> suspects) const {
  for (const std::string_view key : suspects) {
    if (const Node* found = node.find(key)) return *found;
  }
  return node;
}

void GivenKeys::require_size(std::int64_t value, std::string_view key) const {
  if (value != 0) return;
  if (layer && has(key))
    throw node.at(key).error(fmt::format("0 would make layer {} another kind; `pattern` sets the layers", *layer));
  throw node.error(fmt::format("needs the key '{}', or a base that has it", key));
}

const std::vector<PartKeys>& part_keys() {
  static const std::vector<PartKeys> all = [] {
    std::vector<PartKeys> made;
    for_each_kind([&](const auto& kind) { made.push_back(keys_of_kind(kind)); });
    return made;
  }();
  return all;
}

ModelSpec starting_spec(const std::optional<Model>& base) {
  ModelSpec spec = base ? spec_of(*base) : ModelSpec{};
  // Dense FFNs and experts share their flags.
  DenseFfn& ffn = spec.part<DenseFfn>();
  Moe& moe = spec.part<Moe>();
  if (spec.has<DenseFfn>()) {
    moe.gated = ffn.gated;
    moe.bias = ffn.bias;
  } else if (spec.has<Moe>()) {
    ffn = {.gated = moe.gated, .bias = moe.bias};
  } else {
    ffn.gated = moe.gated = false;
  }
  if (base) spec.own_layers = own_layers_of(*base, spec);
  return spec;
}

void complete_parts(const GivenKeys& keys, const ModelSpec& before, ModelSpec& spec) {
  for (const PartKeys& part : part_keys()) {
    if (!part.apply_to(spec)) refuse_unused(keys, part);
  }
  for (const PartKeys& part : part_keys()) {
    if (part.apply_to(spec)) part.complete(keys, before, spec);
  }
}

}  // namespace ringsim
