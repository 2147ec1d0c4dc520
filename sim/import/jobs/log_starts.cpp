#include <fmt/core.h>

#include "sim/import/jobs/log_readers.hpp"

namespace ringsim {

void LoggedStarts::begin() {
  if (current_.run.steps.empty()) return;
  ++restarts_;
  if (steady_step(current_.run.steps)) earlier_ = std::move(current_);
  current_ = {};
}

bool LoggedStarts::add_to(JobRecord& record) {
  if (!steady_step(current_.run.steps) && !earlier_.run.steps.empty()) current_ = std::move(earlier_);
  if (current_.settings.empty() && current_.run.steps.empty() && !current_.run.peak_bytes.is_given()) return false;
  if (restarts_ > 0 && !current_.run.steps.empty()) {
    record.notes.push_back(fmt::format("{} holds {} starts. The one whose steps begin on line {} is imported.", file_,
                                       restarts_ + 1, current_.run.steps.front().line));
  }
  current_.run.file = file_;
  record.settings.add(std::move(current_.settings));
  record.runs.push_back(std::move(current_.run));
  return true;
}

void note_peak(Sourced<double>& peak, double bytes, const ValueOrigin& origin) {
  if (bytes > *peak) peak = {bytes, origin};
}

}  // namespace ringsim
