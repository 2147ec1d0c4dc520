#include "sim/workload/documents/documents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <tuple>

// A sequence is grown, a stride at a time, through the same contexts whichever one is asked for. It is made of the
// starts of a few streams of documents, and each stride goes to a stream that keeps its work near the pool's. Picking
// a whole draw for each context would be as typical, but then a longer context could get a lighter draw.

namespace ringsim {
namespace {

constexpr int pooled_draws = 256;
constexpr int streams_of_a_sequence = 16;
constexpr double work_tolerance = 0.01;

KeyError too_many_documents() {
  return {"workload.documents",
          fmt::format("over {} of these documents go into one sequence; use a shorter context or longer documents",
                      max_packed_documents)};
}

/// Eight to an octave.
std::int64_t stride_after(std::int64_t tokens) {
  return std::max<std::int64_t>(16, std::bit_floor(static_cast<std::uint64_t>(tokens)) / 8);
}

/// The start of an endless row of documents, of which the last may be cut short.
struct DocumentStream {
  std::optional<std::uint64_t> seed;  // nothing: every document is the longest
  int documents = 0;
  std::int64_t last_tokens = 0;
  std::int64_t cut_tokens = 0;  // of the last
  double work = 0;              // the sum of squared lengths

  std::int64_t length_at(const LengthDistribution& lengths, int index) const {
    return seed ? lengths.drawn(random_bits(*seed, index)) : lengths.longest();
  }

  DocumentStream longer_by(const LengthDistribution& lengths, std::int64_t tokens) const {
    DocumentStream next = *this;
    while (tokens > 0) {
      if (next.cut_tokens == 0) {
        if (next.documents == 2 * max_packed_documents) throw too_many_documents();
        next.cut_tokens = length_at(lengths, next.documents++);
        next.last_tokens = 0;
      }
      const std::int64_t taken = std::min(tokens, next.cut_tokens);
      next.work += (2.0 * next.last_tokens + taken) * taken;
      next.last_tokens += taken;
      next.cut_tokens -= taken;
      tokens -= taken;
    }
    return next;
  }
};

/// The work of plain random draws at the end of each stride.
class DrawPool {
 public:
  explicit DrawPool(const Workload& workload) : seed_(workload.seed), lengths_(workload) {
    for (int draw = 0; draw < pooled_draws; ++draw) draws_.push_back({random_bits(seed_, draw)});
  }

  /// Compares all that the constructor reads.
  bool serves(const Workload& workload) const { return seed_ == workload.seed && lengths_.is_of(workload); }

  const LengthDistribution& lengths() const { return lengths_; }

  /// The mean over one of `bands` equal parts of the draws, in rising order of their work.
  double band_work(std::size_t stride, int band, int bands) {
    while (works_.size() <= stride) add_stride();
    const std::span works(works_[stride].begin() + pooled_draws * band / bands,
                          works_[stride].begin() + pooled_draws * (band + 1) / bands);
    return std::accumulate(works.begin(), works.end(), 0.0) / works.size();
  }

 private:
  void add_stride() {
    std::vector<DocumentStream> longer = draws_;  // so that a refusal leaves the pool as it was
    for (DocumentStream& draw : longer) draw = draw.longer_by(lengths_, stride_after(tokens_));
    draws_ = std::move(longer);
    tokens_ += stride_after(tokens_);
    std::vector<double>& works = works_.emplace_back();
    for (const DocumentStream& draw : draws_) works.push_back(draw.work);
    std::ranges::sort(works);
  }

  std::uint32_t seed_;
  LengthDistribution lengths_;
  std::vector<DocumentStream> draws_;
  std::int64_t tokens_ = 0;
  std::vector<std::vector<double>> works_;
};

/// The first stream whose next `tokens` bring the work of all near enough to `wanted`, or else the nearest.
std::pair<std::size_t, DocumentStream> stream_to_grow(const std::vector<DocumentStream>& streams,
                                                      const LengthDistribution& lengths, std::int64_t tokens,
                                                      double wanted) {
  double lacking = wanted;
  for (const DocumentStream& stream : streams) lacking -= stream.work;
  std::pair<std::size_t, DocumentStream> best;
  double least_miss = HUGE_VAL;
  for (std::size_t index = 0; index < streams.size() && least_miss > work_tolerance * wanted; ++index) {
    const DocumentStream longer = streams[index].longer_by(lengths, tokens);
    const double miss = std::abs(longer.work - streams[index].work - lacking);
    if (miss < least_miss) best = {index, longer};
    least_miss = std::min(least_miss, miss);
  }
  return best;
}

std::vector<std::int64_t> typical_documents(const Workload& workload, DrawPool& pool, int band, int bands) {
  if (workload.context > max_packed_documents * pool.lengths().mean_tokens()) throw too_many_documents();
  const LengthDistribution& lengths = pool.lengths();
  const std::uint64_t seed = random_bits(workload.seed, pooled_draws + band);
  // The first has the longest documents, which the others may not reach in time.
  std::vector<DocumentStream> streams(streams_of_a_sequence);
  for (int index = 1; index < streams_of_a_sequence; ++index) streams[index].seed = random_bits(seed, index);

  std::size_t stride = 0;
  for (std::int64_t tokens = 0; tokens < workload.context; tokens += stride_after(tokens)) {
    const auto [index, longer] =
        stream_to_grow(streams, lengths, stride_after(tokens), pool.band_work(stride++, band, bands));
    const std::int64_t left = workload.context - tokens;
    streams[index] = left < stride_after(tokens) ? streams[index].longer_by(lengths, left) : longer;
  }

  std::ranges::shuffle(streams, std::minstd_rand(seed));
  std::vector<std::int64_t> documents;
  for (const DocumentStream& stream : streams) {
    for (int index = 1; index < stream.documents; ++index) documents.push_back(stream.length_at(lengths, index - 1));
    if (stream.documents > 0) documents.push_back(stream.last_tokens);
  }
  if (documents.size() > max_packed_documents) throw too_many_documents();
  return documents;
}

/// A search asks for the same few sequences thousands of times.
class KnownSequences {
 public:
  std::vector<std::int64_t> documents(const Workload& workload, int band, int bands) {
    constexpr std::size_t most_kept = 128;
    const bool is_other_pool = !pool_ || !pool_->serves(workload);
    if (is_other_pool || sequences_.size() > most_kept) sequences_.clear();
    if (is_other_pool) pool_.emplace(workload);
    std::vector<std::int64_t>& sequence = sequences_[{workload.context, band, bands}];
    if (sequence.empty()) sequence = typical_documents(workload, *pool_, band, bands);
    return sequence;
  }

 private:
  std::optional<DrawPool> pool_;
  std::map<std::tuple<std::int64_t, int, int>, std::vector<std::int64_t>> sequences_;  // from that pool
};

}  // namespace

std::vector<std::int64_t> packed_documents(const Workload& workload, int sample, int samples) {
  if (!workload.documents.empty()) return workload.documents;
  if (workload.document_samples.empty()) return {workload.context};
  const int band = band_of(workload, sample, samples);
  return workload.draws.with<KnownSequences>(
      [&](KnownSequences& known) { return known.documents(workload, band, samples); });
}

int band_of(const Workload& workload, int sample, int samples) {
  std::vector<int> bands(samples);
  std::iota(bands.begin(), bands.end(), 0);
  std::ranges::shuffle(bands, std::minstd_rand(workload.seed));
  return bands[sample];
}

}  // namespace ringsim
