#include "sim/report/launch/launch_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "sim/core/arithmetic.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {
namespace {

void set_fact(LaunchFacts& facts, const std::string& name, const auto& value) {
  facts[name] = {fmt::format("{}", value)};
}

/// Each key of a scenario's section, as a scenario spells it.
void add_section(LaunchFacts& facts, const Node& section) {
  for (const Node& entry : section.entries()) {
    std::vector<std::string>& values = facts[entry.name];
    if (entry.is_scalar()) values = {entry.text};
    for (const Node& item : entry.children) values.push_back(item.text);
  }
}

void add_batch_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  const std::int64_t context_ranks = std::int64_t{job.layout.ring} * job.layout.ulysses;
  const std::int64_t context_pieces = context_ranks > 1 ? 2 * context_ranks : 1;
  const std::int64_t padded = job.workload.context + partition.padding;
  const std::int64_t context =
      round_up(padded, context_pieces * (job.software.sequence_parallel ? job.layout.tensor : 1));
  set_fact(facts, "context_ranks", context_ranks);
  set_fact(facts, "context_split_by_cp", round_up(padded, context_pieces));
  set_fact(facts, "context_split_by_cp_and_sp", context);
  set_fact(facts, "batch", partition.batch);
  set_fact(facts, "batch_tokens", partition.batch * context);
  set_fact(facts, "micro_batch", partition.micro_batch);
  set_fact(facts, "micro_batch_tokens", partition.micro_batch * context);
  set_fact(facts, "micro_batches", partition.micro_batches);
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

void add_chunk_facts(LaunchFacts& facts, const Partition& partition) {
  std::vector<int> layers;
  for (const std::vector<LayerRun>& runs : partition.chunks) {
    int& count = layers.emplace_back();
    for (const LayerRun& run : runs) count += run.count;
  }
  set_fact(facts, "equal_chunks", std::ranges::min(layers) == std::ranges::max(layers));
  set_fact(facts, "chunk_pattern", chunk_pattern(layers));
  std::partial_sum(layers.begin(), layers.end(), layers.begin());
  set_fact(facts, "chunk_ends", fmt::to_string(fmt::join(layers, ", ")));
}

void add_sharding_facts(LaunchFacts& facts, const Job& job, const Partition& partition) {
  const int context_ranks = job.layout.ring * job.layout.ulysses;
  const int group = job.software.zero == 0 ? 1 : partition.shard_group;
  const bool spans_context_ranks = group % context_ranks == 0;
  const int data_shards = spans_context_ranks ? group / context_ranks : 1;
  set_fact(facts, "shard_groups", partition.data * context_ranks / group);
  set_fact(facts, "shards_span_context_ranks", spans_context_ranks);
  set_fact(facts, "data_shards", data_shards);
  set_fact(facts, "data_replicas", partition.data / data_shards);
}

}  // namespace

LaunchFacts launch_facts(const Job& job, const Partition& partition) {
  LaunchFacts facts;
  add_section(facts, write_fields(job.software, software_fields()));
  facts.erase("name");
  add_section(facts, write_fields(job.layout, layout_fields()));
  set_fact(facts, "order", fmt::to_string(fmt::join(facts["order"], " ")));
  set_fact(facts, "exchange", name_of(partition.exchange));
  set_fact(facts, "precision", name_of(job.workload.precision));
  set_fact(facts, "capacity_factor", job.workload.capacity_factor);
  set_fact(facts, "tied_embeddings", job.model.tied_embeddings);
  for (const Layer* layer : partition.kinds) {
    for_each_part(
        *layer, [&](const auto& /*kind*/, const auto& part) { facts["pattern"].emplace_back(1, part.letter.symbol); });
  }
  add_batch_facts(facts, job, partition);
  add_chunk_facts(facts, partition);
  add_sharding_facts(facts, job, partition);
  return facts;
}

}  // namespace ringsim
