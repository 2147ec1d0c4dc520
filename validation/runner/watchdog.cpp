#include "validation/runner/watchdog.hpp"

namespace ringsim::runner {

Watchdog::Watchdog(double timeout_s, std::function<void(const std::string&)> expire)
    : thread_([this, timeout_s, expire = std::move(expire)](const std::stop_token& stop) {
        const std::chrono::duration<double> timeout(timeout_s);
        std::unique_lock lock(mutex_);
        while (!stop.stop_requested()) {
          const std::chrono::duration<double> left = since_ + timeout - std::chrono::steady_clock::now();
          if (left.count() <= 0) {
            expire(activity_);
            return;
          }
          stopping_.wait_for(lock, stop, std::min(left, decltype(left)(3600)), [] { return false; });
        }
      }) {}

void Watchdog::expect(const std::string& activity) {
  const std::scoped_lock lock(mutex_);
  since_ = std::chrono::steady_clock::now();
  activity_ = activity;
}

std::pair<std::string, double> Watchdog::activity() {
  const std::scoped_lock lock(mutex_);
  return {activity_, std::chrono::duration<double>(std::chrono::steady_clock::now() - since_).count()};
}

}  // namespace ringsim::runner
