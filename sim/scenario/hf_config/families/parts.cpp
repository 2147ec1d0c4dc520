#include "sim/scenario/hf_config/families/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace ringsim {
namespace {

std::string todays_layer_word(const std::string& word) {
  if (word == "attention") return "full_attention";
  return word == "deepseek_sparse_attention" || word == "minimax_m3_sparse" ? "indexed_attention" : word;
}

void read_own_heads(const ConfigKeys& keys, Attention& attention) {
  attention.heads = keys.size_or("num_attention_heads", attention.heads, max_heads);
  attention.kv_heads = keys.size_or("num_key_value_heads", attention.kv_heads, max_heads);
  attention.dim_qk = attention.dim_v = keys.size_or("head_dim", attention.dim_qk, max_head_dim);
  for (const std::string& name : keys.names()) {
    if (name != "num_attention_heads" && name != "num_key_value_heads" && name != "head_dim") {
      throw not_modelled(keys, name);
    }
  }
  divide_config_size(keys, "num_key_value_heads", attention.heads, attention.kv_heads, "attention heads");
}

}  // namespace

ModelSpec read_config_frame(const ConfigKeys& keys, LayerKind kind) {
  ModelSpec spec;
  spec.outer.hidden = keys.size("hidden_size", max_hidden);
  spec.outer.vocab = keys.size("vocab_size", max_vocab);
  spec.outer.tied_embeddings = keys.flag("tie_word_embeddings", false);
  spec.layers = keys.size("num_hidden_layers", max_layers);
  spec.pattern.assign(spec.layers, kind);
  return spec;
}

Attention read_config_attention(const ConfigKeys& keys, int hidden) {
  Attention attention{.heads = keys.size("num_attention_heads", max_heads)};
  const std::string_view kv_key = keys.spelling({"num_key_value_heads", "num_attention_groups"});
  attention.kv_heads = keys.size_or(kv_key, attention.heads, max_heads);
  divide_config_size(keys, kv_key, attention.heads, attention.kv_heads, "attention heads");
  attention.dim_qk = keys.size_or(keys.spelling({"head_dim", "attention_head_dim"}), 0, max_head_dim);
  if (attention.dim_qk == 0) {
    attention.dim_qk = divide_config_size(keys, "num_attention_heads", hidden, attention.heads, "hidden channels");
  }
  attention.dim_v = attention.dim_qk;
  return attention;
}

Moe read_config_experts(const ConfigKeys& keys, std::string_view experts_key, std::string_view width_key) {
  const int experts = keys.size(experts_key, max_experts);
  const std::string_view top_k_key = keys.spelling(
      {"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts", "moe_top_k"});
  Moe moe{.experts = experts, .top_k = keys.size(top_k_key, experts), .width = keys.size(width_key, max_width)};
  moe.groups = keys.size_or("n_group", 0, max_experts, 0);
  moe.top_groups = keys.size_or("topk_group", 0, max_experts, 0);
  const bool is_greedy = keys.is_text("topk_method") && keys.text("topk_method") == "greedy";
  if (is_greedy || !moe.has_sound_groups() || moe.top_groups == moe.groups) moe.groups = moe.top_groups = 0;
  return moe;
}

ModelSpec read_decoder(const ConfigKeys& keys, LayerKind kind) {
  ModelSpec spec = read_config_frame(keys, kind);
  spec.part<Attention>() = read_config_attention(keys, spec.outer.hidden);
  if (kind == dense_block) spec.part<DenseFfn>().width = keys.size("intermediate_size", max_width);
  return spec;
}

void read_attention_bias(const ConfigKeys& keys, ModelSpec& spec) {
  spec.part<Attention>().qkv_bias = spec.part<Attention>().output_bias = keys.flag("attention_bias", false);
}

int read_window(const ConfigKeys& keys) { return keys.size_or("sliding_window", 0, max_window, 0); }

int divide_config_size(const ConfigKeys& keys, std::string_view key, int total, int parts, std::string_view what) {
  if (total % parts != 0) throw keys.error(key, fmt::format("{} does not divide the {} {}", parts, total, what));
  if (total / parts > max_head_dim) throw keys.error(key, fmt::format("{} is too few for {} {}", parts, total, what));
  return total / parts;
}

std::vector<std::string> read_layer_words(const ConfigKeys& keys, std::string_view key, int layers,
                                          std::initializer_list<std::string_view> known, int spare) {
  std::vector<std::string> words = keys.texts(key);
  for (std::string& word : words) {
    word = todays_layer_word(word);
    if (std::ranges::count(known, word) > 0) continue;
    throw keys.error(key,
                     fmt::format("unknown layer type '{:.60}'; this family has {}", word, fmt::join(known, " and ")));
  }
  if (keys.has(key) && (std::ssize(words) < layers || std::ssize(words) > layers + spare)) {
    throw wrong_length(keys, key, words.size(), layers);
  }
  return words;
}

LayerRule layers_with_word(const ConfigKeys& keys, std::string_view key, int layers, std::string_view no,
                           std::string_view yes, const LayerRule& otherwise, int spare) {
  if (!keys.has(key)) return otherwise;
  return
      [words = read_layer_words(keys, key, layers, {no, yes}, spare), yes](int index) { return words[index] == yes; };
}

LayerRule layers_with_mark(const ConfigKeys& keys, std::string_view key, int layers, const LayerRule& otherwise) {
  if (!keys.has(key)) return otherwise;
  const std::vector<int> marks = keys.indices(key);
  if (std::ssize(marks) < layers) throw wrong_length(keys, key, marks.size(), layers);
  return [marks](int index) { return marks[index] > 0; };
}

LayerRule layers_in_list(const ConfigKeys& keys, std::string_view key, const LayerRule& otherwise) {
  if (!keys.has(key)) return otherwise;
  return [listed = keys.indices(key)](int index) { return std::ranges::count(listed, index) > 0; };
}

void place_mixer(ModelSpec& spec, MixerKind mixer, const LayerRule& has_it) {
  for (int index = 0; index < spec.layers; ++index) {
    if (has_it(index)) spec.pattern[index].mixer = mixer;
  }
}

void place_windows(const ConfigKeys& keys, ModelSpec& spec, int window, const LayerRule& is_windowed, int spare) {
  const LayerRule unlisted = [&](int index) { return window > 0 && is_windowed(index); };
  place_mixer(
      spec, MixerKind::windowed,
      layers_with_word(keys, "layer_types", spec.layers, "full_attention", "sliding_attention", unlisted, spare));
  if (window == 0 && spec.has(MixerKind::windowed)) {
    throw keys.error("sliding_window", "none is in use, but layer_types has sliding_attention layers");
  }
  spec.part<Attention>().window = window;
}

void place_experts(const ConfigKeys& keys, ModelSpec& spec, const LayerRule& has_experts, std::string_view width_key) {
  for (int index = 0; index < spec.layers; ++index) {
    spec.pattern[index].feed_forward = has_experts(index) ? FeedForwardKind::experts : FeedForwardKind::dense;
  }
  if (spec.has<DenseFfn>()) spec.part<DenseFfn>().width = keys.size(width_key, max_width);
}

void change_layers(ModelSpec& spec, const std::function<void(int, Layer&)>& change) {
  for (int index = 0; index < spec.layers; ++index) {
    Layer layer = spec.layer(index);
    change(index, layer);
    spec.own_layers[index] = layer;
  }
}

void change_attention(ModelSpec& spec, const std::function<void(int, Attention&)>& change) {
  change_layers(spec, [&](int index, Layer& layer) {
    if (auto* attention = std::get_if<Attention>(&layer.mixer)) change(index, *attention);
  });
}

void read_per_layer_heads(const ConfigKeys& keys, ModelSpec& spec) {
  const ConfigKeys all = keys.section("per_layer_config");
  for (const std::string& name : all.names()) {
    int index = -1;
    const char* end = std::from_chars(name.data(), name.data() + name.size(), index).ptr;
    if (end != name.data() + name.size() || index < 0 || index >= spec.layers) {
      throw all.error(name, fmt::format("expected a layer's number, from 0 to {}", spec.layers - 1));
    }
    Layer layer = spec.layer(index);
    read_own_heads(all.section(name), std::get<Attention>(layer.mixer));
    spec.own_layers[index] = layer;
  }
}

void set_mtp_pattern(ModelSpec& spec, const std::vector<LayerKind>& pattern) {
  const auto has_parts = [&](LayerKind kind) {
    return (kind.mixer == MixerKind::none || spec.has(kind.mixer)) &&
           (kind.feed_forward == FeedForwardKind::none || spec.has(kind.feed_forward));
  };
  if (std::ranges::all_of(pattern, has_parts)) spec.outer.mtp_pattern = format_pattern(pattern);
}

InputError not_modelled(const ConfigKeys& keys, std::string_view key) {
  return keys.error(key,
                    "this setting changes the model in a way that ringsim does not read for this family; remove it "
                    "if it has no effect, or describe the model in YAML (docs/models.md)");
}

InputError wrong_length(const ConfigKeys& keys, std::string_view key, std::size_t length, int layers) {
  return keys.error(key, fmt::format("lists {} layers, but num_hidden_layers is {}", length, layers));
}

void require_size(const ConfigKeys& keys, std::string_view key, int size) {
  if (keys.size_or(key, size, max_window, 0) != size) throw not_modelled(keys, key);
}

void require_word(const ConfigKeys& keys, std::string_view key, std::string_view word) {
  if (keys.has(key) && keys.text(key) != word) throw not_modelled(keys, key);
}

void require_flag(const ConfigKeys& keys, std::string_view key, bool flag) {
  if (keys.flag(key, flag) != flag) throw not_modelled(keys, key);
}

}  // namespace ringsim
