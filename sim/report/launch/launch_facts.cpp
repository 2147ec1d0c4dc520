#include "sim/report/launch/launch_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/recomputed_modules.hpp"
#include "sim/workload/layout/sharding.hpp"

namespace ringsim {
namespace {

/// Each key of a scenario's section, as a scenario spells it.
void add_section(LaunchFacts& facts, const Node& section) {
  for (const Node& entry : section.entries()) {
    std::vector<std::string>& values = facts[entry.name];
    if (entry.is_scalar()) values = {entry.text};
    for (const Node& item : entry.children) values.push_back(item.text);
  }
}

/// `traits` lists the features and traits that the job has, by the names that refusals use.
void add_trait_facts(LaunchFacts& facts, const Job& job) {
  const Traits traits = traits_of(job);
  std::vector<std::string>& names = facts["traits"];
  for (const Feature feature : enum_values<Feature>) {
    if (traits[bit_of(feature)]) names.push_back(name_of(feature));
  }
  for (const Trait trait : enum_values<Trait>) {
    if (traits[bit_of(trait)]) names.push_back(name_of(trait));
  }
}

void add_model_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  bool windows = false;
  bool sinks = false;
  bool head_gates = false;
  int expert_latent = 0;
  for (const Layer* layer : partition.kinds) {
    for_each_part(
        *layer, [&](const auto& /*kind*/, const auto& part) { facts["pattern"].emplace_back(1, part.letter.symbol); });
    if (const auto* attention = find_part<Attention>(*layer)) {
      windows = windows || attention->window > 0;
      sinks = sinks || attention->sinks;
      head_gates = head_gates || attention->output_gate == OutputGate::per_head;
    }
    if (const auto* moe = find_part<Moe>(*layer)) expert_latent = std::max(expert_latent, moe->latent);
  }
  // The format of a checkpoint whose weights the job holds in 16 bits.
  const Quantization& stored = job.model.quantization;
  set_fact(facts, "dequantized", stored.weights.empty() || keeps_quantized_checkpoint(job) ? "none" : stored.method);
  std::vector<std::string>& modules = facts["recomputed_modules"];
  for (const RecomputedModule module : recomputed_modules(job)) modules.push_back(name_of(module));
  set_fact(facts, "recomputes_modules", !modules.empty());
  set_fact(facts, "layers_but_one", job.model.layers.size() - 1);
  set_fact(facts, "head_gates", head_gates);
  set_fact(facts, "expert_latent", expert_latent);
  set_fact(facts, "mtp_layers", job.model.mtp_layers);
  set_fact(facts, "windows", windows);
  set_fact(facts, "sinks", sinks);
  set_fact(facts, "tied_embeddings", job.model.tied_embeddings);
}

/// After the model's and the traits.
void add_expert_facts(LaunchFacts& facts, const Job& job) {
  const Fabric& fabric = job.cluster.fabric;
  set_fact(facts, "domain_spans_nodes", fabric.nodes_per_nvlink_domain > 1);
  const int ranks = job.layout.expert * job.layout.expert_tensor;
  set_fact(facts, "expert_ranks_in_domain", gpus_sharing_a_domain(fabric, job.gpus, ranks));

  // What Megatron can capture in a graph, of a model with experts.
  const auto has = [&](const char* fact, const char* value) { return std::ranges::count(facts.at(fact), value) > 0; };
  std::vector<std::string> scopes{"attn"};
  if (has("pattern", "F") && !has("traits", "overlap_dispatch")) scopes.emplace_back("mlp");
  if (has("pattern", "M")) scopes.emplace_back("mamba");
  scopes.emplace_back("moe_router");
  if (job.workload.capacity_factor == 0) scopes.emplace_back("moe_preprocess");
  facts["graphed_modules"] = std::move(scopes);
}

void add_sequence_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  const Workload& workload = job.workload;
  const std::int64_t context_ranks = std::int64_t{job.layout.ring} * job.layout.ulysses;
  const std::int64_t pieces = context_ranks > 1 ? 2 * context_ranks : 1;
  const std::int64_t padded = workload.context + partition.padding;
  set_fact(facts, "context_ranks", context_ranks);
  set_fact(facts, "context_pieces", pieces);
  set_fact(facts, "context_split_by_cp", round_up(padded, pieces));
  set_fact(facts, "context_rank_tokens", round_up(padded, pieces) / context_ranks);
  set_fact(facts, "ffn_slices", std::ceil(static_cast<double>(partition.tokens) / slice_tokens));
  const bool has_documents = !workload.documents.empty() || !workload.document_samples.empty();
  const char* batching = is_padded(workload) ? "padded" : "packed";
  set_fact(facts, "documents", has_documents ? batching : "none");
}

void add_batch_facts(LaunchFacts& facts, const Partition& partition) {
  set_fact(facts, "batch", partition.batch);
  set_fact(facts, "replica_batch", partition.micro_batch * partition.micro_batches);
  set_fact(facts, "micro_batch", partition.micro_batch);
  set_fact(facts, "micro_batches", partition.micro_batches);
}

/// The host queues a collective up to a step before it can end, and the watchdog counts from then.
void add_timeout_facts(LaunchFacts& facts, double step_s) {
  constexpr double steps = 3;             // room for a real step far slower than the predicted one
  constexpr double startup_minutes = 10;  // for loading and compiling: PyTorch's default timeout for NCCL
  const auto minutes = static_cast<std::int64_t>(std::ceil(startup_minutes + steps * step_s / 60));
  set_fact(facts, "timeout_minutes", minutes);
  set_fact(facts, "timeout_s", 60 * minutes);
}

/// "t*7|(t*9|)*2t*7": a t for each layer, and a bar between chunks.
std::string chunk_pattern(const std::vector<int>& layers) {
  std::string text;
  for (auto run = layers.begin(); run != layers.end() - 1;) {
    const auto end = std::find_if(run, layers.end() - 1, [&](int count) { return count != *run; });
    const std::string chunk = *run == 0 ? "|" : fmt::format("t*{}|", *run);
    text += end - run > 1 ? fmt::format("({})*{}", chunk, end - run) : chunk;
    run = end;
  }
  return text + (layers.back() == 0 ? "" : fmt::format("t*{}", layers.back()));
}

void add_chunk_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  std::vector<int> layers(partition.chunks.size());
  for (int chunk = 0; chunk < partition.chunks.size(); ++chunk) layers[chunk] = partition.chunks.layers_of(chunk);
  set_fact(facts, "equal_chunks", std::ranges::min(layers) == std::ranges::max(layers));
  const auto is_like_second = [&](int count) { return count == layers[1]; };
  set_fact(facts, "equal_middle_chunks",
           layers.size() <= 2 || std::all_of(layers.begin() + 1, layers.end() - 1, is_like_second));
  set_fact(facts, "recomputed_layers", std::min(job.software.recompute_layers, std::ranges::max(layers)));
  set_fact(facts, "first_chunk", layers.front());
  set_fact(facts, "last_chunk", layers.back());
  set_fact(facts, "chunk_pattern", chunk_pattern(layers));
  std::partial_sum(layers.begin(), layers.end(), layers.begin());
  set_fact(facts, "chunk_ends", fmt::to_string(fmt::join(layers, ", ")));
}

void add_sharding_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  const int context_ranks = job.layout.ring * job.layout.ulysses;
  const int group = job.software.zero == 0 ? 1 : partition.shard_group;
  const bool spans_context_ranks = group % context_ranks == 0;
  const int data_shards = spans_context_ranks ? group / context_ranks : 1;
  set_fact(facts, "only_mxfp8_weights", holds_only_mxfp8_weights(job));
  set_fact(facts, "data", partition.data);
  set_fact(facts, "shard_group", group);
  set_fact(facts, "shard_groups", partition.data * context_ranks / group);
  set_fact(facts, "shards_span_context_ranks", spans_context_ranks);
  set_fact(facts, "data_shards", data_shards);
  set_fact(facts, "data_replicas", partition.data / data_shards);
}

}  // namespace

LaunchFacts launch_facts(const Job& job, const Partition& partition, double step_s) {
  LaunchFacts facts;
  Software switches = job.software;
  switches.refusals.clear();  // no rule can test them, and they are slow to write
  switches.caveats.clear();
  add_section(facts, write_fields(switches, software_fields()));
  facts.erase("name");
  add_section(facts, write_fields(job.layout, layout_fields()));
  set_fact(facts, "order", fmt::to_string(fmt::join(facts["order"], " ")));
  set_fact(facts, "exchange", name_of(partition.exchange));
  set_fact(facts, "precision", name_of(job.workload.precision));
  set_fact(facts, "capacity_factor", job.workload.capacity_factor);
  set_fact(facts, "nvlink_multicast", job.cluster.nccl.nvls_channels > 0);
  add_trait_facts(facts, job);
  add_model_facts(facts, job, partition);
  add_expert_facts(facts, job);
  add_sequence_facts(facts, job, partition);
  add_batch_facts(facts, partition);
  add_timeout_facts(facts, step_s);
  add_chunk_facts(facts, job, partition);
  add_sharding_facts(facts, job, partition);
  return facts;
}

}  // namespace ringsim
