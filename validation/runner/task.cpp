#include "validation/runner/task.hpp"

#include <algorithm>

namespace ringsim::runner {

double Transfer::sent_bytes() const {
  if (collective) {
    return std::min(sends[0].slab.bytes(), receives[0].slab.bytes()) * (members.size() - 1.0);
  }
  double bytes = 0;
  for (const Message& message : sends) bytes += message.peer == self ? 0 : message.slab.bytes();
  return bytes;
}

bool travel_together(const Task& first, const Task& second) {
  const auto is_messages = [](const Task& task) { return !task.work && !task.transfer.collective; };
  const auto overlap = [](const std::vector<Message>& some, const std::vector<Message>& others) {
    return std::ranges::any_of(some, [&](const Message& one) {
      return std::ranges::any_of(others, [&](const Message& other) {
        return std::less()(one.slab.data, other.slab.data + other.slab.bytes()) &&
               std::less()(other.slab.data, one.slab.data + one.slab.bytes());
      });
    });
  };
  const Transfer& earlier = first.transfer;
  const Transfer& later = second.transfer;
  return is_messages(first) && is_messages(second) && first.stream == second.stream &&
         earlier.members == later.members && !overlap(earlier.receives, later.sends) &&
         !overlap(earlier.receives, later.receives) && !overlap(earlier.sends, later.receives);
}

Transfer all_gather(std::vector<int> members, int self, const Slab& piece, const Slab& whole, bool native) {
  if (native) return {std::move(members), self, {{self, piece}}, {{self, whole}}, Collective::all_gather};
  Transfer transfer = all_to_all(std::move(members), self, whole, whole);
  for (Message& message : transfer.sends) message.slab = piece;
  return transfer;
}

Transfer all_to_all(std::vector<int> members, int self, const Slab& from, const Slab& to) {
  Transfer transfer{std::move(members), self};
  const int size = transfer.members.size();
  for (int peer = 0; peer < size; ++peer) {
    transfer.sends.push_back({peer, from.row_part(peer, size)});
    transfer.receives.push_back({peer, to.row_part(peer, size)});
  }
  return transfer;
}

}  // namespace ringsim::runner
