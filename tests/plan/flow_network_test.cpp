#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <random>
#include <thread>

#include <rapidcheck/gtest.h>

#include "sim/engine/flow_network.hpp"

namespace ringsim::test {
namespace {

/// When each of some random flows over shared links ends, with no rounding. `on_end` runs as each does.
std::vector<double> random_flow_ends(unsigned seed, const std::function<void()>& on_end = [] {}) {
  std::mt19937 random(seed);
  const auto between = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  std::vector<double> links(between(2, 12));
  for (double& bytes_per_s : links) bytes_per_s = 1e9 * between(1, 3) / 3;
  std::vector<std::vector<LinkLoad>> loads(between(5, 60));
  std::vector<double> ends_s(loads.size());
  const Runtime runtime;
  const auto network = make_flow_network(links, 0.1 * between(1, 9), runtime);
  for (std::size_t flow = 0; flow < loads.size(); ++flow) {
    for (int hop = between(1, 3); hop > 0; --hop) loads[flow].push_back({between(0, links.size() - 1), between(1, 2)});
    TransferCost cost;
    cost.bytes = 1e7 * between(1, 4);
    cost.latency_s = 1e-3 * between(0, 5);
    cost.max_bytes_per_s = 1e8 * between(1, 9);
    network->start_flow(loads[flow], cost, [&, flow] {
      ends_s[flow] = network->now_s();
      on_end();
    });
  }
  network->run();
  return ends_s;
}

RC_GTEST_PROP(FlowNetwork, TimesDependNeitherOnEarlierRunsNorOnTheThread, (unsigned seed, unsigned other)) {
  const std::vector<double> first = random_flow_ends(seed);
  RC_ASSERT(std::ranges::min(first) > 0);
  random_flow_ends(other);
  RC_ASSERT(random_flow_ends(seed) == first);
  RC_ASSERT_THROWS_AS(random_flow_ends(other, [] { throw Cancelled(); }), Cancelled);
  RC_ASSERT(std::async(std::launch::async, [&] { return random_flow_ends(seed); }).get() == first);
}

TEST(FlowNetwork, AThreadThatWaitsForItsTurnCanBeCancelled) {
  const Runtime runtime;
  const auto holder = make_flow_network({1e9}, 1, runtime);
  std::stop_source source;
  const Runtime stoppable{.control = {source.get_token()}};
  auto waiter = std::async(std::launch::async, [&] { make_flow_network({1e9}, 1, stoppable); });
  source.request_stop();
  EXPECT_THROW(waiter.get(), Cancelled);
}

[[noreturn]] void exit_while_simulating() {
  // This runs last, and gives the thread time to meet whatever exit has destroyed.
  std::atexit([] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  std::atomic<bool> is_simulating = false;
  std::thread([&] {
    for (unsigned seed = 0;; ++seed) random_flow_ends(seed, [&] { is_simulating = true; });
  }).detach();
  while (!is_simulating) std::this_thread::yield();
  std::exit(0);
}

TEST(FlowNetwork, AProgramMayExitWhileAnotherThreadSimulates) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_simulating(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace ringsim::test
