#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "validation/runner/device.hpp"

namespace ringsim::runner {

/// Slabs that travel have all their columns.
struct Message {
  int peer = 0;  // an index into the transfer's members; a rank may send to itself
  Slab slab;
};

/// Messages between two ranks on one stream arrive in order.
struct Transfer {
  std::vector<int> members;  // ranks; all of them make this transfer at the same point of their lists
  int self = 0;              // this rank's index among them
  std::vector<Message> sends;
  std::vector<Message> receives;
  /// An all-gather or reduce-scatter that the back end does itself, from sends[0] into receives[0].
  std::optional<Collective> collective;

  double sent_bytes() const;
};

/// Kernels, or else a transfer. It starts after the task before it on its stream, and after `after`.
struct Task {
  const char* name = "";
  RingStream stream = RingStream::compute;
  std::function<void(Kernels&)> work;
  Transfer transfer;
  std::vector<int> after;
};

/// One phase of one rank. The lists of all ranks have the same tasks by name and stream.
using TaskList = std::vector<Task>;

/// Whether two neighbouring tasks are messages that can leave in one launch. Where a GPU has one queue, the second of
/// two launches would hold up the kernel behind it until the first had ended.
bool travel_together(const Task& first, const Task& second);

/// Each member's `piece` into its share of the tokens of `whole`.
Transfer all_gather(std::vector<int> members, int self, const Slab& piece, const Slab& whole, bool native);

/// The i-th share of the tokens of `from` to member i, whose own arrives in the i-th share of `to`.
Transfer all_to_all(std::vector<int> members, int self, const Slab& from, const Slab& to);

}  // namespace ringsim::runner
