#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace ringsim {

/// A router: it picks the target with the fewest requests, and of those the one that it picked longest ago.
class LeastLoaded {
 public:
  explicit LeastLoaded(int targets)
      : leaves_(std::bit_ceil(static_cast<unsigned>(targets))), keys_(2 * static_cast<std::size_t>(leaves_), unused) {
    for (int target = 0; target < targets; ++target) set(target, picks_++);
  }

  int pick() {
    int node = 1;
    while (node < leaves_) node += node + (keys_[node + node] == keys_[node] ? 0 : 1);
    set(node - leaves_, (keys_[node] / request + 1) * request + picks_++);
    return node - leaves_;
  }

  void leave(int target) { set(target, keys_[leaves_ + target] - request); }

 private:
  // A key is a target's requests, and below those the number of its last pick.
  static constexpr std::int64_t request = std::int64_t{1} << 32;
  static constexpr std::int64_t unused = std::numeric_limits<std::int64_t>::max();

  void set(int target, std::int64_t key) {
    int node = leaves_ + target;
    for (keys_[node] = key; node > 1; node /= 2) keys_[node / 2] = std::min(keys_[node], keys_[node ^ 1]);
  }

  int leaves_;
  std::vector<std::int64_t> keys_;  // a tree of minima
  std::int64_t picks_ = 0;
};

}  // namespace ringsim
