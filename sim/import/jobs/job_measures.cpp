#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/import/jobs/job_reading.hpp"

namespace ringsim {
namespace {

void draft_step_time(JobDraft& draft, const LoggedRun& run, double scale) {
  constexpr int enough_lines = 3;
  constexpr double widest_spread = 0.15;
  const std::optional<SteadyStep> step = steady_step(run.steps);
  if (!step) {
    draft.notes.push_back(run.file + " has no step after the warm-up, so there is no measured step time.");
    return;
  }
  const std::string time = fmt::format("{:.5g}s", step->seconds * scale);
  const ValueOrigin origin{run.file, step->first_line};
  if (step->lines < enough_lines) {
    draft.assume(
        "measured.step_time", time,
        fmt::format("only {} after the warm-up, which may not be over", step->lines == 1 ? "one step" : "two steps"),
        origin);
  } else if (step->spread > widest_spread) {
    draft.assume(
        "measured.step_time", time,
        fmt::format("the median of {} steps, whose quartiles lie {:.0f}% apart", step->lines, 100 * step->spread),
        origin);
  } else {
    draft.set("measured.step_time", time, origin,
              fmt::format("the median of {} logged steps, to line {}", step->lines, step->last_line));
  }
}

}  // namespace

const LoggedRun* measured_run(const JobRecord& record) {
  const LoggedRun* longest = nullptr;
  for (const LoggedRun& run : record.runs) {
    if (run.steps.size() > (longest == nullptr ? 0 : longest->steps.size())) longest = &run;
  }
  return longest;
}

void draft_measured(const JobReading& reading, double scale) {
  const std::vector<LoggedRun>& runs = reading.record.runs;
  if (runs.empty()) return;
  const LoggedRun* timed = measured_run(reading.record);
  draft_step_time(reading.draft, timed == nullptr ? runs.front() : *timed, scale);
  // Each node may have a log of its own.
  for (const auto& [key, peak] : {std::pair{"measured.peak_memory", &LoggedRun::peak_bytes},
                                  {"measured.reserved_memory", &LoggedRun::reserved_bytes}}) {
    const LoggedRun& run =
        *std::ranges::max_element(runs, {}, [member = peak](const LoggedRun& one) { return *(one.*member); });
    const Sourced<double>& bytes = run.*peak;
    if (*bytes < 10 * mib) continue;
    const std::string size = fmt::format("{:.2f}GiB", *bytes / gib);
    if (run.saw_only_first_step) {
      reading.draft.assume(
          key, size, "of the first step, whose passes run before the optimizer has its state; later steps need more",
          bytes.origin);
    } else {
      reading.draft.set(key, size, bytes.origin, "the most of the ranks that logged it");
    }
  }
}

}  // namespace ringsim
