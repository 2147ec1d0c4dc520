#pragma once

#include <stop_token>
#include <thread>

namespace ringsim {

/// While it lives, the first Ctrl-C or SIGTERM requests a stop. The same signal again ends the program at once.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread watcher_;
};

}  // namespace ringsim
