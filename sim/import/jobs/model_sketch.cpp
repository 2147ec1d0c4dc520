#include "sim/import/jobs/model_sketch.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/import/jobs/job_yaml.hpp"
#include "sim/scenario/presets/preset_names.hpp"
#include "sim/scenario/sections/model_overrides.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "sim/scenario/settings.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

using ModelSizes = std::vector<DraftEntry>;

/// What training's arguments can tell of a model.
Model trained_shape(Model model) {
  model.name.clear();
  model.vision.reset();
  model.quantization = {};
  model.layer_formats.clear();
  model.mtp_pattern.clear();
  for (std::vector<Layer>* layers : {&model.layers, &model.mtp_stack}) {
    for (Layer& layer : *layers) layer.formats = 0;
  }
  return model;
}

Model model_with_sizes(const std::optional<Model>& base, const ModelSizes& sizes) {
  Node keys = Node::mapping();
  for (const DraftEntry& size : sizes) {
    const std::string& place = size.origin.file.empty() ? size.remark : size.origin.text();
    keys.source = keys.set(size.key, parse_document(size.value, place, "model." + size.key)).source;
  }
  keys.key = "model";
  return apply_model_keys(base, keys);
}

bool makes_shape(const std::optional<Model>& base, const ModelSizes& sizes, const Model& shape) {
  try {
    return trained_shape(model_with_sizes(base, sizes)) == shape;
  } catch (const InputError&) {
    return false;
  }
}

/// Without the sizes that the base has anyway.
ModelSizes needed_sizes(const std::optional<Model>& base, ModelSizes sizes, const Model& shape) {
  for (std::size_t i = sizes.size(); i-- > 0;) {
    ModelSizes fewer = sizes;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    if (makes_shape(base, fewer, shape)) sizes = std::move(fewer);
  }
  return sizes;
}

struct ModelMatch {
  std::optional<Model> base;
  ModelSizes sizes;
};

/// Nothing if the sizes cannot turn this base into the sketch's model.
std::optional<ModelMatch> match_on(const Model& base, const ModelSketch& sketch) {
  JobDraft sizes = sketch.sizes;
  const DraftEntry* vocab = sizes.find("vocab");
  if (vocab == nullptr || (sketch.pads_to_vocab && sketch.pads_to_vocab(base.vocab)))
    sizes.imply("vocab", base.vocab, "the base's");
  const Model shape = trained_shape(model_with_sizes(std::nullopt, sizes.entries));
  if (base.hidden != shape.hidden || !makes_shape(base, sizes.entries, shape)) return std::nullopt;
  return ModelMatch{base, needed_sizes(base, sizes.entries, shape)};
}

ModelMatch nearest_match(const JobReading& reading, const ModelSketch& sketch, const std::optional<Model>& given) {
  constexpr std::size_t most_changes = 3;
  if (std::optional<ModelMatch> match = given ? match_on(*given, sketch) : std::nullopt) return *match;
  const bool has_vocab = sketch.sizes.find("vocab") != nullptr;
  const auto changes = [](const ModelMatch& match) {
    // A preset of another depth is still that model, while one of another width is not.
    std::size_t count = match.base->vision ? 1 : 0;
    for (const DraftEntry& size : match.sizes) count += size.key == "layers" ? 2 : 3;
    return count;
  };
  std::optional<ModelMatch> best;
  for (const Preset& preset : reading.presets.all(PresetKind::model)) {
    const Node* hidden = reading.presets.document(preset.file).find("hidden");
    if (hidden != nullptr && hidden->text != sketch.sizes.find("hidden")->value) continue;
    const std::optional<ModelMatch> match = match_on(read_model(reading.presets, Node::string(preset.name)), sketch);
    if (match && match->sizes.size() <= most_changes && (!best || changes(*match) < changes(*best))) best = match;
  }
  if (best) return *best;
  if (!has_vocab) {
    throw sketch.sizes.find("hidden")->origin.error(
        "the model matches no preset, and its vocabulary is in the tokenizer's files; give --set model.vocab=SIZE, or "
        "--model");
  }
  const Model shape = trained_shape(model_with_sizes(std::nullopt, sketch.sizes.entries));
  return {std::nullopt, needed_sizes(std::nullopt, sketch.sizes.entries, shape)};
}

/// A framework's own count shows a depth that was overridden, or a model that is not what its name suggests.
void check_counted_parameters(JobDraft& draft, ModelMatch& match, const Sourced<double>& counted) {
  constexpr double within = 0.005;
  const Model model = model_with_sizes(match.base, match.sizes);
  const double excess = *counted - parameters(model);
  if (!counted.is_given() || std::abs(excess) <= within * *counted) return;
  const double layers = model.layers.size() + excess / parameters(model, model.layers.back());
  if (layers >= 1 && layers <= 4096 && std::abs(layers - std::round(layers)) < 1e-4) {
    std::erase_if(match.sizes, [](const DraftEntry& size) { return size.key == "layers"; });
    match.sizes.push_back({"layers", fmt::format("{:.0f}", layers), counted.origin, "by the count of parameters"});
    return;
  }
  const DraftEntry* named = draft.find("model");
  draft.assume("model", named == nullptr ? "" : named->value,
               fmt::format("the log counts {:.4g} billion parameters, but this model has {:.4g}; give --model",
                           *counted / 1e9, parameters(model) / 1e9),
               counted.origin);
}

std::optional<Model> take_given_model(const JobReading& reading) {
  std::vector<Setting>& given = reading.draft.given;
  const auto names_model = [](const Setting& setting) { return setting.key == "model" || setting.key == "model.base"; };
  Node root = Node::mapping();
  for (const Setting& setting : given) {
    if (names_model(setting)) apply_setting(reading.presets, root, setting);
  }
  std::erase_if(given, names_model);
  return root.find("model") == nullptr ? std::nullopt : std::optional(read_model(reading.presets, root.at("model")));
}

/// A model of the user's own is written out, so that the scenario needs no other file.
void set_model_base(const JobReading& reading, const Model& base, const ValueOrigin& origin,
                    const std::string& remark) {
  const Node written = write_model(reading.presets, base);
  if (written.is_scalar()) return reading.draft.set("model", written.text, origin, remark);
  for (const Node& entry : written.entries())
    reading.draft.set("model." + entry.name, flow_yaml(entry), origin, remark);
}

}  // namespace

ModelSketch sketch_of_model_name(const Presets& presets, const Sourced<std::string>& name) {
  std::vector<std::string> names;
  for (const Preset& preset : presets.all(PresetKind::model)) names.push_back(preset.name);
  ModelSketch sketch{{"", name.origin}};
  if (name.value.size() > 1000) return sketch;
  std::optional<std::string> preset = preset_of_hub_id(*name, names);
  if (!preset) {
    // A folder may be named for the model, as those of the hub's cache are.
    std::string_view folder = text_after(*name, "models--").value_or(*name);
    if (folder.size() < name.value.size()) folder = text_after(folder.substr(0, folder.find('/')), "--").value_or("");
    while (folder.ends_with('/')) folder.remove_suffix(1);
    preset = preset_of_hub_id(folder.substr(folder.rfind('/') + 1), names);
    sketch.preset.origin.is_guess = true;
  }
  sketch.preset.value = preset.value_or("");
  if (preset && holds_text(lower_case(*name), "bf16")) sketch.sizes.set("quantization", "null", name.origin);
  return sketch;
}

Model draft_model(const JobReading& reading, ModelSketch sketch) {
  JobDraft& draft = reading.draft;
  const std::optional<Model> given = take_given_model(reading);
  if (const auto printed = reading.record.launcher.text("model"); printed.is_given() && !sketch.preset.is_given()) {
    const std::optional<Preset> preset = reading.presets.find(PresetKind::model, *printed);
    sketch.preset = {preset ? preset->name : "", printed.origin};
  }
  ModelMatch match;
  if (sketch.is_whole) {
    if (sketch.sizes.find("vocab") == nullptr && draft.is_given("model.vocab"))
      sketch.sizes.imply("vocab", draft.count_at("model.vocab").value_or(0), "as given");
    if (sketch.sizes.find("vocab") == nullptr && given)
      sketch.sizes.imply("vocab", given->vocab, "as in the given model");
    match = nearest_match(reading, sketch, given);
    if (match.base) set_model_base(reading, *match.base, sketch.sizes.find("hidden")->origin, "by the sizes");
    if (sketch.sizes.find("vocab") == nullptr)
      draft.assume("model.vocab", "", "the preset's, since the tokenizer is not read");
  } else if (given || !sketch.preset.value.empty()) {
    match.base = given ? given : read_model(reading.presets, Node::string(*sketch.preset));
    match.sizes = sketch.sizes.entries;
    if (std::ranges::count(match.sizes, "quantization", &DraftEntry::key) == 0)
      match.sizes = needed_sizes(match.base, match.sizes, trained_shape(model_with_sizes(match.base, match.sizes)));
    set_model_base(reading, *match.base, given ? ValueOrigin{} : sketch.preset.origin, given ? "as given" : "");
    if (!given && sketch.preset.origin.is_guess)
      draft.assume("model", *sketch.preset, "by a file's or a folder's name alone", sketch.preset.origin);
    if (given && !sketch.preset.value.empty() && !sketch.preset.origin.is_guess &&
        parameters(*given) != parameters(read_model(reading.presets, Node::string(*sketch.preset)))) {
      draft.notes.push_back(
          fmt::format("{} names {}, which is not the given model.", sketch.preset.origin.text(), *sketch.preset));
    }
  } else {
    throw sketch.preset.origin.error(fmt::format(
        "{}; give --model with a preset or the model's config.json",
        sketch.preset.is_given() ? "this model has no preset" : "the files do not say which model the job has"));
  }
  check_counted_parameters(draft, match, sketch.parameters);
  for (DraftEntry size : match.sizes) {
    size.key.insert(0, "model.");
    std::erase_if(draft.entries, [&](const DraftEntry& entry) { return entry.key == size.key; });
    draft.entries.push_back(std::move(size));
  }
  if (given && trained_shape(model_with_sizes(match.base, match.sizes)) != trained_shape(*given))
    draft.notes.emplace_back(
        "The files' sizes differ from the given model's, and are kept. --set model.KEY=VALUE changes one.");
  std::vector<Setting> settings;
  for (const DraftEntry& entry : draft.entries) {
    if (entry.key.starts_with("model") && !entry.value.empty())
      settings.push_back({entry.key, entry.value, entry.origin.text()});
  }
  std::ranges::copy_if(draft.given, std::back_inserter(settings),
                       [](const Setting& one) { return one.key.starts_with("model."); });
  Node root = Node::mapping();
  for (const Setting& setting : settings) apply_setting(reading.presets, root, setting);
  Model model = read_model(reading.presets, root.at("model"));
  constexpr double within = 0.01;  // as a padded vocabulary is
  const bool has_all_sizes = sketch.is_whole && sketch.sizes.find("vocab") != nullptr;
  if (has_all_sizes && std::abs(parameters(model) / parameters(model_with_sizes(match.base, match.sizes)) - 1) > within)
    draft.other_job = "the model has other sizes in " + sketch.sizes.find("hidden")->origin.file;
  return model;
}

}  // namespace ringsim
