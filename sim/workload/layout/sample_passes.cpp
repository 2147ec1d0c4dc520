#include "sim/workload/layout/sample_passes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/documents/padded_batches.hpp"

namespace ringsim {
namespace {

constexpr double max_step_documents = 1 << 20;

/// Megatron's --max-seqlen-per-dp-cp-rank: a document of the whole context takes the layout's own ring.
std::int64_t most_rank_tokens(const Job& job) { return ceil_div(job.workload.context, std::int64_t{job.layout.ring}); }

double documents_of_a_sequence(const Workload& workload) {
  if (!workload.documents.empty()) return static_cast<double>(workload.documents.size());
  return workload.context / mean_sample_tokens(workload);
}

/// A search asks for the same few steps many times.
struct KnownGroups {
  using Key = std::tuple<std::vector<std::vector<std::int64_t>>, std::int64_t, int, std::int64_t>;
  std::map<Key, std::shared_ptr<const std::vector<SampleGroup>>> groups;
};

}  // namespace

void check_split_by_sample(const Job& job, const Partition& partition, const DegreeLimits& limits) {
  const auto require = [](bool holds, std::string_view need) {
    if (!holds) throw KeyError("software.context_by_sample", fmt::format("needs {}; or else set it to false", need));
  };
  const Layout& layout = job.layout;
  require(layout.ulysses == 1 && layout.inner_ring == 0, "a plain ring, with no layout.ulysses or inner_ring");
  require(
      layout.pipeline == 1 && job.software.zero < 2 && layout.expert == 1 && layout.tensor % layout.expert_tensor == 0,
      "ranks that meet only once a step, so no pipeline, ZeRO 2 or 3, or experts spread beyond a tensor group");
  const int ranks = partition.data * layout.ring;
  require(std::has_single_bit(static_cast<unsigned>(ranks)) && ranks <= max_ring,
          "data x ring to be a power of two, of at most 16,384");
  require(limits.sequence_ranks % (layout.tensor * ranks) == 0,
          "layers that can split one sequence over all the GPUs, and this model's cannot");
  require(job.workload.micro_batch == 1, "a workload.micro_batch of 1, as documents run one at a time");
  require(!has_images(job.workload), "a workload with no images");
  require(partition.batch * documents_of_a_sequence(job.workload) <= max_step_documents,
          "a smaller batch or longer documents, as a step can have at most 1,048,576 of them");
}

void set_sample_pass(Job& job, SamplePass pass, int repeats) {
  job.software.context_by_sample = false;
  job.layout.ring = pass.ranks;
  job.layout.data = replicas_of(job.gpus, job.layout);
  Workload& workload = job.workload;
  workload.documents.clear();
  workload.document_samples.clear();
  workload.document_counts.clear();
  workload.context = pass.tokens;
  workload.batch = std::int64_t{*job.layout.data} * repeats;
}

std::vector<Job> longest_pass_jobs(const Job& job) {
  const std::int64_t rank_tokens = most_rank_tokens(job);
  std::vector<std::int64_t> lengths = job.workload.documents;
  if (lengths.empty()) {
    // The end of a sequence can cut a drawn document to any length. The longest that takes half as many ranks may
    // leave each with more tokens.
    const std::int64_t longest = longest_sample_tokens(job.workload);
    lengths = {longest, ranks_for_sample(longest, rank_tokens) / 2 * rank_tokens};
  }
  std::map<int, std::int64_t> longest_of_ring;
  for (const std::int64_t tokens : lengths) {
    if (tokens == 0) continue;
    std::int64_t& longest = longest_of_ring[ranks_for_sample(tokens, rank_tokens)];
    longest = std::max(longest, tokens);
  }
  std::vector<Job> jobs;
  // A second pass finds the first one's gradients.
  for (const auto& [ranks, tokens] : longest_of_ring) set_sample_pass(jobs.emplace_back(job), {ranks, tokens}, 2);
  return jobs;
}

std::shared_ptr<const std::vector<SampleGroup>> step_sample_groups(const Job& job, const Partition& partition) {
  const int samples = partition.variants * partition.draws;
  std::vector<std::vector<std::int64_t>> sequences(samples);
  for (int sample = 0; sample < samples; ++sample) sequences[sample] = packed_documents(job.workload, sample, samples);
  const int ranks = partition.data * job.layout.ring;
  return job.workload.draws.with<KnownGroups>([&](KnownGroups& known) {
    constexpr std::size_t most_kept = 16;
    if (known.groups.size() > most_kept) known.groups.clear();
    auto& groups = known.groups[{sequences, partition.batch, ranks, most_rank_tokens(job)}];
    if (groups) return groups;
    std::vector<std::int64_t> documents;
    for (std::int64_t index = 0; index < partition.batch; ++index)
      documents.insert(documents.end(), sequences[index % samples].begin(), sequences[index % samples].end());
    groups = std::make_shared<const std::vector<SampleGroup>>(
        sample_groups(std::move(documents), ranks, most_rank_tokens(job)));
    return groups;
  });
}

}  // namespace ringsim
