#include "sim/cli/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <condition_variable>
#include <utility>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

constexpr const char* wipe_line = "\r\033[K";

std::string clock_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// A job in the background would draw over what the user types.
bool is_in_background(std::FILE* terminal) {
  const pid_t foreground = tcgetpgrp(fileno(terminal));
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

std::string progress_text(double elapsed_s, const Progress& first, const Progress& latest, double counted_s) {
  std::string text = clock_text(elapsed_s);
  if (latest.total <= 1 || latest.done >= latest.total) return text;
  text += fmt::format(", {} of {} done", format_count(latest.done), format_count(latest.total));
  constexpr int fewest_for_a_pace = 3;
  if (const int counted = latest.done - first.done; counted >= fewest_for_a_pace)
    text += fmt::format(", about {} left", clock_text(std::ceil(counted_s / counted * (latest.total - latest.done))));
  return text;
}

ProgressLine::ProgressLine(std::FILE* stream, std::string title, Clock::duration quiet)
    : stream_(stream), title_(std::move(title)) {
  if (isatty(fileno(stream)) == 1)
    painter_ = std::jthread([this, quiet](const std::stop_token& stop) { keep_drawing(stop, quiet); });
}

ProgressLine::~ProgressLine() {
  painter_ = {};
  wipe();
}

void ProgressLine::count(const Progress& progress) {
  const std::lock_guard lock(mutex_);
  latest_time_ = Clock::now();
  if (progress.total != latest_.total || progress.done < latest_.done) {
    first_ = progress;
    first_time_ = latest_time_;
  }
  latest_ = progress;
}

void ProgressLine::print(const std::string& text) {
  const std::lock_guard lock(mutex_);
  wipe();
  std::fputs(text.c_str(), stream_);
}

void ProgressLine::keep_drawing(const std::stop_token& stop, Clock::duration quiet) {
  const auto seconds = [](Clock::duration span) { return std::chrono::duration<double>(span).count(); };
  const auto is_stopped = [&] { return stop.stop_requested(); };
  std::condition_variable_any stopping;
  std::unique_lock lock(mutex_);
  for (auto pause = quiet; !stopping.wait_for(lock, stop, pause, is_stopped); pause = std::chrono::milliseconds(200)) {
    if (is_in_background(stream_)) continue;
    const std::string text =
        progress_text(seconds(Clock::now() - start_), first_, latest_, seconds(latest_time_ - first_time_));
    std::fputs(fmt::format("{}{}: {}", wipe_line, title_, text).c_str(), stream_);
    std::fflush(stream_);
    is_drawn_ = true;
  }
}

void ProgressLine::wipe() {
  if (std::exchange(is_drawn_, false)) std::fputs(wipe_line, stream_);
}

}  // namespace ringsim
