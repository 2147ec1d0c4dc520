#include "python/module/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <queue>
#include <thread>

namespace ringsim {

void run_in_threads(const SweepTasks& tasks, int workers) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::condition_variable has_ended;
  std::queue<std::pair<int, std::future<std::string>>> ended;

  const auto serve = [&](const std::stop_token& stop) {
    for (std::size_t index = next++; index < tasks.points.size() && !stop.stop_requested(); index = next++) {
      std::packaged_task work(tasks.work);  // carries an exception to the calling thread
      work(tasks.points[index]);
      const std::scoped_lock lock(mutex);
      ended.emplace(tasks.points[index], work.get_future());
      has_ended.notify_one();
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min<std::size_t>(workers, tasks.points.size())) threads.emplace_back(serve);

  for (std::size_t done = 0; done < tasks.points.size(); ++done) {
    std::unique_lock lock(mutex);
    has_ended.wait(lock, [&] { return !ended.empty(); });
    auto [point, line] = std::move(ended.front());
    ended.pop();
    lock.unlock();
    tasks.on_done(point, line.get());
  }
}

}  // namespace ringsim
