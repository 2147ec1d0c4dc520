#include "sim/cli/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace ringsim {
namespace {

std::atomic<bool> is_interrupted = false;

void handle_ending_signals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

// A stop's callbacks may lock, which a signal handler must not, so a thread makes the request.
Interrupt::Interrupt()
    : watcher_([this](const std::stop_token& ended) {
        while (!ended.stop_requested() && !is_interrupted) std::this_thread::sleep_for(std::chrono::milliseconds(50));
        if (is_interrupted.exchange(false)) source_.request_stop();
      }) {
  handle_ending_signals([](int /*signal*/) { is_interrupted = true; });
}

Interrupt::~Interrupt() { handle_ending_signals(SIG_DFL); }

}  // namespace ringsim
