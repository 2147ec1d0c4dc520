#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

namespace ringsim {

/// Work, by the least time that it can lead to. Of equal times, the first in is the first out.
class WorkQueue {
 public:
  bool empty() const { return heap_.empty(); }
  double least_seconds() const { return heap_.front().seconds; }

  void emplace(double seconds, std::function<void()> work) {
    heap_.push_back({seconds, works_.size()});
    works_.push_back(std::move(work));
    std::ranges::push_heap(heap_, IsLater());
  }

  std::function<void()> take() {
    std::ranges::pop_heap(heap_, IsLater());
    const std::size_t index = heap_.back().index;
    heap_.pop_back();
    return std::move(works_[index]);
  }

  void clear() {
    heap_.clear();
    works_.clear();
  }

 private:
  struct Entry {
    double seconds;
    std::size_t index;
  };
  struct IsLater {
    bool operator()(const Entry& one, const Entry& other) const {
      return one.seconds != other.seconds ? one.seconds > other.seconds : one.index > other.index;
    }
  };

  std::vector<Entry> heap_;
  std::deque<std::function<void()>> works_;
};

}  // namespace ringsim
