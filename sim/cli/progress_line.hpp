#pragma once

#include <chrono>

#include "ringsim/control.hpp"

namespace ringsim {

/// A count and the time left, on standard error where that is a terminal. It is wiped with the object.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const Progress& progress) const;

  bool is_shown_;
  int done_at_start_ = -1;  // until it is first shown
  Clock::time_point start_;
  Clock::time_point drawn_;
};

}  // namespace ringsim
