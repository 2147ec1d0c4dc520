#pragma once

#include <algorithm>
#include <optional>

namespace ringsim {

/// The host's queue of launches during one block. The host runs ahead of the GPU until it reads a result back, and the
/// GPU then waits whenever it catches up. GPU times are from the block's start, and leave those waits out.
class HostQueue {
 public:
  void work(double seconds) {
    open_.host_s += seconds;
    host_s_ += seconds;
  }

  /// Launches `count` equal kernels, which the GPU would run from `start_s` to `end_s`.
  void launch(int count, double each_s, double start_s, double end_s) {
    if (count == 0) return;
    const double first_lag_s = open_.host_s + each_s - (start_s - opened_s_);
    work(count * each_s);
    const double last_lag_s = open_.host_s - (end_s - (end_s - start_s) / count - opened_s_);
    open_.lag_s = std::max({open_.lag_s, first_lag_s, last_lag_s});
  }

  /// The host waits for the GPU, and goes on at `resumed_s`.
  void drain(double resumed_s) {
    if (first_) {
      waited_s_ += open_.lag_s;
    } else {
      first_ = open_;
    }
    open_ = {};
    opened_s_ = resumed_s;
  }

  bool drains() const { return first_.has_value(); }
  double host_seconds() const { return host_s_; }

  /// What the GPU waits in a block that drains and ends at `end_s`. Its neighbours are taken to be like it, so what
  /// comes before its first drain is launched behind what follows its last.
  double wait_seconds(double end_s) const {
    if (!first_) return 0;
    return waited_s_ + std::max(open_.lag_s, open_.host_s - (end_s - opened_s_) + first_->lag_s);
  }

 private:
  /// From one drain to the next.
  struct Stretch {
    double host_s = 0;
    double lag_s = 0;  // the most by which a launch comes after the GPU is ready for it
  };

  Stretch open_;
  std::optional<Stretch> first_;
  double opened_s_ = 0;
  double waited_s_ = 0;
  double host_s_ = 0;
};

}  // namespace ringsim
