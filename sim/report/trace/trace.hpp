#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/predict/memory_course.hpp"
#include "sim/predict/prediction.hpp"
#include "sim/records/measurement.hpp"

namespace ringsim {

/// Of a predicted run, or of a measured one. At about 110 bytes each, they keep a file under 20 MB.
inline constexpr int max_trace_events = 150'000;

/// What one rank does, as a trace viewer shows it.
struct RankTracks {
  struct Slice {
    std::string name;
    double start_s = 0;
    double end_s = 0;
  };

  std::string name;
  std::vector<Slice> passes;
  std::vector<Slice> layers;
  std::map<Stream, std::vector<Slice>> streams;
  std::vector<MemorySample> memory;
};

/// `timeline` is from trace_timeline.
std::vector<RankTracks> predicted_tracks(const Prediction& prediction, const Timeline& timeline);
std::vector<RankTracks> measured_tracks(const Measurement& measurement);

/// Chrome's trace event format, with a process for each rank.
std::string trace_json(const std::vector<RankTracks>& ranks);

}  // namespace ringsim
