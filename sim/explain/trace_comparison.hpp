#pragma once

// Traces beside the prediction of the same job.

#include <optional>
#include <string>
#include <vector>

#include "sim/explain/suspects.hpp"
#include "sim/import/traces/trace_summary.hpp"

namespace ringsim {

struct ComparedRank {
  int rank = 0;
  int stage = 0;
  PartSeconds measured;  // of one step
  PartSeconds predicted;
};

struct PartDifference {
  TracePart part{};
  double measured_s = 0;
  double predicted_s = 0;
  std::optional<double> gain_s;  // of the real step, were the part as fast as predicted; only where it is slower
  std::string advice;            // empty where the difference is slight

  double added_s() const { return measured_s - predicted_s; }
};

struct SlowRank {
  int rank = 0;
  double slowdown = 1;  // of its kernels, against the other ranks'
  double gain_s = 0;
};

struct TraceComparison {
  std::vector<ComparedRank> ranks;          // one for each trace
  std::size_t subject = 0;                  // the rank that waits least for the others
  std::vector<PartDifference> differences;  // of that rank, the largest first
  std::optional<SlowRank> slow_rank;
  std::optional<Variation> look_alike;        // another setting, under which the prediction is far more like the trace
  Slowdowns slowdowns;                        // with which the job takes as long as traced
  std::optional<Slowdowns> with_sound_links;  // the same, if it is not slow links but other ranks that it waits for
  Activity measured_activity{0};
  Activity predicted_activity{0};

  double step_s() const { return ranks[subject].measured.total_s(); }
};

/// Each trace's typical() holds `steps` of the job's.
TraceComparison compare_traces(WhatIfs& what_ifs, const ProfiledStep& predicted, const TracedJob& traces, double steps);

}  // namespace ringsim
