#include "sim/serving/pools/cache_moves.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "sim/serving/costs/worker.hpp"
#include "sim/workload/layers/attention.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layout/stage_layers.hpp"

namespace ringsim {
namespace {

int gpu_stride(const Layout& layout, Axis wanted) {
  const std::array sizes{layout.tensor, layout.ulysses, layout.ring, schedulers_of(layout), layout.pipeline};
  int stride = 1;
  for (const Axis axis : layout.order) {
    if (axis == wanted) break;
    stride *= sizes[static_cast<int>(axis)];
  }
  return stride;
}

/// How a stage cuts a layer's cache. Its ranks that split the heads are `head_parts` runs of `copies` alike ones, of
/// which each `shards` split the positions that their place in the ring has.
struct CacheCut {
  CacheCut(const Job& job, const Layer& layer, int of_stage)
      : layout(job.layout), stage(of_stage), head_parts(layout.tensor * layout.ulysses) {
    const auto* attention = find_part<Attention>(layer);
    if (attention == nullptr) return;
    const int kv_heads = attention->latent ? 1 : attention->kv_heads;
    if (head_parts % kv_heads == 0) copies = head_parts / kv_heads;
    head_parts /= copies;
    shards = cache_sharers(job, *attention);
  }

  int head_ranks() const { return head_parts * copies; }
  int position_parts() const { return layout.ring * shards; }
  int gpu(int head_rank, int ring_rank) const {
    return head_rank / layout.ulysses * gpu_stride(layout, Axis::tensor) +
           head_rank % layout.ulysses * gpu_stride(layout, Axis::ulysses) + ring_rank * gpu_stride(layout, Axis::ring) +
           stage * gpu_stride(layout, Axis::pipeline);
  }

  const Layout& layout;
  int stage;
  int head_parts;
  int copies = 1;
  int shards = 1;
};

/// The parts of a whole cut `others` ways that hold something of part `part` of `parts`, and its share in each.
std::vector<std::pair<int, double>> overlapping_parts(std::int64_t part, std::int64_t parts, std::int64_t others) {
  std::vector<std::pair<int, double>> found;
  for (std::int64_t other = part * others / parts; other * parts < (part + 1) * others; ++other) {
    const std::int64_t common =
        std::min((other + 1) * parts, (part + 1) * others) - std::max(other * parts, part * others);
    found.emplace_back(other, 1.0 * common / others);
  }
  return found;
}

/// What one GPU holds of a layer's cache, as bytes for each token of each window.
std::map<std::int64_t, double> held_by_window(const Job& job, const Layer& layer) {
  const auto bytes = [&](std::int64_t tokens) {
    const Workload workload{.kind = WorkloadKind::decode, .context = tokens};
    LayerContext context(workload, job.layout, job.software, job.model.hidden);
    context.cache_type = kv_cache_type(job);
    double sum = 0;
    for_each_part(layer, [&](const auto& kind, const auto& part) { sum += kind.rank_cache_bytes(part, context); });
    return sum;
  };
  const auto* attention = find_part<Attention>(layer);
  const double state = bytes(0);
  const double grown = bytes(2 * max_context) - bytes(max_context);
  std::map<std::int64_t, double> held{{0, grown / max_context}, {1, state}};
  if (attention != nullptr && attention->window > 0)
    held[attention->window] += (bytes(max_context) - grown - state) / attention->window;
  return held;
}

std::vector<int> stage_of_each_layer(const Job& job) {
  std::vector<int> stages;
  int stage = 0;
  for (const int layers : stage_layers_of(job)) stages.insert(stages.end(), layers, stage++);
  return stages;
}

using MovedBytes = std::map<std::tuple<int, int, std::int64_t>, double>;

void add_layer_moves(const CacheCut& from, const CacheCut& to, const std::map<std::int64_t, double>& held, int layers,
                     MovedBytes& moved) {
  for (int head_rank = 0; head_rank < to.head_ranks(); ++head_rank) {
    const int own_copy = std::int64_t{head_rank} * from.head_ranks() / to.head_ranks() % from.copies;
    const auto heads = overlapping_parts(head_rank / to.copies, to.head_parts, from.head_parts);
    for (int ring_rank = 0; ring_rank < to.layout.ring; ++ring_rank) {
      const int own_positions = ring_rank * to.shards + head_rank % to.shards;
      for (const auto& [positions, position_share] :
           overlapping_parts(own_positions, to.position_parts(), from.position_parts())) {
        const int copy = own_copy - own_copy % from.shards + positions % from.shards;
        for (const auto& [head_part, head_share] : heads) {
          const int sender = from.gpu(head_part * from.copies + copy, positions / from.shards);
          for (const auto& [window, bytes] : held) {
            if (bytes > 0)
              moved[{sender, to.gpu(head_rank, ring_rank), window}] += layers * position_share * head_share * bytes;
          }
        }
      }
    }
  }
}

}  // namespace

std::vector<CacheMove> cache_moves(const Job& prefill, const Job& decode) {
  const std::vector<Layer>& layers = decode.model.layers;
  const std::vector<int> from_stages = stage_of_each_layer(prefill);
  const std::vector<int> to_stages = stage_of_each_layer(decode);
  MovedBytes moved;
  for (std::size_t first = 0, end = 0; first < layers.size(); first = end) {
    while (end < layers.size() && layers[end] == layers[first] && from_stages[end] == from_stages[first] &&
           to_stages[end] == to_stages[first]) {
      ++end;
    }
    const bool has_draft_layer = end == layers.size() && decode.software.batching.draft_tokens > 0;
    const Layer& layer = layers[first];
    add_layer_moves({prefill, layer, from_stages[first]}, {decode, layer, to_stages[first]},
                    held_by_window(decode, layer), end - first + (has_draft_layer ? 1 : 0), moved);
  }
  std::vector<CacheMove> moves;
  moves.reserve(moved.size());
  for (const auto& [key, bytes] : moved) moves.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), bytes});
  return moves;
}

int scheduler_stride(const Layout& layout) { return gpu_stride(layout, Axis::data); }

}  // namespace ringsim
