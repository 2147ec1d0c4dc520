#include "sim/topology/node/mesh_rings.hpp"

#include <algorithm>
#include <numeric>

namespace ringsim {
namespace {

constexpr int mesh_search_steps = 20'000;

/// A depth-first search that lays ring after ring on the links still free, widest first, and remembers the most laid.
class RingSearch {
 public:
  RingSearch(const MeshLinks& links, int enough) : free_(links), enough_(enough) { extend({0}); }
  std::vector<std::vector<int>> best() const { return best_; }

 private:
  bool finished() const { return steps_ >= mesh_search_steps || std::ssize(best_) >= enough_; }

  void extend(const std::vector<int>& ring) {
    ++steps_;
    const bool closing = ring.size() == free_.size();
    std::vector<int>& from_last = free_[ring.back()];
    std::vector<int> candidates;
    for (int gpu = 0; gpu < std::ssize(free_); ++gpu) {
      const bool wanted = closing ? gpu == 0 : std::find(ring.begin(), ring.end(), gpu) == ring.end();
      if (wanted && from_last[gpu] > 0) candidates.push_back(gpu);
    }
    std::stable_sort(candidates.begin(), candidates.end(), [&](int a, int b) { return from_last[a] > from_last[b]; });
    for (const int next : candidates) {
      if (finished()) return;
      --from_last[next];
      if (closing) {
        laid_.push_back(ring);
        if (laid_.size() > best_.size()) best_ = laid_;
        extend({0});
        laid_.pop_back();
      } else {
        std::vector<int> longer = ring;
        longer.push_back(next);
        extend(longer);
      }
      ++from_last[next];
    }
  }

  MeshLinks free_;
  int enough_;
  int steps_ = 0;
  std::vector<std::vector<int>> laid_;
  std::vector<std::vector<int>> best_;
};

}  // namespace

std::vector<std::vector<int>> disjoint_rings(const MeshLinks& links) {
  int fewest = std::accumulate(links.front().begin(), links.front().end(), 0);
  for (const std::vector<int>& row : links) fewest = std::min(fewest, std::accumulate(row.begin(), row.end(), 0));
  return RingSearch(links, fewest).best();
}

std::vector<int> neighbourly_order(const MeshLinks& links) {
  if (const auto rings = RingSearch(links, 1).best(); !rings.empty()) return rings.front();
  std::vector<int> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto next = order.begin() + 1; next != order.end(); ++next) {
    const std::vector<int>& from_last = links[*(next - 1)];
    const auto widest = std::max_element(next, order.end(), [&](int a, int b) { return from_last[a] < from_last[b]; });
    std::rotate(next, widest, widest + 1);
  }
  return order;
}

}  // namespace ringsim
