#include "sim/cli/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

constexpr const char* wipe_line = "\r\033[K";

}  // namespace

ProgressLine::ProgressLine() : is_shown_(isatty(STDERR_FILENO) == 1) {}

ProgressLine::~ProgressLine() {
  if (is_shown_ && done_at_start_ >= 0) std::fputs(wipe_line, stderr);
}

void ProgressLine::show(const Progress& progress) {
  if (done_at_start_ < 0) {
    done_at_start_ = progress.done;
    start_ = Clock::now();
  }
  if (progress.done > done_at_start_ + 1 && Clock::now() - drawn_ < std::chrono::milliseconds(200)) return;
  drawn_ = Clock::now();
  draw(progress);
}

void ProgressLine::draw(const Progress& progress) const {
  if (!is_shown_) return;
  const auto [done, total] = progress;
  std::string text = fmt::format("{}{} of {} points", wipe_line, format_count(done), format_count(total));
  if (done > done_at_start_) {
    const double spent_s = std::chrono::duration<double>(drawn_ - start_).count();
    const auto left_s = std::llround(std::ceil(spent_s / (done - done_at_start_) * (total - done)));
    text += fmt::format(", about {}:{:02}:{:02} left", left_s / 3600, left_s / 60 % 60, left_s % 60);
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace ringsim
