#pragma once

// What `calibrate runs` is worth: three runs of a source go in, and the rest are predicted.

#include <string>
#include <vector>

#include "sim/core/runtime.hpp"
#include "validation/compare/published_cases.hpp"

namespace ringsim {

inline constexpr int calibrating_runs = 3;
inline constexpr int calibration_draws = 20;

/// Of one way to predict the runs that were held out.
struct HeldOutScore {
  double median_error = 0;
  double in_range = 0;     // the share of the runs
  double range_width = 0;  // its slow end over its fast end, at the median
};

struct HeldOutScores {
  HeldOutScore uncalibrated;
  HeldOutScore calibrated;
  // Median errors with every prediction times the three runs' mean, or median, of measured over predicted time.
  double mean_factor_error = 0;
  double median_factor_error = 0;
};

struct CalibratedSource {
  std::string name;
  int runs = 0;
  HeldOutScores all;           // the mean over the draws
  double near_share = 0;       // of the held-out runs, that are near one of their three
  HeldOutScores near;          // of those, over all draws together
  double hindsight_error = 0;  // of the one factor that suits all its runs best
};

struct CalibratedSources {
  std::vector<CalibratedSource> sources;
  CalibratedSource mean;  // `near` is over the sources that have such runs
  int draws = 0;

  bool beats_the_others() const;
};

/// Of the sources that leave at least as many timed runs as go in. Each starts from the constants fitted without it.
CalibratedSources calibrate_on_published(const Presets& presets, const std::vector<PublishedSource>& sources,
                                         const std::vector<Setting>& changes, int draws = calibration_draws,
                                         const Runtime& runtime = {});

std::string calibrated_sources_text(const CalibratedSources& results);
std::string calibrated_sources_json(const CalibratedSources& results);

}  // namespace ringsim
