#include "sim/core/parallel.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace ringsim::test {
namespace {

Runtime on_cores(int cores, Control control = {}) {
  return {{}, std::move(control), std::make_shared<std::atomic<int>>(cores - 1)};
}

[[noreturn]] void work_until_cancelled(const Runtime& runtime) {
  for (;; std::this_thread::yield()) runtime.report(1, 2);
}

TEST(Parallel, RunsPartsSideBySide) {
  std::latch all_started(3);
  const Runtime runtime = on_cores(3);
  run_in_parallel(runtime, 3, [&](int, const Runtime&) { all_started.arrive_and_wait(); });
  EXPECT_EQ(*runtime.free_cores, 2);
}

TEST(Parallel, OnOneCoreStaysOnTheCallingThread) {
  std::vector<std::thread::id> threads;
  run_in_parallel(on_cores(1), 3, [&](int, const Runtime& part) {
    run_in_parallel(part, 2, [&](int, const Runtime&) { threads.push_back(std::this_thread::get_id()); });
  });
  EXPECT_EQ(threads, std::vector(6, std::this_thread::get_id()));
}

TEST(Parallel, NestedPartsRunOnceAndAddUpTheirProgress) {
  std::vector<int> told;
  const auto on_progress = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    told.push_back(progress.done);
  };
  std::vector<int> runs(35);
  run_in_parallel(on_cores(4, {.on_progress = on_progress}), 5, [&](int outer, const Runtime& part) {
    run_in_parallel(part, 7, [&](int inner, const Runtime&) { ++runs[7 * outer + inner]; });
  });
  EXPECT_THAT(runs, testing::Each(1));
  EXPECT_TRUE(std::ranges::is_sorted(told));
  EXPECT_EQ(told.front(), 0);
  EXPECT_EQ(told.back(), 1000);
}

TEST(Parallel, ThrowsTheFirstPartsErrorAndCancelsLaterOnes) {
  std::latch second_fails(1);
  const auto work = [&](int index, const Runtime& part) {
    if (index == 2) work_until_cancelled(part);
    if (index == 1) {
      second_fails.count_down();
      throw std::length_error("second");
    }
    second_fails.wait();
    throw std::range_error("first");
  };
  EXPECT_THROW(run_in_parallel(on_cores(3), 3, work), std::range_error);
}

TEST(Parallel, AStopOrAFailingReportEndsEveryPart) {
  const auto work = [](int, const Runtime& part) { work_until_cancelled(part); };
  std::stop_source source;
  const auto stop = [&](const Progress& progress) {
    if (progress.done > 0) source.request_stop();
  };
  EXPECT_THROW(run_in_parallel(on_cores(3, {source.get_token(), stop}), 3, work), Cancelled);
  const auto fail = [](const Progress& progress) {
    if (progress.done > 0) throw std::range_error("report");
  };
  EXPECT_THROW(run_in_parallel(on_cores(3, {.on_progress = fail}), 3, work), std::range_error);
}

}  // namespace
}  // namespace ringsim::test
