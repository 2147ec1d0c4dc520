#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

#include "ringsim/control.hpp"

namespace ringsim {

/// "0:07, 3 of 8 done, about 0:12 left". `first` is the count that came `counted_s` before `latest`.
std::string progress_text(double elapsed_s, const Progress& first, const Progress& latest, double counted_s);

/// The time spent, a count and the time left, where `stream` is a terminal. A thread of its own draws it once `quiet`
/// has passed, so it moves while the count does not. It is wiped with the object.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  ProgressLine(std::FILE* stream, std::string title, Clock::duration quiet = std::chrono::seconds(1));
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void count(const Progress& progress);
  /// Prints whole lines above it.
  void print(const std::string& text);

 private:
  void keep_drawing(const std::stop_token& stop, Clock::duration quiet);
  void wipe();

  std::FILE* stream_;
  std::string title_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  Progress first_;
  Progress latest_;
  Clock::time_point first_time_;
  Clock::time_point latest_time_;
  bool is_drawn_ = false;
  std::jthread painter_;
};

}  // namespace ringsim
