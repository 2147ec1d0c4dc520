#include "validation/runner/in_process_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

#include "validation/runner/streams.hpp"

namespace ringsim::runner {
namespace {

constexpr int clock_mark = 0;
constexpr int end_of_pass_mark = 1;
constexpr int joining_mark = 2;

/// One rank's tasks on one stream.
struct Lane {
  int rank = 0;
  RingStream stream = RingStream::compute;
  std::deque<int> tasks;
  int open_messages = 0;  // of the first task, once it has started
};

/// The messages from one rank to another on one stream that still lack their other half.
struct Channel {
  std::deque<std::pair<Lane*, Slab>> sends, receives;
};

/// One pass through the ranks' lists.
class LaneIssuer {
 public:
  LaneIssuer(Device& device, const std::vector<const TaskList*>& lists, bool with_spans)
      : device_(device), lists_(lists), with_spans_(with_spans) {
    for (int rank = 0; rank < std::ssize(lists); ++rank) {
      for (int stream = 0; stream < ring_streams; ++stream) lanes_.push_back({rank, static_cast<RingStream>(stream)});
      for (int task = 0; task < std::ssize(*lists[rank]); ++task) lane_of(rank, task).tasks.push_back(task);
    }
  }

  std::vector<Lane*> ready_lanes() {
    std::vector<Lane*> ready;
    for (Lane& lane : lanes_) {
      if (lane.tasks.empty() || lane.open_messages > 0) continue;
      const auto has_ended = [&](int task) {
        const std::deque<int>& left = lane_of(lane.rank, task).tasks;
        return left.empty() || left.front() > task;
      };
      if (std::ranges::all_of(first_task(lane).after, has_ended)) ready.push_back(&lane);
    }
    return ready;
  }

  void start(Lane& lane) {
    const Task& task = first_task(lane);
    for (const int earlier : task.after) device_.await(start_mark(lane.rank, earlier) + 1, lane.stream);
    if (with_spans_) device_.mark_time(start_mark(lane.rank, lane.tasks.front()), lane.stream);
    const Transfer& transfer = task.transfer;
    lane.open_messages = 1 + transfer.sends.size() + transfer.receives.size();
    if (task.work) task.work(device_.kernels(lane.stream));
    for (const Message& message : transfer.sends) {
      Channel& channel = channels_[{lane.rank, transfer.members[message.peer], lane.stream}];
      channel.sends.emplace_back(&lane, message.slab);
      deliver(channel);
    }
    for (const Message& message : transfer.receives) {
      Channel& channel = channels_[{transfer.members[message.peer], lane.rank, lane.stream}];
      channel.receives.emplace_back(&lane, message.slab);
      deliver(channel);
    }
    close_one(lane);
  }

  void require_finished() const {
    for (const Lane& lane : lanes_) {
      if (lane.tasks.empty()) continue;
      throw InternalError(
          fmt::format("rank {} is stuck at task {}, {}", lane.rank, lane.tasks.front(), first_task(lane).name));
    }
  }

  /// The next mark is the task's end.
  int start_mark(int rank, int task) const { return joining_mark + 1 + 2 * (task * lists_.size() + rank); }

 private:
  const Task& first_task(const Lane& lane) const { return (*lists_[lane.rank])[lane.tasks.front()]; }
  Lane& lane_of(int rank, int task) {
    return lanes_[rank * ring_streams + static_cast<int>((*lists_[rank])[task].stream)];
  }

  void deliver(Channel& channel) {
    if (channel.sends.empty() || channel.receives.empty()) return;
    const auto [sender, from] = channel.sends.front();
    const auto [receiver, to] = channel.receives.front();
    channel.sends.pop_front();
    channel.receives.pop_front();
    if (from.bytes() != to.bytes()) {
      throw InternalError(fmt::format("{}: rank {} sends {} bytes where rank {} expects {}", first_task(*sender).name,
                                      sender->rank, from.bytes(), receiver->rank, to.bytes()));
    }
    device_.kernels(sender->stream).copy_bytes(to.data, from.data, from.bytes());
    close_one(*sender);
    close_one(*receiver);
  }

  void close_one(Lane& lane) {
    if (--lane.open_messages > 0) return;
    const int end_mark = start_mark(lane.rank, lane.tasks.front()) + 1;
    if (with_spans_) device_.mark_time(end_mark, lane.stream);
    device_.mark(end_mark, lane.stream);
    lane.tasks.pop_front();
  }

  Device& device_;
  const std::vector<const TaskList*>& lists_;
  bool with_spans_;
  std::vector<Lane> lanes_;
  std::map<std::tuple<int, int, RingStream>, Channel> channels_;
};

class InProcessBackend : public Backend {
 public:
  InProcessBackend(std::unique_ptr<Device> device, int ranks, Watchdog& watchdog, std::optional<std::uint32_t> seed)
      : device_(std::move(device)), ranks_(ranks), watchdog_(watchdog) {
    if (seed) random_.emplace(*seed);
    device_->mark_time(clock_mark, RingStream::compute);
  }

  Device& device() override { return *device_; }
  int ranks() const override { return ranks_; }
  std::vector<int> own_ranks() const override {
    std::vector<int> all(ranks_);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  void restart_clock() override {
    device_->mark_time(clock_mark, RingStream::compute);
    device_->drain();
  }

  void prepare(const TaskList& tasks) override { rehearse(tasks, *device_, watchdog_); }

  PassTimes run(const std::vector<const TaskList*>& lists, Timing timing) override {
    const bool with_spans = timing == Timing::spans || !device_->timers_disturb();
    LaneIssuer issuer(*device_, lists, with_spans);
    for (std::vector<Lane*> ready; !(ready = issuer.ready_lanes()).empty();) {
      const auto age = [](const Lane* lane) { return lane->tasks.front(); };
      issuer.start(random_ ? *ready[(*random_)() % ready.size()] : *std::ranges::min(ready, {}, age));
      watchdog_.expect("running kernels");
    }
    issuer.require_finished();
    mark_time_of_end(*device_, end_of_pass_mark, joining_mark);
    device_->drain();
    if (!with_spans) return {device_->seconds_between(clock_mark, end_of_pass_mark)};
    std::vector<std::vector<Interval>> intervals(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      for (int task = 0; task < std::ssize(*lists[rank]); ++task) {
        const int mark = issuer.start_mark(rank, task);
        intervals[rank].push_back(
            {device_->seconds_between(clock_mark, mark), device_->seconds_between(clock_mark, mark + 1)});
      }
    }
    return pass_times_of(std::move(intervals));
  }

 private:
  std::unique_ptr<Device> device_;
  int ranks_;
  Watchdog& watchdog_;
  std::optional<std::mt19937> random_;
};

}  // namespace

std::unique_ptr<Backend> in_process_backend(std::unique_ptr<Device> device, int ranks, Watchdog& watchdog,
                                            std::optional<std::uint32_t> seed) {
  return std::make_unique<InProcessBackend>(std::move(device), ranks, watchdog, seed);
}

}  // namespace ringsim::runner
