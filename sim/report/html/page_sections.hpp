#pragma once

#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"
#include "sim/report/html/page.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {

// The parts that several kinds of page share.

struct LabelledPrediction {
  std::string label;
  const Prediction* prediction = nullptr;
};

struct LabelledMemory {
  std::string label;
  const Memory* memory = nullptr;
};

/// Time, throughput and memory.
std::vector<Page::Tile> prediction_tiles(const Prediction& prediction);

/// A bar for each: its time by part, times its scale.
BarChart time_bars(const std::vector<LabelledPrediction>& cases, const std::vector<double>& scales, ChartAxis axis);
BarChart memory_bars(const std::vector<LabelledMemory>& cases);
void add_memory_chart(Page& page, const std::vector<LabelledPrediction>& cases, Page::Width width);

/// Of the cases that have one.
void add_budgets(Page& page, const std::vector<LabelledPrediction>& cases);

/// The GPU, the node and the network.
std::vector<TableRow> hardware_facts(const Cluster& cluster);
void start_assumptions(Page& page);
/// The hardware, software and workload of each case, and how far its figures can be trusted.
void add_assumptions(Page& page, const std::vector<LabelledPrediction>& cases);

/// The command, and each case's resolved scenario and launch settings.
void add_reproduction(const Presets& presets, Page& page, const std::string& command,
                      const std::vector<LabelledPrediction>& cases);

/// Of training, from the prediction's timeline.
void add_memory_course(Page& page, const Prediction& prediction);

/// What the GPUs of the fullest stage do during one layer, from the prediction's timeline.
void add_layer_timelines(Page& page, const LabelledPrediction& subject, bool with_backward);

}  // namespace ringsim
