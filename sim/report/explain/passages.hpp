#pragma once

// What the text and the page both say of an explanation.

#include <string>
#include <vector>

#include "sim/explain/explanation.hpp"
#include "sim/report/text/table.hpp"

namespace ringsim {

struct Passage {
  struct Item {
    std::string sentence;
    std::vector<std::string> details = {};
  };

  std::string title;
  std::string lead = {};
  std::vector<TableRow> table = {};  // with its header
  std::string alignment = {};
  std::vector<Item> items = {};
};

/// "rank 3", or the file's name where it gives no rank.
std::string trace_label(const TraceSummary& trace);
/// "+1.20 s"
std::string format_added(double seconds);
/// "9.50 s", or "9.50 s to 11.0 s"
std::string format_step_range(const std::array<double, 2>& step_s);
/// Whether the measured time lies in the range of the prediction.
bool is_within_range(const Explanation& explanation);

/// The job, without its predicted rates.
std::vector<TableRow> scenario_facts(const Prediction& prediction);
/// The differences or the causes, and what to change.
std::vector<Passage> job_passages(const Explanation& explanation);
/// The split, the ranks, the steps and the kernels.
std::vector<Passage> trace_passages(const Explanation& explanation);
std::vector<std::string> explain_notes(const Explanation& explanation);

}  // namespace ringsim
