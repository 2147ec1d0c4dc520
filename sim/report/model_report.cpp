#include "sim/report/model_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/core/units.hpp"
#include "sim/report/text/table.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layers/vision.hpp"

namespace ringsim {
namespace {

constexpr int cache_element_bytes = bytes_of(DataType::bf16);

/// Empty where the layer has no such part.
template <typename Held>
std::string describe_part(const Held& held) {
  std::string text;
  with_part(held, [&](const auto& kind, const auto& part) { text = kind.describe(part); });
  return text;
}

std::int64_t bytes_as_bf16(double elements) { return std::llround(cache_element_bytes * elements); }

/// The equal layers of a model. Figures are those of one of them.
struct LayerGroup {
  Layer layer;
  int count = 0;

  std::string mixer() const { return describe_part(layer.mixer); }
  std::string feed_forward() const { return describe_part(layer.feed_forward); }
  std::int64_t kv_bytes_per_token(int hidden) const {
    double elements = 0;
    for (const PartCache& cache : caches_of({&layer, 1}, hidden))
      elements += cache.elements_per_token + cache.windowed_elements_per_token;
    return bytes_as_bf16(elements);
  }
};

std::vector<LayerGroup> layer_groups(const Model& model) {
  std::vector<LayerGroup> groups;
  std::vector<Layer> layers = model.layers;
  layers.insert(layers.end(), model.mtp_stack.begin(), model.mtp_stack.end());
  for (Layer& layer : layers) {
    layer.formats = 0;  // no figure of a group depends on them
    const auto found = std::ranges::find(groups, layer, &LayerGroup::layer);
    ++(found == groups.end() ? groups.emplace_back(LayerGroup{layer}) : *found).count;
  }
  return groups;
}

double flops_without_pairs(const Model& model) {
  const ModelFlops one_token = model_flops(model, {.tokens = 1});
  return one_token.linear + one_token.head;
}

std::string spell_flops(double flops) {
  for (const char* prefix : {"", "k", "M", "G", "T", "P", "E"}) {
    if (flops < 999.95) return fmt::format("{:.4g} {}FLOP", flops, prefix);
    flops /= 1000;
  }
  return fmt::format("{:.4g} ZFLOP", flops);
}

std::string describe_storage(const Model& model) {
  const Quantization& quantization = model.quantization;
  std::string text = quantization.weights.empty() ? "in 16 bits"
                                                  : fmt::format("{:.2f} bits a parameter, with scales",
                                                                8.0 * stored_weight_bytes(model) / parameters(model));
  if (!quantization.method.empty()) text = quantization.method + ", " + text;
  if (quantization.kv_cache) text += fmt::format("; served with a cache in {}", name_of(*quantization.kv_cache));
  return text;
}

std::int64_t tower_parameters(const Model& model) {
  return model.vision ? std::max(model.vision->parameters, vision_layer_parameters(*model.vision)) : 0;
}

std::string describe_residual(const Model& model) {
  if (model.residual_streams > 1) return fmt::format(" in {} streams", model.residual_streams);
  return model.residual_block > 0
             ? fmt::format(" with attention residuals over blocks of {} layers", model.residual_block)
             : "";
}

std::string model_totals_text(const Model& model) {
  const KvElements kv = kv_elements_per_token(model);
  std::vector<TableRow> rows{
      {"Parameters", format_count(parameters(model))},
      {"Active parameters", format_count(active_parameters(model))},
      {"Stored weights", format_bytes(stored_weight_bytes(model)), describe_storage(model)},
      {"Forward pass a token", spell_flops(flops_without_pairs(model)), "and attention, which grows with the context"},
      {"KV bytes a token", format_count(bytes_as_bf16(kv.full)), "in full-attention layers, as bf16"}};
  if (kv.windowed > 0) {
    rows.push_back({"", format_count(bytes_as_bf16(kv.windowed)), "in windowed layers, up to their window"});
  }
  if (kv.indexer > 0) rows.push_back({"", format_count(bytes_as_bf16(kv.indexer)), "in indexers"});
  std::map<std::string, PartCache> states;
  for (const PartCache& cache : caches_of(model)) {
    if (cache.state_bytes == 0) continue;
    states[cache.state_name].state_elements += cache.state_elements;
    states[cache.state_name].state_bytes += cache.state_bytes;
  }
  for (const auto& [name, sum] : states) {
    const bool is_fp32 = sum.state_bytes > cache_element_bytes * sum.state_elements;
    rows.push_back({name + " a sequence", format_bytes(sum.state_bytes),
                    is_fp32 ? "at any context, as fp32" : "at any context, as bf16"});
  }
  if (model.vision)
    rows.push_back({"Vision tower", format_count(tower_parameters(model)),
                    "more parameters, held only for a workload with images"});
  return format_table(rows, "lrl");
}

std::string model_layers_text(const Model& model) {
  std::vector<TableRow> rows{{"Layers", "Each has", "Parameters", "Active", "Forward a token", "KV bytes a token"}};
  for (const LayerGroup& group : layer_groups(model)) {
    const std::string mixer = group.mixer();
    const std::string feed_forward = group.feed_forward();
    rows.push_back({std::to_string(group.count), mixer.empty() ? feed_forward : mixer,
                    format_count(parameters(model, group.layer)), format_count(active_parameters(model, group.layer)),
                    spell_flops(linear_flops_per_token(model, group.layer)),
                    format_count(group.kv_bytes_per_token(model.hidden))});
    if (!mixer.empty() && !feed_forward.empty()) rows.push_back({"", feed_forward});
  }
  const std::string outside = format_count(outer_parameters(model));
  rows.push_back({"", "outside the layers", outside, outside,
                  spell_flops(input_flops_per_token(model) + head_flops_per_token(model))});
  return format_table(rows, "rlrrrr");
}

std::string model_sequence_text(const Model& model, std::int64_t context) {
  const ModelFlops flops = model_flops(model, {.tokens = context, .mask = model.mask});
  const std::vector<TableRow> rows{
      {"KV cache", format_bytes(cache_element_bytes * kv_cache_elements(model, context))},
      {"Forward pass", spell_flops(flops.total()),
       fmt::format("{:.0f}% of it attention", 100 * (flops.attention + flops.indexer) / flops.total())},
      {"Forward and backward", spell_flops(flops.with_backward())}};
  return fmt::format("One sequence of {} tokens\n{}", format_count(context), format_table(rows, "lrl", 2));
}

/// Byte counts stay integers in JSON wherever a double holds them exactly.
nlohmann::ordered_json whole_if_exact(double value) {
  return value < 0x1p53 ? nlohmann::ordered_json(static_cast<std::int64_t>(value)) : nlohmann::ordered_json(value);
}

}  // namespace

std::string model_report_text(const Model& model, std::optional<std::int64_t> context) {
  const std::string vocabulary = model.vocab == 0 ? "no vocabulary"
                                                  : fmt::format("vocabulary {}{}", format_count(model.vocab),
                                                                model.tied_embeddings ? " (tied)" : "");
  return fmt::format("{}: {} layer{}, hidden {}, {}{}\n\n{}\n{}{}", model.name, model.layers.size(),
                     model.layers.size() == 1 ? "" : "s", format_count(model.hidden) + describe_residual(model),
                     vocabulary, model.mask == Mask::none ? ", no mask" : "", model_totals_text(model),
                     model_layers_text(model), context ? "\n" + model_sequence_text(model, *context) : "");
}

nlohmann::ordered_json model_report_json(const Model& model, std::optional<std::int64_t> context) {
  const KvElements kv = kv_elements_per_token(model);
  nlohmann::ordered_json json{{"format_version", 1},
                              {"name", model.name},
                              {"parameters", parameters(model)},
                              {"active_parameters", active_parameters(model)},
                              {"vision_parameters", tower_parameters(model)},
                              {"stored_weight_bytes", stored_weight_bytes(model)},
                              {"kv_bytes_per_token", bytes_as_bf16(kv.full)},
                              {"windowed_kv_bytes_per_token", bytes_as_bf16(kv.windowed)},
                              {"indexer_bytes_per_token", bytes_as_bf16(kv.indexer)},
                              {"state_bytes_per_sequence", state_bytes(model)},
                              {"linear_flops_per_token", flops_without_pairs(model)}};
  for (const LayerGroup& group : layer_groups(model)) {
    json["layers"].push_back({{"count", group.count},
                              {"mixer", group.mixer()},
                              {"feed_forward", group.feed_forward()},
                              {"parameters", parameters(model, group.layer)},
                              {"active_parameters", active_parameters(model, group.layer)},
                              {"linear_flops_per_token", linear_flops_per_token(model, group.layer)},
                              {"kv_bytes_per_token", group.kv_bytes_per_token(model.hidden)}});
  }
  if (context) {
    const ModelFlops flops = model_flops(model, {.tokens = *context, .mask = model.mask});
    json["context"] = *context;
    json["kv_bytes"] = whole_if_exact(cache_element_bytes * kv_cache_elements(model, *context));
    json["forward_flops"] = flops.total();
    json["attention_flops"] = flops.attention + flops.indexer;
    json["indexer_flops"] = flops.indexer;
  }
  return json;
}

}  // namespace ringsim
