// Names and defaults are those of Megatron-LM's arguments.py and TransformerConfig.

#include "sim/import/jobs/megatron_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/import/jobs/megatron_patterns.hpp"

namespace ringsim {
namespace {

constexpr const char* hybrid_pattern_names = "hybrid_layer_pattern|hybrid_override_pattern";

/// A flag for each layer, from a list or from a period: only its first layer is marked, or else all but its last.
std::vector<bool> marked_layers(const JobSettings& settings, const char* name, int layers, bool marks_first) {
  const Sourced<std::string> written = settings.text(name);
  if (written.is_given() && !number_of(*written)) {
    std::vector<bool> flags = layer_flags_of(written);
    if (std::ssize(flags) != layers)
      throw written.origin.error(fmt::format("{} does not list {} layers", name, layers));
    return flags;
  }
  const std::int64_t period = *settings.degree(name);
  std::vector<bool> flags(layers, true);
  for (int i = 0; i < layers && written.is_given(); ++i)
    flags[i] = marks_first ? i % period == 0 : (i + 1) % period != 0;
  return flags;
}

std::vector<std::string> hybrid_layers(const Sourced<std::string>& pattern) {
  std::vector<std::string> layers;
  for (const char letter : pattern.value.substr(0, pattern.value.find('/'))) {
    const std::size_t kind = std::string_view("M*-EG").find(letter);
    if (kind != std::string::npos) layers.emplace_back(1, "MAFED"[kind]);
    if (kind == std::string::npos && letter != '|')
      throw pattern.origin.error("the hybrid pattern has a kind of layer that ringsim does not know");
  }
  return layers;
}

std::vector<std::string> transformer_layers(const JobSettings& settings, int layers) {
  const bool has_experts = *settings.count("num_experts") > 0;
  const bool is_linear =
      *settings.word("experimental_attention_variant|linear_attention_type", {"gated_delta_net"}) == "gated_delta_net";
  const std::vector<bool> experts = marked_layers(settings, "moe_layer_freq", layers, true);
  const std::vector<bool> windows = marked_layers(settings, "window_attn_skip_freq", layers, false);
  const std::vector<bool> linear = marked_layers(settings, "linear_attention_freq", layers, false);
  const bool has_window = settings.has("window_size");
  std::vector<std::string> kinds;
  for (int i = 0; i < layers; ++i) {
    const char mixer = is_linear && linear[i] ? 'D' : (has_window && windows[i] ? 'W' : 'A');
    kinds.push_back({mixer, has_experts && experts[i] ? 'E' : 'F'});
  }
  return kinds;
}

/// "AF 26AE", or one period of layers that repeat.
std::string short_pattern(std::vector<std::string> layers) {
  for (std::size_t period = 1; 2 * period <= layers.size(); ++period) {
    if (std::equal(layers.begin() + static_cast<std::ptrdiff_t>(period), layers.end(), layers.begin()))
      layers.resize(period);
  }
  std::string text;
  for (auto run = layers.begin(); run != layers.end();) {
    const auto end = std::find_if(run, layers.end(), [&](const std::string& kind) { return kind != *run; });
    text += fmt::format("{}{}{}", text.empty() ? "" : " ", end - run > 1 ? std::to_string(end - run) : "", *run);
    run = end;
  }
  return text;
}

void sketch_megatron_attention(const JobSettings& settings, std::int64_t hidden, JobDraft& sizes) {
  const Sourced<std::int64_t> heads = settings.degree("num_attention_heads");
  if (!heads.is_given()) throw InputError("the arguments give a model's layers and width, but no num_attention_heads");
  sizes.set("heads", heads);
  if (const Sourced<bool> latent = settings.flag("multi_latent_attention"); *latent) {
    const std::int64_t rope = *settings.count("qk_pos_emb_head_dim", 64);
    const Sourced<std::int64_t> keys = settings.count("qk_head_dim", 128);
    sizes.set("kv_heads", heads);
    sizes.set("head_dim", *keys + rope, keys.origin);
    sizes.set("value_dim", settings.count("v_head_dim", 128));
    sizes.set("latent",
              fmt::format("{{q_rank: {}, kv_rank: {}, rope_dim: {}}}", *settings.count("q_lora_rank"),
                          *settings.count("kv_lora_rank", 32), rope),
              latent.origin);
  } else {
    sizes.set("kv_heads", *settings.flag("group_query_attention") ? settings.degree("num_query_groups") : heads);
    sizes.set("head_dim", settings.count("kv_channels", hidden / *heads));
    const Sourced<bool> normed = settings.flag("qk_layernorm");
    sizes.set("qk_norm", *normed ? "per_head" : "none", normed.origin);
  }
  const Sourced<bool> biased = settings.flag("add_bias_linear", true);
  sizes.set("qkv_bias", *biased ? biased : settings.flag("add_qkv_bias"));
  sizes.set("output_bias", biased);
  const Sourced<std::string> softmax = settings.word("softmax_type", {"learnable"});
  sizes.set("sinks", *softmax == "learnable", softmax.origin);
  const Sourced<bool> gated = settings.flag("attention_output_gate");
  sizes.set("output_gate", *gated ? "per_value" : "none", gated.origin);
  // Its window counts the keys before a token's own.
  const Sourced<std::string> window = settings.text("window_size");
  const std::vector<std::string> sides = names_in(*window);
  const double left = sides.empty() ? 0 : number_of(sides.front()).value_or(0);
  sizes.set("window", left > 0 && std::fmod(left, 2) == 1 ? left + 1 : left, window.origin);
  if (const auto variant = settings.word("experimental_attention_variant", {"dsa"}); *variant == "dsa") {
    sizes.set("indexer",
              fmt::format("{{heads: {}, dim: {}, top_k: {}}}", *settings.count("dsa_indexer_n_heads"),
                          *settings.count("dsa_indexer_head_dim"), *settings.count("dsa_indexer_topk")),
              variant.origin);
  }
}

void sketch_megatron_experts(const JobSettings& settings, const Sourced<std::int64_t>& ffn, JobDraft& sizes) {
  sizes.set("experts", settings.count("num_experts"));
  sizes.set("top_k", settings.count("moe_router_topk", 2));
  sizes.set("expert_ffn", settings.has("moe_ffn_hidden_size") ? settings.count("moe_ffn_hidden_size") : ffn);
  sizes.set("shared_ffn", settings.count("moe_shared_expert_intermediate_size"));
  sizes.set("shared_gate", settings.flag("moe_shared_expert_gate"));
  sizes.set("router_bias", settings.flag("add_bias_linear", true));
  sizes.set("expert_latent", settings.count("moe_latent_size"));
  if (*settings.count("moe_router_num_groups") > 1 && settings.has("moe_router_group_topk")) {
    sizes.set("expert_groups", settings.count("moe_router_num_groups"));
    sizes.set("top_groups", settings.count("moe_router_group_topk"));
  }
}

void sketch_megatron_vocab(const JobSettings& settings, ModelSketch& sketch) {
  const std::int64_t multiple =
      *settings.degree("make_vocab_size_divisible_by", 128) * *settings.degree("tensor_model_parallel_size");
  Sourced<std::int64_t> own = settings.count("tokenizer_vocab_size|vocab_size");
  // Other tokenizers take their size from their own files.
  const auto tokenizer = settings.word("tokenizer_type", {"gpt2bpetokenizer", "huggingfacetokenizer"});
  if (!own.is_given() && *tokenizer == "gpt2bpetokenizer") own = {50'257, tokenizer.origin};
  Sourced<std::int64_t> padded = settings.count("padded_vocab_size");
  if (!padded.is_given()) padded = {round_up(*own, multiple), own.origin};
  if (!padded.is_given()) return;
  sketch.sizes.set("vocab", *padded, padded.origin, *padded == *own ? "" : "as Megatron pads it");
  sketch.pads_to_vocab = [=](std::int64_t vocab) { return vocab == *own || round_up(vocab, multiple) == *padded; };
}

}  // namespace

ModelSketch megatron_model_sketch(const JobReading& reading) {
  const JobSettings& settings = reading.settings;
  ModelSketch sketch;
  JobDraft& sizes = sketch.sizes;
  const Sourced<std::string> hybrid = settings.text(hybrid_pattern_names);
  Sourced<std::int64_t> layers = settings.degree("num_layers|encoder_num_layers");
  if (hybrid.is_given()) layers = {std::ssize(hybrid_layers(hybrid)), hybrid.origin};
  if (*layers > 4096) throw layers.origin.error("over the limit of 4,096 layers");
  const Sourced<std::int64_t> hidden = settings.degree("hidden_size");
  sketch.is_whole = layers.is_given() && hidden.is_given();
  if (layers.is_given()) sizes.set("layers", layers);
  if (const auto depths = settings.count("mtp_num_layers"); *depths > 0) sizes.set("mtp_layers", depths);
  if (!sketch.is_whole) return sketch;

  if (!hybrid.is_given() && (*settings.flag("is_hybrid_model") || *settings.number("hybrid_attention_ratio") > 0))
    throw hidden.origin.error("a hybrid model needs its hybrid_override_pattern among the arguments");
  const std::string pattern = short_pattern(
      hybrid.is_given() ? hybrid_layers(hybrid) : transformer_layers(settings, static_cast<int>(*layers)));
  const auto has = [&](const char* letters) { return pattern.find_first_of(letters) != std::string::npos; };
  sizes.set("pattern", pattern, layers.origin);
  sizes.set("hidden", hidden);
  sketch_megatron_vocab(settings, sketch);
  const Sourced<bool> untied = settings.flag("untie_embeddings_and_output_weights");
  sizes.set("tied_embeddings", !*untied, untied.origin);
  const auto positions = settings.word("position_embedding_type", {"learned_absolute"}, "learned_absolute");
  const bool learns_positions = *positions == "learned_absolute" && !*settings.flag("use_rotary_position_embeddings") &&
                                *settings.flag("add_position_embedding", true);
  sizes.set("positions",
            learns_positions ? settings.count("max_position_embeddings") : Sourced<std::int64_t>{0, positions.origin});
  const Sourced<std::string> norm = settings.word("normalization", {"layernorm"}, "layernorm");
  sizes.set("norm_bias", *norm == "layernorm", norm.origin, *norm == "layernorm" ? "LayerNorm, and not RMSNorm" : "");
  if (has("AW")) sketch_megatron_attention(settings, *hidden, sizes);
  const Sourced<bool> swiglu = settings.flag("swiglu");
  // Two thirds of the usual width, so that three matrices hold as much as two.
  const Sourced<std::int64_t> ffn =
      settings.count("ffn_hidden_size", *swiglu ? 8 * *hidden / 3 / 64 * 64 : 4 * *hidden);
  if (has("F")) sizes.set("ffn", ffn);
  if (has("FE")) {
    sizes.set("gated", *swiglu ? swiglu : settings.flag("quick_geglu|gated_linear_unit"));
    sizes.set("ffn_bias", settings.flag("add_bias_linear", true));
  }
  if (has("E")) sketch_megatron_experts(settings, ffn, sizes);
  if (has("M")) {
    const std::int64_t head = *settings.degree("mamba_head_dim", 64);
    const std::int64_t heads = *settings.degree("mamba_num_heads", 2 * *hidden / head);
    sizes.set("mamba",
              fmt::format("{{inner: {}, state: {}, heads: {}, groups: {}, chunk: 128}}", heads * head,
                          *settings.count("mamba_state_dim", 128), heads, *settings.count("mamba_num_groups", 8)),
              hybrid.origin);
  }
  if (has("D")) {
    sizes.set("delta_net",
              fmt::format("{{key_heads: {}, value_heads: {}, key_dim: {}, value_dim: {}, conv: {}}}",
                          *settings.count("linear_num_key_heads", 16), *settings.count("linear_num_value_heads", 32),
                          *settings.count("linear_key_head_dim", 128), *settings.count("linear_value_head_dim", 128),
                          *settings.count("linear_conv_kernel_dim", 4)),
              layers.origin);
  }
  return sketch;
}

Sourced<std::vector<int>> megatron_chunks(const JobSettings& settings, int layers, int stages) {
  if (const auto layout = settings.text("pipeline_model_parallel_layout"); layout.is_given())
    return {chunks_of_layout(layout), layout.origin};
  if (const auto hybrid = settings.text(hybrid_pattern_names); holds_text(*hybrid, "|")) {
    std::vector<int> chunks(1);
    for (const char letter : hybrid.value.substr(0, hybrid.value.find('/')))
      letter == '|' ? chunks.push_back(0) : void(++chunks.back());
    return {chunks, hybrid.origin};
  }
  const auto first = settings.count("decoder_first_pipeline_num_layers|num_layers_in_first_pipeline_stage");
  const auto last = settings.count("decoder_last_pipeline_num_layers|num_layers_in_last_pipeline_stage");
  const int embedding = static_cast<int>(*settings.flag("account_for_embedding_in_pipeline_split"));
  const int loss = static_cast<int>(*settings.flag("account_for_loss_in_pipeline_split"));
  const int others = stages - static_cast<int>(first.is_given()) - static_cast<int>(last.is_given());
  const std::int64_t of_stage = (layers + embedding + loss - *first - *last) / std::max(others, 1);
  Sourced<std::int64_t> virtual_stages =
      settings.degree("virtual_pipeline_model_parallel_size|num_virtual_stages_per_pipeline_rank");
  if (const auto each = settings.degree("num_layers_per_virtual_pipeline_stage");
      each.is_given() && !virtual_stages.is_given())
    virtual_stages = {std::max<std::int64_t>(1, of_stage / *each), each.origin};
  if (*virtual_stages * stages > 10'000) throw virtual_stages.origin.error("over 10,000 chunks in the pipeline");
  std::vector<int> chunks;
  for (int chunk = 0; chunk < stages * *virtual_stages; ++chunk) {
    const int stage = chunk % stages;
    const bool is_first = stage == 0 && first.is_given();
    const bool is_last = stage == stages - 1 && last.is_given();
    chunks.push_back(static_cast<int>((is_first ? *first : (is_last ? *last : of_stage)) / *virtual_stages));
  }
  chunks.front() -= embedding;
  chunks.back() -= loss;
  if (virtual_stages.is_given()) return {chunks, virtual_stages.origin};
  return {chunks, first.is_given()
                      ? first.origin
                      : (last.is_given() ? last.origin : settings.degree("pipeline_model_parallel_size").origin)};
}

}  // namespace ringsim
