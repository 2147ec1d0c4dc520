#include "sim/workload/layers/carried.hpp"

#include <algorithm>

#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/sparse_attention.hpp"

namespace ringsim {
namespace {

enum class Cargo { keys_and_values, picks, layer_input, block_sum };

/// A tensor that is alive from the layer that makes it to its last reader. The embedding is layer -1.
struct CargoSpan {
  Cargo cargo;
  int first = 0;
  int last = 0;

  bool crosses(int next_layer) const { return first < next_layer && next_layer <= last; }
};

bool takes_picks(const Attention& attention) { return attention.indexer && attention.indexer->shared; }

/// A shared indexer takes the latest picks. All layers that share keys and values and have one window read one source:
/// the last layer with that window before the first of them. That is how Gemma 4 does it.
std::vector<CargoSpan> attention_spans(const Model& model) {
  std::vector<CargoSpan> spans;
  const auto attention_at = [&](int layer) { return find_part<Attention>(model.layers[layer]); };
  const auto extend = [&](Cargo cargo, int source, int reader) {
    if (source < 0) return;
    const auto found =
        std::ranges::find_if(spans, [&](const CargoSpan& span) { return span.cargo == cargo && span.first == source; });
    (found != spans.end() ? *found : spans.emplace_back(CargoSpan{cargo, source})).last = reader;
  };
  const auto source_for = [&](int reader) {
    int source = -1;
    for (int layer = 0; layer < reader; ++layer) {
      const Attention* earlier = attention_at(layer);
      const Attention& own = *attention_at(reader);
      if (earlier == nullptr || earlier->window != own.window || earlier->latent != own.latent) continue;
      if (earlier->shared_kv) break;
      source = layer;
    }
    return source;
  };
  int picker = -1;
  for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
    const Attention* attention = attention_at(layer);
    if (attention == nullptr) continue;
    if (attention->shared_kv) extend(Cargo::keys_and_values, source_for(layer), layer);
    if (takes_picks(*attention)) extend(Cargo::picks, picker, layer);
    if (own_indexer(*attention) != nullptr) picker = layer;
  }
  return spans;
}

std::vector<CargoSpan> cargo_spans(const Model& model, const Partition& partition) {
  const bool shares = std::ranges::any_of(partition.kinds, [](const Layer* layer) {
    const auto* attention = find_part<Attention>(*layer);
    return attention != nullptr && (attention->shared_kv || takes_picks(*attention));
  });
  std::vector<CargoSpan> spans = shares ? attention_spans(model) : std::vector<CargoSpan>{};
  const int layers = model.layers.size();
  for (int layer = 0; layer < layers && model.per_layer_inputs.width > 0; ++layer)
    spans.push_back({Cargo::layer_input, -1, layer});
  // A block's sum is the input of the next block's first layer. The head reads them all.
  for (int layer = 0; layer < layers && model.residual_block > 0; layer += model.residual_block)
    spans.push_back({Cargo::block_sum, layer, layers});
  return spans;
}

/// One rank's bytes for each token of its tensor group.
struct CargoSize {
  double held = 0;
  double sent = 0;                      // tensor ranks that hold the same values each send a share
  std::optional<Recompute> dropped_by;  // from what its maker saves for its own backward pass
};

CargoSize size_of(const CargoSpan& span, const Job& job) {
  const int tensor = job.layout.tensor;
  const auto like_stream = [&](double width, std::optional<Recompute> dropped_by) {
    const double bytes = element_bytes * width;
    return CargoSize{bytes / (job.software.sequence_parallel ? tensor : 1), bytes / tensor, dropped_by};
  };
  if (span.cargo == Cargo::layer_input) return like_stream(job.model.per_layer_inputs.width, Recompute::none);
  if (span.cargo == Cargo::block_sum) return like_stream(job.model.hidden, std::nullopt);
  const auto& attention = std::get<Attention>(job.model.layers[span.first].mixer);
  if (span.cargo == Cargo::picks) {
    const Indexer& indexer = *attention.indexer;
    const double keys = std::min<double>(indexer.top_k, 1.0 * job.workload.context / pooled_tokens(attention));
    const double bytes = sizeof(std::int32_t) * keys / indexer.block;
    if (indexer.block == 1) return {bytes, bytes / tensor, Recompute::full};
    const double own_bytes = bytes * indexer_heads(attention, tensor);
    return {own_bytes, own_bytes, Recompute::full};
  }
  if (attention.latent) return like_stream(kv_elements_per_token(attention), Recompute::keep_attention);
  const double bytes = element_bytes * kv_heads_per_part(attention.heads, attention.kv_heads, tensor) *
                       (attention.dim_qk + attention.dim_v);
  return {bytes, bytes, Recompute::keep_attention};
}

/// Adds one tensor to the chunk of layers from `begin` up to `end`.
void add_cargo(Carried& carried, const CargoSpan& span, const Job& job, double tokens, int begin, int end) {
  if (span.first >= end || span.last < begin) return;
  const CargoSize size = size_of(span, job);
  const bool has_gradient = span.cargo != Cargo::picks;
  const bool is_received = span.first < begin;
  if (span.crosses(end)) {
    carried.sent_bytes += tokens * size.sent;
    if (has_gradient) carried.returned_bytes += tokens * size.sent;
  }
  if (job.workload.kind == WorkloadKind::train) {
    if (is_received || (size.dropped_by && *size.dropped_by <= recompute_at(job.software, span.first - begin)))
      carried.held_bytes += tokens * size.held;
    if (has_gradient) carried.gradient_bytes += tokens * size.held;
  } else if (span.cargo != Cargo::keys_and_values) {
    // The next picks replace the last, which count with their layer.
    if (is_received || span.cargo != Cargo::picks) carried.held_bytes += tokens * size.held;
  } else if (is_received) {
    const auto& source = std::get<Attention>(job.model.layers[span.first].mixer);
    carried.cache_bytes += kind_of(source).rank_cache_bytes(source, job);
  }
}

}  // namespace

std::vector<Carried> carried_by_chunk(const Job& job, const Partition& partition) {
  const std::vector<CargoSpan> spans = cargo_spans(job.model, partition);
  std::vector<Carried> chunks(spans.empty() ? 0 : partition.chunks.size());
  int begin = 0;
  for (int chunk = 0; chunk < std::ssize(chunks); ++chunk) {
    const int end = begin + partition.chunks.layers_of(chunk);
    for (const CargoSpan& span : spans) add_cargo(chunks[chunk], span, job, partition.tokens, begin, end);
    begin = end;
  }
  return chunks;
}

bool shares_attention_across(const Model& model, const std::vector<int>& chunk_layers) {
  const std::vector<CargoSpan> spans = attention_spans(model);
  int end = 0;
  return std::ranges::any_of(chunk_layers, [&](int layers) {
    end += layers;
    return std::ranges::any_of(spans, [&](const CargoSpan& span) { return span.crosses(end); });
  });
}

}  // namespace ringsim
