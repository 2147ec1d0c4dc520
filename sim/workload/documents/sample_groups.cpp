#include "sim/workload/documents/sample_groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <queue>
#include <span>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// A group is balanced once its lightest rank is within this share of its heaviest.
constexpr double balance_slack = 0.05;
constexpr double bucket_overflow = 1.1;

using DocumentQueue = std::span<const std::int64_t>;

/// Forms one group. It weighs a document by its squared length over its ranks.
class GroupFormer {
 public:
  GroupFormer(int ranks, std::int64_t rank_tokens) : rank_tokens_(rank_tokens), free_ranks_(ranks) {}

  /// Leaves in `waiting` the documents that it does not take.
  SampleGroup form(std::vector<std::int64_t>& waiting) && {
    std::vector<DocumentQueue> queues = buckets_of(waiting);
    fill(queues);
    std::vector<std::int64_t> left;
    for (const DocumentQueue queue : queues) left.insert(left.end(), queue.begin(), queue.end());
    trim(left);
    widen();
    waiting = std::move(left);
    return std::move(rings_);
  }

 private:
  using LoadedRing = std::pair<double, int>;
  using LightestFirst = std::priority_queue<LoadedRing, std::vector<LoadedRing>, std::greater<>>;

  int ranks_for(std::int64_t tokens) const { return ranks_for_sample(tokens, rank_tokens_); }
  double load_of(std::int64_t tokens) const { return 1.0 * tokens * tokens / ranks_for(tokens); }

  /// Runs of about equal load, about one for each size of ring. Only the first document of each can be placed next.
  std::vector<DocumentQueue> buckets_of(DocumentQueue documents) const {
    unsigned sizes = 0;
    double total = 0;
    for (const std::int64_t tokens : documents) {
      sizes |= ranks_for(tokens);
      total += load_of(tokens);
    }
    const int wanted = std::popcount(sizes);
    std::vector<DocumentQueue> buckets;
    std::ptrdiff_t first = 0;
    double load = 0;
    for (std::ptrdiff_t index = 0; index < std::ssize(documents); ++index) {
      const bool is_full = load + load_of(documents[index]) > total / wanted * bucket_overflow;
      // Megatron counts each closed bucket twice here.
      const bool few_are_left = std::ssize(documents) - index <= wanted - 2 * std::ssize(buckets);
      if (index > first && (is_full || few_are_left)) {
        buckets.push_back(documents.subspan(first, index - first));
        first = index;
        load = 0;
      }
      load += load_of(documents[index]);
    }
    buckets.push_back(documents.subspan(first));
    return buckets;
  }

  /// Until nothing more has a place or, once a smaller ring than the first is in use, the loads are balanced.
  void fill(std::vector<DocumentQueue>& queues) {
    const int first_ranks = ranks_for(queues.front().front());
    const auto has_place = [&](DocumentQueue queue) {
      return !queue.empty() && (ranks_for(queue.front()) <= free_ranks_ || by_size_.contains(ranks_for(queue.front())));
    };
    bool may_stop = false;
    double heaviest = 0;
    while (true) {
      const auto queue = std::ranges::find_if(queues, has_place);
      if (queue == queues.end()) return;
      may_stop = may_stop || ranks_for(queue->front()) < first_ranks;
      heaviest = std::max(heaviest, place(queue->front()));
      *queue = queue->subspan(1);
      if (may_stop && heaviest - lightest_load() <= balance_slack * heaviest) return;
    }
  }

  /// On free ranks, or else on the lightest ring of its size. Returns that ring's load.
  double place(std::int64_t tokens) {
    const int ranks = ranks_for(tokens);
    LightestFirst& alike = by_size_[ranks];
    int ring = static_cast<int>(rings_.size());
    if (ranks <= free_ranks_) {
      free_ranks_ -= ranks;
      rings_.push_back({ranks});
      loads_.push_back(0);
    } else {
      ring = alike.top().second;
      alike.pop();
    }
    rings_[ring].documents.push_back(tokens);
    loads_[ring] += load_of(tokens);
    alike.emplace(loads_[ring], ring);
    return loads_[ring];
  }

  double lightest_load() const {
    double load = free_ranks_ > 0 ? 0 : HUGE_VAL;
    for (const auto& [ranks, alike] : by_size_) load = std::min(load, alike.top().first);
    return load;
  }

  double spread() const { return std::ranges::max(loads_) - std::ranges::min(loads_); }

  /// Puts off the heaviest ring's last document, for as long as that evens the loads.
  void trim(std::vector<std::int64_t>& left) {
    while (free_ranks_ == 0) {
      const auto heaviest = std::ranges::max_element(loads_);
      std::vector<std::int64_t>& documents = rings_[heaviest - loads_.begin()].documents;
      const double before = spread();
      if (before <= balance_slack * *heaviest || documents.size() == 1) return;
      *heaviest -= load_of(documents.back());
      if (spread() >= before) return;
      left.push_back(documents.back());
      documents.pop_back();
    }
  }

  /// Doubles the smallest rings until no rank is idle.
  void widen() {
    for (int ranks = 1; free_ranks_ > 0; ranks *= 2) {
      for (SampleRing& ring : rings_) {
        if (ring.ranks != ranks || free_ranks_ == 0) continue;
        ring.ranks *= 2;
        free_ranks_ -= ranks;
      }
    }
  }

  std::int64_t rank_tokens_;
  int free_ranks_;
  SampleGroup rings_;
  std::vector<double> loads_;  // of each ring's ranks
  std::map<int, LightestFirst> by_size_;
};

}  // namespace

int ranks_for_sample(std::int64_t tokens, std::int64_t rank_tokens) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(ceil_div(tokens, rank_tokens))));
}

std::vector<SampleGroup> sample_groups(std::vector<std::int64_t> documents, int ranks, std::int64_t rank_tokens) {
  std::ranges::sort(documents, std::greater{});
  std::vector<SampleGroup> groups;
  while (!documents.empty()) groups.push_back(GroupFormer(ranks, rank_tokens).form(documents));
  return groups;
}

}  // namespace ringsim
