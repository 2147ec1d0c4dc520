#include "sim/core/parallel.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <future>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "sim/core/system.hpp"
#include "sim/core/task.hpp"

namespace ringsim {
namespace {

class ParallelLoop {
 public:
  ParallelLoop(const Runtime& runtime, int count, const std::function<void(int, const Runtime&)>& work)
      : runtime_(runtime),
        work_(work),
        free_cores_(runtime.free_cores ? runtime.free_cores : std::make_shared<std::atomic<int>>(usable_cores() - 1)),
        parts_(count) {}

  /// The threads are then waited for by their futures.
  ~ParallelLoop() { cancel_from(0); }

  void run() {
    const std::stop_callback on_stop(runtime_.control.stop, [this] { cancel_from(0); });
    report();
    for (int index = next_++; index < std::ssize(parts_); index = next_++) {
      run_part(index);
      report();
    }
    for (const std::future<void>& thread : threads_) {
      for (bool has_ended = false; !has_ended; report()) {
        ++*free_cores_;
        has_ended = thread.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
        --*free_cores_;
      }
    }
    for (const Part& part : parts_) {
      if (part.error) std::rethrow_exception(part.error);
    }
  }

 private:
  struct Part {
    std::stop_source stop;
    std::atomic<double> share_done = 0;
    std::exception_ptr error;
  };

  bool is_on_calling_thread() const { return std::this_thread::get_id() == calling_thread_; }

  void cancel_from(std::size_t first) {
    for (std::size_t index = first; index < parts_.size(); ++index) parts_[index].stop.request_stop();
  }

  void run_part(int index) {
    Part& part = parts_[index];
    const auto on_progress = [&](const Progress& progress) {
      part.share_done = std::max<double>(part.share_done, 1.0 * progress.done / std::max(progress.total, 1));
      if (!is_on_calling_thread()) return;
      report();
      take_free_cores();
    };
    try {
      const Runtime own{runtime_.simgrid_module, {part.stop.get_token(), on_progress}, free_cores_};
      own.throw_if_cancelled();
      if (is_on_calling_thread()) take_free_cores();
      work_(index, own);
      part.share_done = 1;
    } catch (...) {
      part.error = std::current_exception();
      cancel_from(index);
    }
  }

  void take_free_cores() {
    for (int free = *free_cores_; free > 0 && next_ < std::ssize(parts_); free = *free_cores_) {
      if (std::ssize(threads_) + 1 == std::ssize(parts_) || !free_cores_->compare_exchange_weak(free, free - 1)) return;
      try {
        threads_.push_back(start_task(std::launch::async, [this] {
          for (int index = next_++; index < std::ssize(parts_); index = next_++) run_part(index);
          ++*free_cores_;
        }));
      } catch (const std::system_error&) {
        return;  // under a limit on threads, those that run do the rest
      }
    }
  }

  /// What on_progress throws may come up through a part, and must still end all of them.
  void report() {
    if (report_error_) std::rethrow_exception(report_error_);
    constexpr int whole = 1000;
    double parts_done = 0;
    for (const Part& part : parts_) parts_done += part.share_done;
    const int done = parts_.empty() ? whole : static_cast<int>(whole * parts_done / parts_.size());
    try {
      runtime_.throw_if_cancelled();
      if (std::exchange(reported_, done) != done) runtime_.report(done, whole);
    } catch (...) {
      report_error_ = std::current_exception();
      throw;
    }
  }

  const Runtime& runtime_;
  const std::function<void(int, const Runtime&)>& work_;
  std::shared_ptr<std::atomic<int>> free_cores_;
  std::vector<Part> parts_;
  std::atomic<int> next_ = 0;
  std::thread::id calling_thread_ = std::this_thread::get_id();
  int reported_ = -1;
  std::exception_ptr report_error_;
  std::vector<std::future<void>> threads_;
};

}  // namespace

void run_in_parallel(const Runtime& runtime, int count, const std::function<void(int, const Runtime&)>& work) {
  ParallelLoop(runtime, count, work).run();
}

}  // namespace ringsim
