#include "sim/model/counts.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace ringsim {
namespace {

/// One half of a layer. `flops` are one token's, forward.
struct Part {
  std::int64_t parameters = 0;
  double flops = 0;

  /// Adds a matrix that `use` of the tokens pass through.
  void add_matrix(std::int64_t inputs, std::int64_t outputs, bool bias = false, double use = 1) {
    parameters += inputs * outputs + (bias ? outputs : 0);
    flops += 2.0 * use * inputs * outputs;
  }
  void add(const Part& other) {
    parameters += other.parameters;
    flops += other.flops;
  }
};

std::int64_t norm_parameters(const Model& model, std::int64_t width) { return model.norm_bias ? 2 * width : width; }

/// Channels of the convolution: Mamba-2 also convolves B and C.
std::int64_t conv_channels(const Mamba& mamba) {
  return mamba.inner + (mamba.version == 2 ? std::int64_t{2} * mamba.groups * mamba.state : 0);
}

Part part_of(const Model& /*model*/, std::monostate /*absent*/) { return {}; }

Part part_of(const Model& model, const Attention& attention) {
  const std::int64_t heads = attention.heads;
  const std::int64_t kv_heads = attention.kv_heads;
  const std::int64_t queries = heads * attention.dim_qk;
  const std::int64_t outputs = heads * attention.dim_v;
  const bool has_router = attention.mixture && attention.mixture->learned_router;
  const double output_use = computed_head_share(attention);
  const double query_use = has_router ? output_use : 1;  // ranking by norm needs every query

  Part part;
  if (const auto& latent = attention.latent) {
    if (latent->q_rank > 0) part.add_matrix(model.hidden, latent->q_rank, attention.qkv_bias);
    part.add_matrix(latent->q_rank > 0 ? latent->q_rank : model.hidden, queries, false, query_use);
    part.add_matrix(model.hidden, latent->kv_rank + latent->rope_dim, attention.qkv_bias);
    part.add_matrix(latent->kv_rank, heads * (attention.dim_qk - latent->rope_dim) + outputs);
    part.parameters += norm_parameters(model, latent->q_rank + latent->kv_rank);
  } else {
    part.add_matrix(model.hidden, queries, attention.qkv_bias, query_use);
    part.add_matrix(model.hidden, kv_heads * (attention.dim_qk + attention.dim_v), attention.qkv_bias);
  }
  if (attention.output_latent > 0) {
    part.add_matrix(outputs, attention.output_latent, false, output_use);
    part.add_matrix(attention.output_latent, model.hidden, attention.output_bias);
    part.parameters += norm_parameters(model, attention.output_latent);
  } else {
    part.add_matrix(outputs, model.hidden, attention.output_bias, output_use);
  }
  if (has_router) part.add_matrix(model.hidden, heads + 2);  // a score for each head; shared against routed
  if (attention.qk_norm != QkNorm::none) {
    const std::int64_t normed_heads = attention.qk_norm == QkNorm::whole ? heads + kv_heads : 2;
    part.parameters += norm_parameters(model, normed_heads * attention.dim_qk);
  }
  if (attention.sinks) part.parameters += heads;
  return part;
}

Part part_of(const Model& model, const Mamba& mamba) {
  const std::int64_t inner = mamba.inner;
  const std::int64_t state = mamba.state;
  const std::int64_t channels = conv_channels(mamba);

  Part part;
  part.add_matrix(mamba.conv, channels, mamba.conv_bias);
  part.add_matrix(inner, model.hidden, mamba.projection_bias);
  if (mamba.version == 1) {
    const std::int64_t selection = mamba.step_rank + 2 * state;  // the step, B and C
    part.add_matrix(model.hidden, 2 * inner, mamba.projection_bias);
    part.add_matrix(inner, selection);
    part.add_matrix(mamba.step_rank, inner, true);
    part.parameters += inner * state + inner + (mamba.inner_norms ? selection : 0);  // A, D and the norms
    part.flops += 7.0 * inner * state;                                               // the elementwise scan
  } else {
    part.add_matrix(model.hidden, inner + channels + mamba.heads, mamba.projection_bias);
    part.parameters += std::int64_t{3} * mamba.heads + inner;  // A, D, the step's bias and the gated norm
    // Scores and outputs inside a chunk, then writing and reading the chunk's state.
    part.flops += 2.0 * mamba.chunk * (mamba.groups * state + inner) + 4.0 * state * inner;
  }
  return part;
}

Part part_of(const Model& model, const DenseFfn& ffn) {
  Part part;
  if (ffn.width == 0) return part;
  part.add_matrix(model.hidden, std::int64_t{ffn.gated ? 2 : 1} * ffn.width, ffn.bias);
  part.add_matrix(ffn.width, model.hidden, ffn.bias);
  return part;
}

Part routed_expert(const Model& model, const Moe& moe) {
  return part_of(model, DenseFfn{moe.width, moe.gated, moe.bias});
}

Part part_of(const Model& model, const Moe& moe) {
  const Part expert = routed_expert(model, moe);
  Part part{expert.parameters * moe.experts, expert.flops * moe.top_k * ffn_slot_share(moe)};
  part.add(part_of(model, DenseFfn{moe.shared_width, moe.gated, moe.bias}));
  if (moe.shared_gate) part.add_matrix(model.hidden, 1);
  std::int64_t choices = moe.experts;
  if (const auto& cheap = moe.zero_computation) {
    choices += cheap->zero + cheap->copy + cheap->constant;
    part.add_matrix(choices, choices);                                    // the gating residual
    part.parameters += std::int64_t{3} * cheap->constant * model.hidden;  // a vector and a two-way gate each
  }
  part.add_matrix(model.hidden, choices, moe.router_bias);
  return part;
}

Part whole_layer(const Model& model, const Layer& layer) {
  const auto count = [&](const auto& half) { return part_of(model, half); };
  Part part = std::visit(count, layer.mixer);
  part.add(std::visit(count, layer.feed_forward));
  part.parameters += layer.norms * norm_parameters(model, model.hidden);
  // Modulation runs once for a sequence, so no token is charged for it.
  part.add_matrix(layer.modulation.inputs, std::int64_t{layer.modulation.vectors} * model.hidden, true, 0);
  return part;
}

}  // namespace

OuterParameters outer_parameters(const Model& model) {
  const std::int64_t hidden = model.hidden;
  return {.embedding = (model.vocab + model.positions) * hidden + model.other_parameters,
          .final_norm = norm_parameters(model, hidden),
          .head = model.tied_embeddings ? 0 : model.vocab * hidden};
}

std::int64_t parameters(const Model& model) {
  const OuterParameters outer = outer_parameters(model);
  std::int64_t total = outer.embedding + outer.final_norm + outer.head;
  for (const Layer& layer : model.layers) total += parameters(model, layer);
  return total;
}

std::int64_t parameters(const Model& model, const Layer& layer) { return whole_layer(model, layer).parameters; }

std::int64_t routed_expert_parameters(const Model& model, const Layer& layer) {
  const auto* moe = std::get_if<Moe>(&layer.feed_forward);
  return moe != nullptr ? routed_expert(model, *moe).parameters * moe->experts : 0;
}

std::int64_t active_parameters(const Model& model, const Layer& layer) {
  const auto* moe = std::get_if<Moe>(&layer.feed_forward);
  if (moe == nullptr) return parameters(model, layer);
  const double idle_experts = moe->experts - moe->top_k * ffn_slot_share(*moe);
  return parameters(model, layer) - std::llround(idle_experts * routed_expert(model, *moe).parameters);
}

std::int64_t active_parameters(const Model& model) {
  std::int64_t active = parameters(model);
  for (const Layer& layer : model.layers) active -= parameters(model, layer) - active_parameters(model, layer);
  return active;
}

double ffn_slot_share(const Moe& moe) {
  const auto& cheap = moe.zero_computation;
  if (!cheap) return 1;
  const double ffn_weight = cheap->tau * moe.experts;
  return ffn_weight / (ffn_weight + cheap->zero + cheap->copy + cheap->constant);
}

double computed_head_share(const Attention& attention) {
  const auto& mixture = attention.mixture;
  return mixture && mixture->sparse ? static_cast<double>(mixture->shared + mixture->routed) / attention.heads : 1;
}

double linear_flops_per_token(const Model& model, const Layer& layer) { return whole_layer(model, layer).flops; }

double head_flops_per_token(const Model& model) { return 2.0 * model.hidden * model.vocab; }

double attention_pairs(const Sequence& sequence, std::int64_t window) {
  double pairs = 0;
  std::int64_t end = 0;
  for (const std::int64_t length : sequence.documents.empty() ? std::span(&sequence.tokens, 1) : sequence.documents) {
    end += length;
    const std::int64_t queries = std::min(length, end - sequence.cached);
    if (queries <= 0) continue;
    pairs += unmasked_pairs({.q_len = queries, .kv_len = length, .mask = sequence.mask, .window = window});
  }
  return pairs;
}

double flops_per_pair(const Attention& attention) {
  return 2.0 * attention.heads * computed_head_share(attention) * (attention.dim_qk + attention.dim_v);
}

ModelFlops model_flops(const Model& model, const Sequence& sequence) {
  const double new_tokens = sequence.tokens - sequence.cached;
  ModelFlops flops{.head = new_tokens * head_flops_per_token(model)};
  std::map<std::int64_t, double> pair_flops_by_window;  // so that the documents are walked once for each window
  for (const Layer& layer : model.layers) {
    flops.linear += new_tokens * linear_flops_per_token(model, layer);
    if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
      pair_flops_by_window[attention->window] += flops_per_pair(*attention);
    }
  }
  for (const auto& [window, pair_flops] : pair_flops_by_window) {
    flops.attention += pair_flops * attention_pairs(sequence, window);
  }
  return flops;
}

std::int64_t kv_elements_per_token(const Attention& attention) {
  if (attention.latent) return attention.latent->kv_rank + attention.latent->rope_dim;
  return std::int64_t{attention.kv_heads} * (attention.dim_qk + attention.dim_v);
}

KvElements kv_elements_per_token(const Model& model) {
  KvElements elements;
  for (const Layer& layer : model.layers) {
    if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
      (attention->window > 0 ? elements.windowed : elements.full) += kv_elements_per_token(*attention);
    }
  }
  return elements;
}

double kv_cache_elements(const Model& model, std::int64_t tokens) {
  double elements = 0;
  for (const Layer& layer : model.layers) {
    if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
      const double kept = attention->window > 0 ? std::min(tokens, attention->window) : tokens;
      elements += kept * kv_elements_per_token(*attention);
    }
  }
  return elements;
}

std::int64_t state_elements(const Mamba& mamba) {
  return std::int64_t{mamba.inner} * mamba.state + conv_channels(mamba) * mamba.conv;
}

std::int64_t state_elements(const Model& model) {
  std::int64_t elements = 0;
  for (const Layer& layer : model.layers) {
    if (const auto* mamba = std::get_if<Mamba>(&layer.mixer)) elements += state_elements(*mamba);
  }
  return elements;
}

bool has_experts(const Model& model) {
  return std::ranges::any_of(model.layers,
                             [](const Layer& layer) { return std::holds_alternative<Moe>(layer.feed_forward); });
}

std::int64_t state_bytes(const Mamba& mamba) {
  return 2 * (state_elements(mamba) + (mamba.fp32_state ? std::int64_t{mamba.inner} * mamba.state : 0));
}

std::int64_t state_bytes(const Model& model) {
  std::int64_t bytes = 0;
  for (const Layer& layer : model.layers) {
    if (const auto* mamba = std::get_if<Mamba>(&layer.mixer)) bytes += state_bytes(*mamba);
  }
  return bytes;
}

}  // namespace ringsim
