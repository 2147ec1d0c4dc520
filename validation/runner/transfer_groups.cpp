#include "validation/runner/transfer_groups.hpp"

#include <algorithm>

namespace ringsim::runner {
namespace {

bool share_memory(const std::vector<Message>& some, const std::vector<Message>& others) {
  const auto is_before = [](const Slab& a, const Slab& b) { return std::less_equal()(a.data + a.bytes(), b.data); };
  return std::ranges::any_of(some, [&](const Message& one) {
    return std::ranges::any_of(others, [&](const Message& other) {
      return !is_before(one.slab, other.slab) && !is_before(other.slab, one.slab);
    });
  });
}

bool can_go_together(const Task& earlier, const Task& later) {
  const Transfer& first = earlier.transfer;
  const Transfer& second = later.transfer;
  if (earlier.work || later.work || first.collective || second.collective || !later.after.empty()) return false;
  return earlier.stream == later.stream && first.members == second.members &&
         !share_memory(first.receives, second.sends) && !share_memory(first.receives, second.receives) &&
         !share_memory(first.sends, second.receives);
}

}  // namespace

std::size_t end_of_transfer_group(const TaskList& tasks, std::size_t first) {
  std::size_t end = first + 1;
  const auto goes_with_next = [&](const Task& task) { return can_go_together(task, tasks[end]); };
  while (end < tasks.size() && std::ranges::all_of(std::span(tasks).subspan(first, end - first), goes_with_next)) ++end;
  return end;
}

}  // namespace ringsim::runner
