#include "sim/model/model_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <sstream>
#include <utility>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

std::string letters_of(LayerKind kind) {
  std::string letters;
  if (kind.mixer != MixerKind::none) letters += static_cast<char>(kind.mixer);
  if (kind.feed_forward != FeedForwardKind::none) letters += static_cast<char>(kind.feed_forward);
  return letters;
}

/// Those of the mixers, or of the feed-forward parts.
std::vector<PatternLetter> known_letters(bool of_mixers) {
  std::vector<PatternLetter> letters;
  for_each_kind([&]<typename Part>(const Part& /*kind*/) {
    if (is_mixer<Part> != of_mixers) return;
    letters.push_back(Part::letter);
    if (std::is_same_v<Part, Attention>) letters.push_back(Attention::windowed_letter);
  });
  return letters;
}

std::optional<LayerKind> kind_with_letters(std::string_view letters) {
  if (letters.empty()) return std::nullopt;
  // Takes the next letter if it is one of these; 0 if not.
  const auto take = [&](const std::vector<PatternLetter>& known) {
    if (letters.empty()) return '\0';
    const auto symbol = static_cast<char>(std::toupper(static_cast<unsigned char>(letters.front())));
    if (std::ranges::count(known, symbol, &PatternLetter::symbol) == 0) return '\0';
    letters.remove_prefix(1);
    return symbol;
  };
  const LayerKind kind{MixerKind{take(known_letters(true))}, FeedForwardKind{take(known_letters(false))}};
  return letters.empty() ? std::optional(kind) : std::nullopt;
}

void append_repeated(std::string_view digits, const std::vector<LayerKind>& layers, std::vector<LayerKind>& pattern) {
  int repeats = 1;
  const std::errc error = std::from_chars(digits.data(), digits.data() + digits.size(), repeats).ec;
  if (repeats < 1 || layers.empty()) throw InputError("a group needs a layer and a count above 0, as in '4(3MF AF)'");
  if (error == std::errc::result_out_of_range || pattern.size() + repeats * layers.size() > max_layers) {
    throw InputError(fmt::format("a pattern may have at most {} layers", max_layers));
  }
  for (int done = 0; done < repeats; ++done) pattern.insert(pattern.end(), layers.begin(), layers.end());
}

void append_layers(std::string_view text, std::vector<LayerKind>& pattern) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), ',', ' ');
  std::istringstream words(spaced);
  for (std::string word; words >> word;) {
    const std::string digits = word.substr(0, word.find_first_not_of("0123456789"));
    const auto kind = kind_with_letters(word.substr(digits.size()));
    if (!kind || (!digits.empty() && digits.find_first_not_of('0') == std::string::npos)) {
      throw InputError(fmt::format("'{:.40}' is not a layer; write {}, with spaces between layers, as in '7MF AF'",
                                   word, pattern_letters(true)));
    }
    append_repeated(digits, {*kind}, pattern);
  }
}

int parts_in(LayerKind kind) { return static_cast<int>(letters_of(kind).size()); }

LayerKind pattern_kind(const Layer& layer) {
  LayerKind kind;
  for_each_kind([&]<typename Part>(const Part& /*kind*/) {
    if (find_part<Part>(layer) == nullptr) return;
    if constexpr (is_mixer<Part>) {
      kind.mixer = MixerKind{Part::letter.symbol};
    } else {
      kind.feed_forward = FeedForwardKind{Part::letter.symbol};
    }
  });
  const auto* attention = find_part<Attention>(layer);
  if (attention != nullptr && attention->window > 0) kind.mixer = MixerKind::windowed;
  return kind;
}

/// Of what `find` gives for each layer, where it gives anything. The first wins a tie.
template <typename Value, typename Find>
Value most_common(const std::vector<Layer>& layers, const Find& find) {
  std::vector<std::pair<Value, int>> counts;
  for (const Layer& layer : layers) {
    const std::optional<Value> value = find(layer);
    if (!value) continue;
    const auto found = std::ranges::find(counts, *value, &std::pair<Value, int>::first);
    ++(found == counts.end() ? counts.emplace_back(*value, 0) : *found).second;
  }
  return counts.empty() ? Value{} : std::ranges::max_element(counts, {}, &std::pair<Value, int>::second)->first;
}

/// How much of its own a layer's attention has. The usual sizes are those of the fullest layers, even if those are
/// few, so that a key can reach an indexer, and a layer with the usual sizes needs no earlier one.
int fullness(const Layer& layer) {
  const auto* attention = find_part<Attention>(layer);
  if (attention == nullptr || attention->shared_kv) return 0;
  return attention->indexer && !attention->indexer->shared ? 2 : 1;
}

void find_usual_sizes(const std::vector<Layer>& layers, ModelSpec& spec) {
  const int fullest = fullness(*std::ranges::max_element(layers, {}, fullness));
  for_each_kind([&]<typename Part>(const Part& /*kind*/) {
    spec.part<Part>() = most_common<Part>(layers, [&](const Layer& layer) -> std::optional<Part> {
      if (find_part<Part>(layer) == nullptr) return std::nullopt;
      if (std::is_same_v<Part, Attention> && fullness(layer) < fullest) return std::nullopt;
      Part part = *find_part<Part>(layer);
      if constexpr (std::is_same_v<Part, Attention>) part.window = 0;  // full and windowed layers share the rest
      return part;
    });
  });
  spec.part<Attention>().window = most_common<std::int64_t>(layers, [](const Layer& layer) {
    const auto* attention = find_part<Attention>(layer);
    return attention != nullptr && attention->window > 0 ? std::optional(attention->window) : std::nullopt;
  });
  spec.post_norms =
      most_common<bool>(layers, [](const Layer& layer) { return layer.norms > parts_in(pattern_kind(layer)); });
  spec.modulation = most_common<Modulation>(layers, [](const Layer& layer) { return layer.modulation; });
  spec.layer_parameters = most_common<std::int64_t>(layers, [](const Layer& layer) { return layer.other_parameters; });
}

std::vector<LayerKind> shortest_period(std::vector<LayerKind> kinds) {
  auto repeat = kinds.begin() + 1;
  while (!std::equal(repeat, kinds.end(), kinds.begin())) ++repeat;
  kinds.erase(repeat, kinds.end());
  return kinds;
}

}  // namespace

std::string pattern_letters(bool with_meanings) {
  const auto spell = [&](const std::vector<PatternLetter>& letters) {
    std::string text;
    for (const PatternLetter& letter : letters) {
      if (!text.empty()) text += &letter == &letters.back() ? " or " : ", ";
      text += letter.symbol;
      if (with_meanings) text += fmt::format(" ({})", letter.meaning);
    }
    return text;
  };
  return spell(known_letters(true)) + ", then " + spell(known_letters(false));
}

std::vector<LayerKind> parse_pattern(std::string_view text) {
  std::vector<LayerKind> pattern;
  for (std::size_t open = text.find('('); open != std::string_view::npos; open = text.find('(')) {
    const std::size_t close = text.find(')', open);
    const std::size_t count = text.substr(0, open).find_last_not_of("0123456789") + 1;
    if (close == std::string_view::npos) throw InputError("a bracket is not closed; write a group as in '4(3MF AF)'");
    append_layers(text.substr(0, count), pattern);
    std::vector<LayerKind> group;
    append_layers(text.substr(open + 1, close - open - 1), group);
    append_repeated(text.substr(count, open - count), group, pattern);
    text.remove_prefix(close + 1);
  }
  append_layers(text, pattern);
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

Layer ModelSpec::usual_layer(int index) const {
  const LayerKind kind = kind_of_layer(index);
  Layer usual{
      .norms = parts_in(kind) * (post_norms ? 2 : 1), .modulation = modulation, .other_parameters = layer_parameters};
  for_each_kind([&]<typename Part>(const Part& /*kind*/) {
    if (!kind.has<Part>()) return;
    if constexpr (is_mixer<Part>) {
      usual.mixer = part<Part>();
    } else {
      usual.feed_forward = part<Part>();
    }
  });
  if (kind.mixer == MixerKind::attention) std::get<Attention>(usual.mixer).window = 0;
  return usual;
}

Layer ModelSpec::layer(int index) const {
  const auto own = own_layers.find(index);
  return own != own_layers.end() ? own->second : usual_layer(index);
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
  Model model = spec.outer;
  model.layer_formats.clear();
  for (int index = 0; index < spec.layers; ++index) {
    Layer layer = spec.layer(index);
    if (!model.quantization.weights.empty()) {
      const MatrixFormats formats = formats_of(model.quantization, index);
      layer.formats = std::ranges::find(model.layer_formats, formats) - model.layer_formats.begin();
      if (layer.formats == std::ssize(model.layer_formats)) model.layer_formats.push_back(formats);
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
  for (const Layer& layer : model.layers) kinds.push_back(pattern_kind(layer));
  find_usual_sizes(model.layers, spec);

  // Dense layers before nothing but experts are a prefix, which a deeper model must not repeat.
  const auto rest = std::find_if(kinds.begin(), kinds.end(),
                                 [](LayerKind kind) { return kind.feed_forward != FeedForwardKind::dense; });
  const auto has_experts = [](LayerKind kind) { return kind.feed_forward == FeedForwardKind::experts; };
  if (rest != kinds.end() && std::all_of(rest, kinds.end(), has_experts)) {
    spec.dense_layers = static_cast<int>(rest - kinds.begin());
    for (LayerKind& kind : kinds) kind.feed_forward = FeedForwardKind::experts;
  }
  spec.pattern = shortest_period(kinds);
  spec.own_layers = own_layers_of(model, spec);
  return spec;
}

std::map<int, Layer> own_layers_of(const Model& model, const ModelSpec& spec) {
  std::map<int, Layer> own;
  for (int index = 0; index < spec.layers; ++index) {
    Layer layer = model.layers[index];
    layer.formats = 0;
    if (layer != spec.usual_layer(index)) own.emplace(index, layer);
  }
  return own;
}

}  // namespace ringsim
