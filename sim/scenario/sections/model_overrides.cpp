#include "sim/scenario/sections/model_overrides.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/scenario/sections/model_fields.hpp"

namespace ringsim {
namespace {

bool gives(const Node& keys, std::string_view key) { return keys.find(key) != nullptr; }

/// The first of the keys that the user wrote here, or else the mapping.
Node blame(const Node& keys, std::initializer_list<std::string_view> suspects) {
  for (const std::string_view key : suspects) {
    if (const Node* found = keys.find(key)) return *found;
  }
  return keys;
}

void require_size(const Node& keys, int value, std::string_view key) {
  if (value == 0) throw keys.error(fmt::format("needs the key '{}', or a base that has it", key));
}

/// With only heads and their sizes, a mapping describes one layer's attention.
bool is_bare_attention(const Node& keys) {
  return std::ranges::none_of(std::array{"layers", "pattern", "vocab", "ffn", "experts", "mamba"},
                              [&](const char* key) { return gives(keys, key); });
}

/// The one kind of layer that the keys imply where there is no base and no pattern.
LayerKind implied_layer(const Node& keys, const ModelSpec& spec) {
  LayerKind kind{spec.attention.window > 0 ? MixerKind::windowed : MixerKind::attention, FeedForwardKind::dense};
  if (gives(keys, "mamba") && !gives(keys, "heads")) kind.mixer = MixerKind::mamba;
  if (is_bare_attention(keys) || (kind.mixer == MixerKind::mamba && !gives(keys, "ffn"))) {
    kind.feed_forward = FeedForwardKind::none;
  }
  if (spec.moe.experts > 0) kind.feed_forward = FeedForwardKind::experts;
  return kind;
}

/// A window or experts that the base lacks go to all of its attention layers or FFNs.
void adapt_pattern(ModelSpec& spec) {
  const bool gains_window =
      spec.attention.window > 0 && std::ranges::count(spec.pattern, MixerKind::windowed, &LayerKind::mixer) == 0;
  const bool gains_experts =
      spec.moe.experts > 0 && std::ranges::count(spec.pattern, FeedForwardKind::experts, &LayerKind::feed_forward) == 0;
  for (LayerKind& kind : spec.pattern) {
    if (kind.mixer == MixerKind::attention && gains_window) kind.mixer = MixerKind::windowed;
    if (kind.mixer == MixerKind::windowed && spec.attention.window == 0) kind.mixer = MixerKind::attention;
    if (kind.feed_forward == FeedForwardKind::none) continue;
    if (gains_experts) kind.feed_forward = FeedForwardKind::experts;
    if (spec.moe.experts == 0) kind.feed_forward = FeedForwardKind::dense;
  }
}

void complete_frame(const Node& keys, bool has_base, ModelSpec& spec) {
  const Node* pattern = keys.find("pattern");
  if (pattern != nullptr && !gives(keys, "layers")) {
    if (!has_base) spec.layers = static_cast<int>(spec.pattern.size());
    if (std::ssize(spec.pattern) > spec.layers) {
      throw pattern->error(
          fmt::format("lists {} layers, but the base has {}; set layers too", spec.pattern.size(), spec.layers));
    }
  }
  if (pattern == nullptr && has_base) adapt_pattern(spec);
  if (pattern == nullptr && !has_base) spec.pattern = {implied_layer(keys, spec)};
  if (!has_base && is_bare_attention(keys)) {
    require_size(keys, spec.attention.heads, "heads");
    spec.layers = 1;
    if (spec.outer.hidden == 0) {
      require_size(keys, spec.attention.dim_qk, "head_dim");
      spec.outer.hidden = std::min(spec.attention.heads * spec.attention.dim_qk, max_hidden);
    }
  } else if (!has_base && !gives(keys, "vocab")) {
    throw keys.error("needs the key 'vocab' (0 for no embedding and no head), or a base that has it");
  }
  require_size(keys, spec.layers, "layers");
  require_size(keys, spec.outer.hidden, "hidden");
}

void refuse_unused(const Node& keys, const Fields<ModelSpec>& fields, bool is_used, std::string_view part) {
  for (const Field<ModelSpec>& field : fields) {
    const Node* given = keys.find(field.key);
    // "experts: 0" asks for what is already so.
    if (!is_used && given != nullptr && !(field.key == "experts" && given->text == "0")) {
      throw given->error(fmt::format("does not apply, since no layer has {}; `pattern` sets the layers", part));
    }
  }
}

void check_attention(const Node& keys, const Attention& attention) {
  if (attention.heads % attention.kv_heads != 0) {
    throw blame(keys, {"kv_heads", "heads"})
        .error(fmt::format("{} KV heads do not divide {} heads; set kv_heads to a divisor of heads", attention.kv_heads,
                           attention.heads));
  }
  if (const auto& latent = attention.latent) {
    require_size(blame(keys, {"latent"}), latent->kv_rank, "kv_rank");
    if (attention.kv_heads != attention.heads) {
      throw blame(keys, {"kv_heads"}).error("does not apply to MLA, whose cache is the latent; set latent.kv_rank");
    }
    if (latent->rope_dim > attention.dim_qk) {
      throw blame(keys, {"latent", "head_dim"})
          .error(
              fmt::format("rope_dim {} is a part of head_dim, which is only {}", latent->rope_dim, attention.dim_qk));
    }
  } else if (attention.output_latent > 0) {
    throw blame(keys, {"output_latent", "latent"})
        .error("output_latent (MLA-o) needs an MLA model; start from one such as deepseek-v3, or set latent");
  }
  if (const auto& mixture = attention.mixture) {
    if (const int used = mixture->shared + mixture->routed; used < 1 || used > attention.heads) {
      throw blame(keys, {"mixture_of_heads", "heads"})
          .error(fmt::format("shared + routed is {}; it must be from 1 to the {} heads", used, attention.heads));
    }
  }
}

/// `before` is the base's attention. KV heads and value sizes that equalled the query's keep doing so.
void complete_attention(const Node& keys, const Attention& before, ModelSpec& spec) {
  Attention& attention = spec.attention;
  const int hidden = spec.outer.hidden;
  require_size(keys, attention.heads, "heads");
  if (!gives(keys, "kv_heads") && (before.kv_heads == before.heads || attention.latent)) {
    attention.kv_heads = attention.heads;
  }
  if (attention.dim_qk == 0) {
    if (hidden % attention.heads != 0 || hidden / attention.heads > max_head_dim) {
      throw blame(keys, {"heads"})
          .error(fmt::format("hidden {} over {} heads is not a head size; set head_dim", hidden, attention.heads));
    }
    attention.dim_qk = hidden / attention.heads;
  }
  if (!gives(keys, "value_dim") && before.dim_v == before.dim_qk) attention.dim_v = attention.dim_qk;
  if (spec.has(MixerKind::windowed)) {
    require_size(keys, static_cast<int>(attention.window), "window");
  } else if (gives(keys, "window") && attention.window > 0) {
    throw keys.at("window").error("does not apply, since `pattern` has no W layer");
  }
  check_attention(keys, attention);
}

std::vector<std::string_view> keys_of_other_mamba(int version) {
  if (version == 1) return {"heads", "groups", "chunk"};
  return {"step_rank", "inner_norms"};
}

/// The defaults are those of the Mamba package.
void complete_mamba(const Node& keys, const Mamba& before, ModelSpec& spec) {
  Mamba& mamba = spec.mamba;
  const Node given = gives(keys, "mamba") ? keys.at("mamba") : Node::mapping();
  for (const std::string_view key : keys_of_other_mamba(mamba.version)) {
    if (gives(given, key)) throw given.at(key).error(fmt::format("does not apply to Mamba-{}", mamba.version));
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
  if (!gives(given, "heads")) mamba.heads = std::clamp(mamba.inner / head_dim, 1, max_head_dim);
  if (mamba.inner % mamba.heads != 0 || mamba.heads % mamba.groups != 0) {
    throw blame(keys, {"mamba"})
        .error(fmt::format("Mamba's groups ({}) must divide its heads ({}), and its heads its inner width ({})",
                           mamba.groups, mamba.heads, mamba.inner));
  }
}

void complete_experts(const Node& keys, ModelSpec& spec) {
  Moe& moe = spec.moe;
  require_size(keys, moe.experts, "experts");
  require_size(keys, moe.top_k, "top_k");
  if (gives(keys, "ffn") && !spec.has(FeedForwardKind::dense)) {
    if (gives(keys, "expert_ffn")) throw keys.at("ffn").error("does not apply, since no layer has a dense FFN");
    moe.width = spec.ffn.width;
  }
  if (moe.width == 0) moe.width = spec.ffn.width;
  if (moe.top_k > moe.experts) {
    throw blame(keys, {"top_k", "experts"})
        .error(fmt::format("top_k is {}, but there are only {} experts", moe.top_k, moe.experts));
  }
  if (const auto& cheap = moe.zero_computation; cheap && cheap->zero + cheap->copy + cheap->constant == 0) {
    throw blame(keys, {"zero_computation_experts"}).error("needs a count for zero, copy or constant");
  }
}

/// Dense FFNs and experts share their flags, and a base that has only one of them lends the other its width.
ModelSpec starting_spec(const std::optional<Model>& base) {
  ModelSpec spec = base ? spec_of(*base) : ModelSpec{};
  if (spec.has(FeedForwardKind::dense)) {
    spec.moe.gated = spec.ffn.gated;
    spec.moe.bias = spec.ffn.bias;
  } else if (spec.has(FeedForwardKind::experts)) {
    spec.ffn = {.gated = spec.moe.gated, .bias = spec.moe.bias};
  } else {
    spec.ffn.gated = spec.moe.gated = false;
  }
  return spec;
}

}  // namespace

Model apply_model_keys(const std::optional<Model>& base, const Node& keys) {
  const ModelFields& fields = model_fields();
  const ModelSpec before = starting_spec(base);
  ModelSpec spec = before;
  read_fields(keys, fields.all, spec);
  complete_frame(keys, base.has_value(), spec);

  const bool has_dense = spec.has(FeedForwardKind::dense);
  const bool has_experts = spec.has(FeedForwardKind::experts);
  refuse_unused(keys, fields.attention, spec.has_attention(), "attention");
  refuse_unused(keys, fields.mamba, spec.has(MixerKind::mamba), "a Mamba mixer");
  refuse_unused(keys, fields.feed_forward, has_dense || has_experts, "an FFN");
  refuse_unused(keys, fields.experts, has_experts, "experts");

  if (spec.has_attention()) complete_attention(keys, before.attention, spec);
  if (spec.has(MixerKind::mamba)) complete_mamba(keys, before.mamba, spec);
  if (spec.ffn.width == 0 && (has_dense || (has_experts && spec.moe.width == 0))) {
    // Four times the hidden width is the convention only for an ungated dense FFN.
    if (spec.ffn.gated || has_experts) require_size(keys, 0, has_dense ? "ffn" : "expert_ffn");
    spec.ffn.width = 4 * spec.outer.hidden;
  }
  if (has_experts) complete_experts(keys, spec);
  try {
    return build_model(spec);
  } catch (const InputError& problem) {
    throw keys.error(problem.what());
  }
}

Node model_keys(const Model& model) {
  const ModelSpec spec = starting_spec(model);
  Node keys = write_fields(spec, model_fields().all);
  // What would be derived again is left out, so that a later override of heads or window acts as on a preset.
  if (spec.attention.kv_heads == spec.attention.heads) keys.erase("kv_heads");
  if (spec.attention.dim_v == spec.attention.dim_qk) keys.erase("value_dim");
  if (spec.dense_layers == 0) keys.erase("dense_layers");
  if (!spec.post_norms) keys.erase("post_norms");
  if (spec.modulation == Modulation{}) keys.erase("modulation");
  if (spec.has(MixerKind::mamba)) {
    Node mamba = keys.at("mamba");
    for (const std::string_view key : keys_of_other_mamba(spec.mamba.version)) mamba.erase(key);
    keys.set("mamba", std::move(mamba));
  } else {
    keys.erase("mamba");
  }
  if (spec.pattern == std::vector{implied_layer(keys, spec)}) keys.erase("pattern");
  return keys;
}

}  // namespace ringsim
