#pragma once

// What the public types hide.

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ringsim/ringsim.hpp"
#include "sim/calibrate/cluster_calibration.hpp"
#include "sim/calibrate/gpu_calibration.hpp"
#include "sim/plan/compare/comparison.hpp"
#include "sim/plan/sweep/sweep.hpp"
#include "sim/plan/trade_offs.hpp"

namespace ringsim::detail {

using SharedPresets = std::shared_ptr<const Presets>;

class WorkspaceState {
 public:
  explicit WorkspaceState(const WorkspacePaths& paths);

  const std::filesystem::path& data_dir() const { return data_dir_; }
  /// As they now are on disk. What was loaded earlier keeps the presets that it was resolved against.
  SharedPresets presets() const;
  /// `control` must outlive it.
  Runtime runtime(const Control& control) const;

 private:
  std::filesystem::path data_dir_;
  std::filesystem::path simgrid_module_;
  Presets::ModelConfigs model_configs_;
  mutable std::mutex mutex_;
  mutable SharedPresets presets_;
};

struct ScenarioState {
  SharedPresets presets;
  Scenario scenario;
};

struct PredictionState {
  SharedPresets presets;
  std::shared_ptr<const Prediction> prediction;
  bool has_page = false;
  std::optional<Timeline> trace;
};

struct PlanState {
  SharedPresets presets;
  Study study;
  std::optional<TradeOffs> trade_offs;  // for a page
};

struct ComparisonState {
  SharedPresets presets;
  Comparison comparison;
  bool has_page = false;
};

struct SweepState {
  Sweep sweep;
  std::optional<std::filesystem::path> journal;
};

struct GpuProfileState {
  GpuCalibration fit;
  std::string yaml;
};

struct ClusterProfileState {
  SharedPresets presets;
  NcclCalibration calibration;
};

template <typename State>
std::shared_ptr<const State> shared(State state) {
  return std::make_shared<const State>(std::move(state));
}

/// A prediction that lies within a larger result, and keeps that alive.
template <typename State>
PredictionResult prediction_within(const std::shared_ptr<const State>& owner, const Prediction& prediction) {
  return PredictionResult(shared(PredictionState{owner->presets, {owner, &prediction}}));
}

template <typename Value>
std::optional<Value> only_if(bool condition, Value value) {
  return condition ? std::optional(std::move(value)) : std::nullopt;
}

/// A result never simulates, so what a rendering needs must have been asked for.
inline void require_requested(bool was_requested, const std::string& option) {
  if (!was_requested) throw InputError("this needs a result that was made with " + option + " set");
}

/// A digest of the sources and the compiler, which the program and the library of one build share.
extern const char* const build_id;

}  // namespace ringsim::detail
