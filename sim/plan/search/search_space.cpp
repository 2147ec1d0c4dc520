#include "sim/plan/search/search_space.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "sim/core/arithmetic.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/layers/vision.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

/// Stripes would cut every chunk into slivers on all ranks, where runs of tokens keep it on one or two.
bool has_chunked_attention(const Job& job) {
  const auto is_chunked = [](const Attention* attention) {
    return attention != nullptr && attention->chunked && attention->window > 0;
  };
  if (job.workload.kind == WorkloadKind::attention) return is_chunked(&widest_attention(job.model));
  return std::ranges::any_of(job.model.layers, is_chunked, find_part<Attention>);
}

/// Lists layouts by taking each degree from what the ones before it leave.
class LayoutLister {
 public:
  explicit LayoutLister(const Job& job)
      : job_(job),
        limits_(degree_limits(job, layer_runs(job.model).kinds)),
        tries_stripes_(limits_.refuses_stripes == nullptr && !has_chunked_attention(job)) {}

  std::vector<Layout> list() {
    const bool has_layers = job_.workload.kind != WorkloadKind::attention;
    for (const int pipeline : degrees(Feature::pipeline, has_layers ? job_.gpus : 1, 0)) {
      if (pipeline > std::ssize(job_.model.layers)) break;
      const int stage_ranks = job_.gpus / pipeline;
      for (const int tensor : degrees(Feature::tensor, stage_ranks, limits_.tensor)) {
        const int head_ranks = limits_.refuses_ulysses == nullptr ? stage_ranks / tensor : 1;
        for (const int ulysses : degrees(Feature::ulysses, head_ranks, limits_.tensor_ulysses / tensor)) {
          if (!splits_kv_heads(tensor * ulysses) || limits_.sequence_ranks % (tensor * ulysses) != 0) continue;
          for (const int ring :
               degrees(Feature::ring, stage_ranks / tensor / ulysses, limits_.sequence_ranks / tensor / ulysses)) {
            if (ring <= max_ring)
              add_variants({.tensor = tensor, .ulysses = ulysses, .ring = ring, .pipeline = pipeline});
          }
        }
      }
    }
    drop_empty_replicas();
    return std::move(layouts_);
  }

 private:
  /// The divisors of both numbers; a limit of 0 is none.
  std::vector<int> degrees(Feature feature, int ranks, int limit) const {
    return divisors(offers(job_.software, feature) ? std::gcd(ranks, limit) : 1);
  }

  bool splits_kv_heads(int parts) const {
    return offers(job_.software, Feature::replicated_kv_heads) || limits_.kv_heads % parts == 0;
  }

  /// Interleaving needs chunks of one size, of which the embedding and the head may each take a layer's place.
  std::vector<int> virtual_stages(int pipeline) const {
    std::vector<int> counts{1};
    if (pipeline == 1 || job_.workload.kind != WorkloadKind::train || !offers(job_.software, Feature::virtual_stages))
      return counts;
    const int layers = job_.model.layers.size();
    const int spare = job_.model.vocab > 0 ? 2 : 0;
    for (int count = 2; count * pipeline <= layers + spare; ++count) {
      if (round_up(layers, std::int64_t{count} * pipeline) <= layers + spare) counts.push_back(count);
    }
    return counts;
  }

  bool tries(Exchange exchange, Feature feature) const {
    const Software& software = job_.software;
    if (limits_.only_gathers()) return exchange == Exchange::all_gather;
    if (exchange == Exchange::pass_q && runs_backward(job_.workload)) return false;
    if (job_.layout.exchange) return exchange == job_.layout.exchange;
    // PyTorch's own all-gather still runs a ring's kernels, so it only holds more.
    const bool is_pytorchs = software.modules == Modules::transformers && software.sharding == Sharding::fsdp2;
    return offers(software, feature) && (exchange != Exchange::all_gather || !is_pytorchs);
  }

  std::vector<Layout> ring_variants(Layout layout) const {
    const Software& software = job_.software;
    const Workload& workload = job_.workload;
    if (layout.ring == 1) return {layout};
    const int node_ranks =
        std::gcd(layout.ring, std::max(1, job_.cluster.fabric.gpus_per_node / layout.tensor / layout.ulysses));
    std::vector<Layout> variants;
    for (const auto& [tokens, laid_out] : token_layout_features) {
      if (!offers(software, laid_out) || (tokens == TokenLayout::striped && !tries_stripes_)) continue;
      layout.tokens = tokens;
      for (const auto& [exchange, sent] : exchange_features) {
        if (!tries(exchange, sent)) continue;
        layout.exchange = exchange;
        variants.push_back(layout);
        if (exchange != Exchange::pass_kv || !offers(software, Feature::double_ring) || node_ranks == 1 ||
            node_ranks == layout.ring)
          continue;
        variants.push_back(layout);
        variants.back().inner_ring = node_ranks;
      }
      if (workload.kind == WorkloadKind::decode) break;  // its cache is spread evenly under any
    }
    return variants;
  }

  void add_variants(const Layout& degrees_only) {
    const Workload& workload = job_.workload;
    const int stage_ranks = job_.gpus / degrees_only.pipeline;
    const std::int64_t round = std::int64_t{workload.micro_batch} *
                               (stage_ranks / degrees_only.tensor / degrees_only.ulysses / degrees_only.ring);
    const int shard_group = workload.kind == WorkloadKind::attention ? 0 : job_.software.shard_group;
    if (shard_group > 0 && stage_ranks / degrees_only.tensor % shard_group != 0) return;
    const std::vector<Layout> rings = ring_variants(degrees_only);
    const std::vector<std::pair<int, int>>& experts = expert_splits(degrees_only);
    for (const int chunks : virtual_stages(degrees_only.pipeline)) {
      const std::int64_t multiple = round * PipelineSchedule::micro_batch_multiple(degrees_only.pipeline, chunks);
      if (!suits_batch(workload, multiple, workload.context <= shortest_context(job_))) continue;
      for (Layout layout : rings) {
        layout.virtual_stages = chunks;
        for (const auto& split : experts) {
          std::tie(layout.expert, layout.expert_tensor) = split;
          layouts_.push_back(layout);
        }
      }
    }
  }

  /// Splitting experts further saves memory only where there are no more to spread. Elsewhere it is a variant.
  const std::vector<std::pair<int, int>>& expert_splits(Layout layout) {
    const auto [entry, is_new] = expert_splits_.try_emplace({layout.pipeline, layout.tensor});
    if (!is_new) return entry->second;
    const std::vector<int> experts = degrees(Feature::expert, job_.gpus / layout.pipeline, limits_.expert);
    for (const int expert : experts) {
      layout.expert = expert;
      for (const int split : expert_tensor_degrees(job_, limits_, layout)) {
        entry->second.emplace_back(expert, split);
        if (expert != experts.back()) break;
      }
    }
    return entry->second;
  }

  /// With no batch given, inference is one request.
  void drop_empty_replicas() {
    if (!is_inference(job_.workload.kind)) return;
    const std::int64_t most = asked_batch(job_.workload).value_or(1);
    std::erase_if(layouts_, [&](const Layout& layout) { return replicas_of(job_.gpus, layout) > most; });
  }

  const Job& job_;
  DegreeLimits limits_;
  bool tries_stripes_;
  std::map<std::pair<int, int>, std::vector<std::pair<int, int>>> expert_splits_;  // by pipeline and tensor
  std::vector<Layout> layouts_;
};

}  // namespace

Choices choices_of(const Software& software) {
  return {software.zero,
          software.recompute,
          software.blockwise_ffn,
          software.chunked_loss,
          software.overlap_tensor,
          software.recompute_layers,
          software.recompute_modules,
          software.dispatcher,
          software.overlap_dispatch,
          software.cuda_graphs,
          software.context_by_sample};
}

void Candidate::apply(Job& job) const {
  job.layout = layout;
  job.software.zero = choices.zero;
  job.software.recompute = choices.recompute;
  job.software.blockwise_ffn = choices.blockwise_ffn;
  job.software.chunked_loss = choices.chunked_loss;
  job.software.overlap_tensor = choices.overlap_tensor;
  job.software.recompute_layers = choices.recompute_layers;
  job.software.recompute_modules = choices.recompute_modules;
  job.software.dispatcher = choices.dispatcher;
  job.software.overlap_dispatch = choices.overlap_dispatch;
  job.software.cuda_graphs = choices.cuda_graphs;
  job.software.context_by_sample = choices.context_by_sample;
  job.software.shard_group = shard_group;
  job.workload.micro_batch = micro_batch;
  job.workload.chunk = chunk;
}

bool has_fixed_links(const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  return fabric.network == NetworkKind::fat_tree && fabric.sites.count <= 1 && fabric.placement.empty() &&
         (fabric.nodes_per_nvlink_domain == 1 || !spans_domains(fabric, job.gpus));
}

std::vector<int> expert_tensor_degrees(const Job& job, const DegreeLimits& limits, const Layout& layout) {
  const int least = default_expert_tensor(job, layout);
  if (!offers(job.software, Feature::expert_tensor)) return {least};
  const int most = std::max(job.cluster.fabric.gpus_per_node, layout.tensor);
  std::vector<int> degrees = divisors(std::gcd(job.gpus / layout.pipeline / layout.expert, limits.expert_tensor));
  std::erase_if(degrees, [&](int degree) { return degree % least != 0 || degree > most; });
  return degrees;
}

std::vector<Layout> candidate_layouts(const Job& job, const Pinned& pinned) {
  return pinned.layout ? std::vector{job.layout} : LayoutLister(job).list();
}

std::vector<std::vector<Choices>> candidate_choices(const Job& job, const Pinned& pinned) {
  const Software& software = job.software;
  const bool trains = job.workload.kind == WorkloadKind::train;
  const auto switches = [&](bool is_pinned, bool value, Feature feature) {
    return is_pinned || !trains || !offers(software, feature) ? std::vector{value} : std::vector{false, true};
  };
  std::vector<Recompute> recomputes{pinned.recompute || !trains ? software.recompute : Recompute::none};
  for (const auto& [recompute, feature] : recompute_features) {
    if (trains && !pinned.recompute && offers(software, feature)) recomputes.push_back(recompute);
  }
  // The preset's own stage comes first, so that it wins a tie.
  std::vector<int> zeros{software.zero};
  for (const auto& [zero, feature] : zero_features) {
    if (trains && !pinned.zero && zero != software.zero && offers(software, feature)) zeros.push_back(zero);
  }
  // The overlap is never turned on, only off.
  std::vector<bool> overlaps{software.overlap_tensor};
  if (software.overlap_tensor && !pinned.overlap_tensor) overlaps.push_back(false);

  std::vector<std::vector<Choices>> ladders;
  for (const int zero : zeros) {
    std::vector<Choices>& ladder = ladders.emplace_back();
    for (const Recompute recompute : recomputes) {
      for (const bool blockwise : switches(pinned.blockwise_ffn, software.blockwise_ffn, Feature::blockwise_ffn)) {
        for (const bool overlap : overlaps) {
          for (const bool chunked : switches(pinned.chunked_loss, software.chunked_loss, Feature::chunked_loss)) {
            Choices& choices = ladder.emplace_back(choices_of(software));
            choices.zero = zero;
            choices.recompute = recompute;
            choices.blockwise_ffn = blockwise;
            choices.chunked_loss = chunked;
            choices.overlap_tensor = overlap;
          }
        }
      }
    }
  }
  return ladders;
}

}  // namespace ringsim
