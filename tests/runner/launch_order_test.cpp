// What a GPU needs of the host, so that transfers run beside kernels.
#include <gmock/gmock.h>

#include <set>

#include "validation/runner/attention_program.hpp"
#include "validation/runner/cpu_device.hpp"
#include "validation/runner/in_process_backend.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/streams.hpp"

namespace ringsim::runner {
namespace {

AttentionJob small_ring() {
  return {{.sequence = {.ranks = 4, .documents = {32}}, .heads = {.heads = 1, .kv_heads = 1, .dim_qk = 8, .dim_v = 8}},
          true,
          4};
}

/// A CPU that counts its timers and rehearsals, and says of its timers what a GPU does.
class CountingDevice : public Device {
 public:
  std::string name() const override { return "counting"; }
  std::string versions() const override { return ""; }
  cuda::SensorReadings read_sensors() const override { return {1755, 690, 700}; }
  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override { return cpu_->allocate(bytes); }
  void copy_and_wait(void* to, const void* from, std::int64_t bytes) override { cpu_->copy_and_wait(to, from, bytes); }
  Kernels& kernels(RingStream stream) override { return cpu_->kernels(stream); }
  void mark(int number, RingStream /*stream*/) override { marks_.insert(number); }
  void await(int number, RingStream /*stream*/) override { EXPECT_TRUE(marks_.contains(number)); }
  void drain() override {}
  void mark_time(int number, RingStream /*stream*/) override { times_[number] = ++timers; }
  double seconds_between(int first, int second) override { return times_.at(second) - times_.at(first); }
  bool timers_disturb() const override { return true; }
  void rehearse(const std::function<void(Kernels&)>& /*work*/, RingStream /*stream*/) override { ++rehearsals; }

  int timers = 0;
  int rehearsals = 0;

 private:
  std::unique_ptr<Device> cpu_ = cpu_device();
  std::set<int> marks_;
  std::map<int, int> times_;
};

TEST(LaunchOrder, ATimedRunHasOneTimerAPassAndItsSpansComeFromAnother) {
  Watchdog watchdog;
  const auto backend = in_process_backend(std::make_unique<CountingDevice>(), 4, watchdog);
  const Measurement measured = measure({small_ring()}, *backend, {.warm_up_s = 0, .iterations = 3}, watchdog);
  // The device's clock counts timers: here those that end the forward and the backward pass.
  EXPECT_THAT(measured.iteration_seconds, testing::ElementsAre(2, 2, 2));
  ASSERT_FALSE(measured.ranks[3].spans.empty());
  for (const MeasuredSpan& span : measured.ranks[3].spans) EXPECT_LT(span.start_s, span.end_s);
  EXPECT_EQ(measured.ranks[3].clock_mhz, 1755);
  // Each of 4 ranks has 4 steps of attend, merge, attend_backward and accumulate.
  EXPECT_EQ(dynamic_cast<CountingDevice&>(backend->device()).rehearsals, 4 * 4 * 4);
}

TEST(LaunchOrder, TheKeysAndGradientsOfABackwardStepAreOneGroup) {
  Watchdog watchdog;
  const auto backend = in_process_backend(cpu_device(), 4, watchdog);
  const AttentionProgram program(small_ring(), 0, *backend);
  const TaskList& tasks = program.tasks(1);
  std::vector<std::string> groups;
  for (std::size_t first = 0, end = 0; first < tasks.size(); first = end) {
    end = end_of_transfer_group(tasks, first);
    if (tasks[first].work) continue;
    groups.emplace_back(tasks[first].name);
    for (std::size_t index = first + 1; index < end; ++index) groups.back().append("+").append(tasks[index].name);
  }
  EXPECT_THAT(groups, testing::ElementsAre("shift_kv", "shift_kv+shift_dkv", "shift_kv+shift_dkv", "shift_dkv"));
}

TEST(LaunchOrder, TransfersThatDependOnEachOtherOrWaitStayApart) {
  std::array<std::byte, 16> memory{};
  const Slab words{memory.data(), DataType::fp32, 4, 1, 1, 1};
  const auto hop = [&](int from, int to) {
    return Task{
        "hop", RingStream::transfer, nullptr, {{0, 1}, 0, {{1, words.rows(from, 1)}}, {{1, words.rows(to, 1)}}}};
  };
  const auto go_together = [&](const Task& second) { return end_of_transfer_group({hop(0, 1), second}, 0) == 2; };
  EXPECT_TRUE(go_together(hop(2, 3)));
  EXPECT_TRUE(go_together(hop(0, 3)));
  for (const Task& second : {hop(1, 2), hop(2, 1), hop(2, 0)}) EXPECT_FALSE(go_together(second));
  Task waits = hop(2, 3);
  waits.after = {0};
  Task outer = hop(2, 3);
  outer.stream = RingStream::outer_transfer;
  EXPECT_FALSE(go_together(waits));
  EXPECT_FALSE(go_together(outer));
}

TEST(LaunchOrder, DefaultsAreSetAndRecordedAndLeaveTheUsersAlone) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "8", 1);
  unsetenv("NCCL_LAUNCH_ORDER_IMPLICIT");
  set_launch_order_defaults();
  EXPECT_EQ(nccl_environment().at("CUDA_DEVICE_MAX_CONNECTIONS"), "8");
  EXPECT_EQ(nccl_environment().at("NCCL_LAUNCH_ORDER_IMPLICIT"), "1");
  unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
  set_launch_order_defaults();
  EXPECT_EQ(nccl_environment().at("CUDA_DEVICE_MAX_CONNECTIONS"), "1");
}

}  // namespace
}  // namespace ringsim::runner
