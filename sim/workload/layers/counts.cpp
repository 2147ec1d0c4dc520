#include "sim/workload/layers/counts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "sim/core/errors.hpp"
#include "sim/core/units.hpp"
#include "sim/model/model_spec.hpp"
#include "sim/workload/layers/model_units.hpp"
#include "sim/workload/layers/mtp.hpp"

namespace ringsim {
namespace {

template <typename Measure>
double sum_of_weights(const WeightList& weights, const Measure& measure) {
  double sum = 0;
  for (const Weight& weight : weights) sum += std::invoke(measure, weight);
  return sum;
}

/// A search counts FLOPs for every candidate, so equal layers are measured once.
template <typename Measure>
double sum_of_layers(const Model& model, const Measure& measure) {
  std::vector<std::pair<const Layer*, double>> known;
  double sum = 0;
  for (const std::vector<Layer>* layers : {&model.layers, &model.mtp_stack}) {
    for (const Layer& layer : *layers) {
      const auto found =
          std::find_if(known.rbegin(), known.rend(), [&](const auto& entry) { return *entry.first == layer; });
      sum += (found != known.rend() ? *found : known.emplace_back(&layer, measure(layer))).second;
    }
  }
  return sum;
}

/// Over the weights of all layers.
template <typename Measure>
double sum_of_layer_weights(const Model& model, const Measure& measure) {
  return sum_of_layers(model, [&](const Layer& layer) { return sum_of_weights(weights_of(model, layer), measure); });
}

/// A double, so that a model far over the limit cannot overflow it.
double all_parameters(const Model& model) {
  return outer_parameters(model) + sum_of_layer_weights(model, &Weight::parameters);
}

double bytes_saved(const WeightList& weights, const MatrixFormats& formats) {
  return sum_of_weights(weights, [&](const Weight& weight) {
    return weight.stored_as ? weight.parameters() * (WeightFormat{}.bits - formats[*weight.stored_as].bits) / 8 : 0;
  });
}

}  // namespace

WeightList weights_of(const Model& model, const Layer& layer) { return layer_weights(layer, WeightContext(model)); }

std::array<WeightList, 3> outer_weights(const Model& model) {
  const WeightContext whole(model);
  return {embedding_weights(whole), head_weights(whole), mtp_input_weights(whole, model.mtp_layers)};
}

bool has_experts(const Model& model) {
  const auto is_routed = [&](const Layer& layer) {
    return find_part<Moe>(layer) != nullptr && sum_of_weights(weights_of(model, layer), &Weight::routed) > 0;
  };
  return std::ranges::any_of(model.layers, is_routed) || std::ranges::any_of(model.mtp_stack, is_routed);
}

void check_parameter_count(const Model& model) {
  if (all_parameters(model) <= max_parameters) return;
  throw InputError(fmt::format("the model has over {} parameters; check its sizes", format_count(max_parameters)));
}

std::int64_t parameters(const Model& model) { return std::llround(all_parameters(model)); }

std::int64_t parameters(const Model& model, const Layer& layer) {
  return std::llround(sum_of_weights(weights_of(model, layer), &Weight::parameters));
}

std::int64_t outer_parameters(const Model& model) {
  double sum = 0;
  for (const WeightList& weights : outer_weights(model)) sum += sum_of_weights(weights, &Weight::parameters);
  return std::llround(sum);
}

std::int64_t active_parameters(const Model& model, const Layer& layer) {
  const auto idle = [](const Weight& weight) {
    return weight.routed ? (weight.copies - weight.uses) * weight.elements() : 0;
  };
  return parameters(model, layer) - std::llround(sum_of_weights(weights_of(model, layer), idle));
}

std::int64_t active_parameters(const Model& model) {
  return outer_parameters(model) +
         std::llround(sum_of_layers(model, [&](const Layer& layer) { return active_parameters(model, layer); }));
}

double active_routed_parameters(const Model& model) {
  return sum_of_layer_weights(model,
                              [](const Weight& weight) { return weight.routed ? weight.uses * weight.elements() : 0; });
}

std::int64_t stored_weight_bytes(const Model& model) {
  double saved_bytes = sum_of_layers(
      model, [&](const Layer& layer) { return bytes_saved(weights_of(model, layer), stored_formats(model, layer)); });
  for (const WeightList& weights : outer_weights(model))
    saved_bytes += bytes_saved(weights, stored_outer_formats(model));
  return 2 * parameters(model) - std::llround(saved_bytes);
}

double linear_flops_per_token(const Model& model, const Layer& layer) {
  double flops = sum_of_weights(weights_of(model, layer), &Weight::flops_per_token);
  for_each_part(layer, [&](const auto& kind, const auto& part) { flops += kind.flops(part).per_token; });
  return flops;
}

double head_flops_per_token(const Model& model) {
  return (1 + model.mtp_layers) * sum_of_weights(head_weights(WeightContext(model)), &Weight::flops_per_token);
}

double input_flops_per_token(const Model& model) {
  if (model.per_layer_inputs.width == 0 && model.mtp_layers == 0) return 0;
  const WeightContext whole(model);
  return sum_of_weights(embedding_weights(whole), &Weight::flops_per_token) +
         sum_of_weights(mtp_input_weights(whole, model.mtp_layers), &Weight::flops_per_token);
}

double attention_pairs(const Sequence& sequence, const KeyReach& reach) {
  double pairs = 0;
  std::int64_t end = 0;
  for (const std::int64_t length : sequence.documents.empty() ? std::span(&sequence.tokens, 1) : sequence.documents) {
    end += length;
    const std::int64_t queries = std::min(length, end - sequence.cached);
    if (queries <= 0) continue;
    pairs += pairs_within(reach, sequence.mask, queries, length);
  }
  return pairs;
}

PairFlopsByReach pair_flops_by_reach(std::span<const Layer> layers) {
  PairFlopsByReach by_reach;
  for (const Layer& layer : layers) {
    for_each_part(layer, [&](const auto& kind, const auto& part) {
      const PartFlops flops = kind.flops(part);
      for (const PairFlops& pairs : flops.attention) {
        if (pairs.per_pair > 0) by_reach.attention[pairs.reach] += pairs.per_pair;
      }
      if (flops.indexer.per_pair > 0) by_reach.indexer[flops.indexer.reach] += flops.indexer.per_pair;
    });
  }
  return by_reach;
}

ModelFlops pair_flops(std::span<const Layer> layers, const Sequence& sequence) {
  const PairFlopsByReach by_reach = pair_flops_by_reach(layers);
  ModelFlops flops;
  for (const auto& [reach, each] : by_reach.attention) flops.attention += each * attention_pairs(sequence, reach);
  for (const auto& [reach, each] : by_reach.indexer) flops.indexer += each * attention_pairs(sequence, reach);
  return flops;
}

ModelFlops model_flops(const Model& model, const Sequence& sequence) {
  const double new_tokens = sequence.tokens - sequence.cached;
  ModelFlops flops = pair_flops(model.layers, sequence);
  const ModelFlops predicting = pair_flops(model.mtp_stack, sequence);
  flops.attention += predicting.attention;
  flops.indexer += predicting.indexer;
  flops.head = new_tokens * head_flops_per_token(model);
  flops.linear = new_tokens * input_flops_per_token(model) + sum_of_layers(model, [&](const Layer& layer) {
                   return new_tokens * linear_flops_per_token(model, layer);
                 });
  return flops;
}

std::vector<PartCache> caches_of(std::span<const Layer> layers, int hidden) {
  std::vector<PartCache> caches;
  for (const Layer& layer : layers) {
    for_each_part(layer, [&](const auto& kind, const auto& part) { caches.push_back(kind.cache(part, hidden)); });
  }
  return caches;
}

std::vector<PartCache> caches_of(const Model& model) {
  std::vector<PartCache> caches = caches_of(model.layers, model.hidden);
  for (const PartCache& cache : caches_of(model.mtp_stack, model.hidden)) caches.push_back(cache);
  return caches;
}

KvElements kv_elements_per_token(const Model& model) {
  KvElements elements;
  for (const PartCache& cache : caches_of(model)) {
    elements.full += cache.elements_per_token;
    elements.windowed += cache.windowed_elements_per_token;
    elements.indexer += cache.indexer_elements_per_token;
  }
  return elements;
}

double kv_cache_elements(const Model& model, std::int64_t tokens) {
  double elements = 0;
  for (const PartCache& cache : caches_of(model)) {
    elements += tokens * (cache.elements_per_token + cache.indexer_elements_per_token) +
                1.0 * std::min(tokens, cache.window) * cache.windowed_elements_per_token;
  }
  return elements;
}

std::int64_t state_elements(const Model& model) {
  std::int64_t elements = 0;
  for (const PartCache& cache : caches_of(model)) elements += cache.state_elements;
  return elements;
}

std::int64_t state_bytes(const Model& model) {
  std::int64_t bytes = 0;
  for (const PartCache& cache : caches_of(model)) bytes += cache.state_bytes;
  return bytes;
}

}  // namespace ringsim
