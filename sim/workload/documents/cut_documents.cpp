#include "sim/workload/documents/cut_documents.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

constexpr int most_cut_draws = 2048;
constexpr int least_cut_draws = sampled_sequences;
constexpr double most_drawn_pieces = 1 << 19;  // documents and chunks, over all the draws

/// Pairs of a query and a key, on the rank that has the most.
double busiest_rank_pairs(const std::vector<std::int64_t>& documents, const RingSequence& ring, std::int64_t tokens) {
  const std::int64_t chunks = token_multiple(ring.ranks, ring.layout);
  const std::int64_t chunk_tokens = ceil_div(tokens, chunks);
  std::vector<double> pairs(ring.ranks);
  std::int64_t start = 0;
  for (const std::int64_t length : documents) {
    for (std::int64_t done = 0; done < length;) {
      const std::int64_t chunk = (start + done) / chunk_tokens;
      const std::int64_t queries = std::min(length - done, (chunk + 1) * chunk_tokens - start - done);
      const double keys = ring.mask == Mask::causal ? done + queries / 2.0 : length;
      pairs[chunk < ring.ranks ? chunk : chunks - 1 - chunk] += queries * keys;
      done += queries;
    }
    start += length;
  }
  return std::ranges::max(pairs);
}

/// The same streams of documents at every context, so that their mean work moves smoothly with it.
class CutDraws {
 public:
  explicit CutDraws(const Workload& workload) : seed_(workload.seed), lengths_(workload) {}

  bool serves(const Workload& workload) const { return seed_ == workload.seed && lengths_.is_of(workload); }

  std::optional<std::vector<std::int64_t>> typical(std::int64_t tokens, const RingSequence& ring, int band, int bands) {
    const Ranking& ranked = ranking(tokens, ring);
    if (ranked.empty()) return std::nullopt;
    const std::span part(ranked.begin() + ranked.size() * band / bands,
                         ranked.begin() + ranked.size() * (band + 1) / bands);
    double mean_pairs = 0;
    for (const auto& [pairs, draw] : part) mean_pairs += pairs / part.size();
    const auto miss = [&](const auto& entry) { return std::abs(entry.first - mean_pairs); };
    return drawn(std::ranges::min(part, {}, miss).second, tokens);
  }

 private:
  using Ranking = std::vector<std::pair<double, int>>;  // the busiest rank's pairs and the draw, in rising order

  std::vector<std::int64_t> drawn(int draw, std::int64_t tokens) const {
    std::vector<std::int64_t> documents;
    for (; tokens > 0; tokens -= documents.back())
      documents.push_back(std::min(tokens, lengths_.drawn(random_bits(random_bits(seed_, draw), documents.size()))));
    return documents;
  }

  /// A search asks for the same few thousands of times.
  const Ranking& ranking(std::int64_t tokens, const RingSequence& ring) {
    constexpr std::size_t most_kept = 256;
    if (rankings_.size() > most_kept) rankings_.clear();
    const auto [entry, is_new] = rankings_.try_emplace({tokens, ring.ranks, ring.layout, ring.mask});
    const double affordable = most_drawn_pieces / (tokens / lengths_.mean_tokens() + 2 * ring.ranks);
    if (!is_new || affordable < least_cut_draws) return entry->second;
    const int draws = std::bit_floor(static_cast<unsigned>(std::min<double>(affordable, most_cut_draws)));
    for (int draw = 0; draw < draws; ++draw)
      entry->second.emplace_back(busiest_rank_pairs(drawn(draw, tokens), ring, tokens), draw);
    std::ranges::sort(entry->second);
    return entry->second;
  }

  std::uint32_t seed_;
  LengthDistribution lengths_;
  std::map<std::tuple<std::int64_t, int, TokenLayout, Mask>, Ranking> rankings_;
};

}  // namespace

std::optional<std::vector<std::int64_t>> cut_documents(const Workload& workload, const RingSequence& ring, int sample,
                                                       int samples) {
  if (workload.document_samples.empty() || ring.splits_documents || ring.ranks == 1 ||
      ring.layout == TokenLayout::striped) {
    return std::nullopt;
  }
  return workload.draws.with<std::optional<CutDraws>>([&](std::optional<CutDraws>& draws) {
    if (!draws || !draws->serves(workload)) draws.emplace(workload);
    return draws->typical(workload.context, ring, band_of(workload, sample, samples), samples);
  });
}

}  // namespace ringsim
