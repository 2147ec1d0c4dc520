#include "sim/model/model_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"
#include "sim/model/counts.hpp"

namespace ringsim {
namespace {

std::string letters_of(LayerKind kind) {
  std::string letters;
  if (kind.mixer != MixerKind::none) letters += static_cast<char>(kind.mixer);
  if (kind.feed_forward != FeedForwardKind::none) letters += static_cast<char>(kind.feed_forward);
  return letters;
}

std::optional<LayerKind> kind_with_letters(std::string_view letters) {
  for (const auto mixer : {MixerKind::none, MixerKind::attention, MixerKind::windowed, MixerKind::mamba}) {
    for (const auto feed_forward : {FeedForwardKind::none, FeedForwardKind::dense, FeedForwardKind::experts}) {
      const LayerKind kind{mixer, feed_forward};
      if (!letters.empty() && lower_case(letters_of(kind)) == lower_case(letters)) return kind;
    }
  }
  return std::nullopt;
}

int parts_in(LayerKind kind) { return static_cast<int>(letters_of(kind).size()); }

/// Copies the layer's sizes into the spec.
LayerKind absorb(const Layer& layer, ModelSpec& spec) {
  LayerKind kind;
  if (const auto* attention = std::get_if<Attention>(&layer.mixer)) {
    kind.mixer = attention->window > 0 ? MixerKind::windowed : MixerKind::attention;
    if (spec.attention.window == 0) spec.attention = *attention;
  } else if (const auto* mamba = std::get_if<Mamba>(&layer.mixer)) {
    kind.mixer = MixerKind::mamba;
    spec.mamba = *mamba;
  }
  if (const auto* ffn = std::get_if<DenseFfn>(&layer.feed_forward)) {
    kind.feed_forward = FeedForwardKind::dense;
    spec.ffn = *ffn;
  } else if (const auto* moe = std::get_if<Moe>(&layer.feed_forward)) {
    kind.feed_forward = FeedForwardKind::experts;
    spec.moe = *moe;
  }
  spec.post_norms = layer.norms > parts_in(kind);
  spec.modulation = layer.modulation;
  return kind;
}

std::vector<LayerKind> shortest_period(std::vector<LayerKind> kinds) {
  auto repeat = kinds.begin() + 1;
  while (!std::equal(repeat, kinds.end(), kinds.begin())) ++repeat;
  kinds.erase(repeat, kinds.end());
  return kinds;
}

}  // namespace

std::vector<LayerKind> parse_pattern(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), ',', ' ');
  std::istringstream words(spaced);
  std::vector<LayerKind> pattern;
  for (std::string word; words >> word;) {
    int repeats = 1;
    const auto [letters, error] = std::from_chars(word.data(), word.data() + word.size(), repeats);
    const auto kind = kind_with_letters(letters);
    if (!kind || repeats < 1) {
      throw InputError(
          fmt::format("'{:.40}' is not a layer; write A (attention), W (windowed attention) or M (Mamba), then F (FFN) "
                      "or E (experts), with spaces between layers, as in '7MF AF'",
                      word));
    }
    if (error == std::errc::result_out_of_range || pattern.size() + repeats > max_layers) {
      throw InputError(fmt::format("a pattern may have at most {} layers", max_layers));
    }
    pattern.insert(pattern.end(), repeats, *kind);
  }
  if (pattern.empty()) throw InputError("the pattern is empty; write layers as in '7MF AF'");
  return pattern;
}

std::string format_pattern(const std::vector<LayerKind>& pattern) {
  std::string text;
  for (auto run = pattern.begin(); run != pattern.end();) {
    const auto next = std::find_if(run, pattern.end(), [&](LayerKind kind) { return kind != *run; });
    if (!text.empty()) text += ' ';
    if (next - run > 1) text += std::to_string(next - run);
    text += letters_of(*run);
    run = next;
  }
  return text;
}

LayerKind ModelSpec::kind_of_layer(int index) const {
  LayerKind kind = pattern.at(index % pattern.size());
  if (index < dense_layers && kind.feed_forward == FeedForwardKind::experts) kind.feed_forward = FeedForwardKind::dense;
  return kind;
}

bool ModelSpec::has(MixerKind kind) const {
  for (int index = 0; index < layers; ++index) {
    if (kind_of_layer(index).mixer == kind) return true;
  }
  return false;
}

bool ModelSpec::has(FeedForwardKind kind) const {
  for (int index = 0; index < layers; ++index) {
    if (kind_of_layer(index).feed_forward == kind) return true;
  }
  return false;
}

Model build_model(const ModelSpec& spec) {
  Attention full_attention = spec.attention;
  full_attention.window = 0;

  Model model = spec.outer;
  model.layer_formats.clear();
  std::int64_t total = 0;
  for (int index = 0; index < spec.layers; ++index) {
    const LayerKind kind = spec.kind_of_layer(index);
    Layer layer{.norms = parts_in(kind) * (spec.post_norms ? 2 : 1), .modulation = spec.modulation};
    if (kind.mixer == MixerKind::attention) layer.mixer = full_attention;
    if (kind.mixer == MixerKind::windowed) layer.mixer = spec.attention;
    if (kind.mixer == MixerKind::mamba) layer.mixer = spec.mamba;
    if (kind.feed_forward == FeedForwardKind::dense) layer.feed_forward = spec.ffn;
    if (kind.feed_forward == FeedForwardKind::experts) layer.feed_forward = spec.moe;
    if (!model.quantization.weights.empty()) {
      const MatrixFormats formats = formats_of(model.quantization, index);
      layer.formats = std::ranges::find(model.layer_formats, formats) - model.layer_formats.begin();
      if (layer.formats == std::ssize(model.layer_formats)) model.layer_formats.push_back(formats);
    }
    total += parameters(model, layer);
    if (total > max_parameters) {
      throw InputError(fmt::format("the model has over {} parameters; check its sizes", format_count(max_parameters)));
    }
    model.layers.push_back(layer);
  }
  return model;
}

ModelSpec spec_of(const Model& model) {
  if (model.layers.empty()) throw InternalError("a model has no layers");
  ModelSpec spec{.outer = model, .layers = static_cast<int>(model.layers.size())};
  spec.outer.layers.clear();
  std::vector<LayerKind> kinds;
  kinds.reserve(model.layers.size());
  for (const Layer& layer : model.layers) kinds.push_back(absorb(layer, spec));

  // Dense layers before nothing but experts are a prefix, which a deeper model must not repeat.
  const auto rest = std::find_if(kinds.begin(), kinds.end(),
                                 [](LayerKind kind) { return kind.feed_forward != FeedForwardKind::dense; });
  const auto has_experts = [](LayerKind kind) { return kind.feed_forward == FeedForwardKind::experts; };
  if (rest != kinds.end() && std::all_of(rest, kinds.end(), has_experts)) {
    spec.dense_layers = static_cast<int>(rest - kinds.begin());
    for (LayerKind& kind : kinds) kind.feed_forward = FeedForwardKind::experts;
  }
  spec.pattern = shortest_period(kinds);
  return spec;
}

}  // namespace ringsim
