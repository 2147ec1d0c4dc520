#pragma once

// A list of measured runs of one cluster, each beside its prediction.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/calibrate/cluster_calibration.hpp"
#include "validation/compare/comparison.hpp"

namespace ringsim {

enum class RungLimit { compute, links, host };
template <>
inline constexpr auto enum_names<RungLimit> = std::array{"compute", "links", "host"};

struct Rung {
  std::string name;
  bool is_held_out = false;  // of every fit
  Measurement measurement;
  Validation validation;
  RungLimit limit = RungLimit::compute;  // the largest part of the prediction
  Basis kernel_basis = Basis::scaled;

  double error() const { return validation.seconds->error(); }
};

struct Ladder {
  Cluster cluster;
  std::optional<NcclCalibration> links;
  std::vector<Rung> rungs;
  std::vector<std::string> notes;
  std::vector<std::filesystem::path> files;  // that it names

  /// Null if no rung is held out.
  const Rung* worst_held_out() const;
  std::optional<ErrorSummary> held_out_errors() const;
  /// Whether some rungs are held out, and each of them is within the tolerance.
  bool is_within(double tolerance) const;
};

/// Reads a ladder file and predicts its rungs on its cluster. The settings change that, and each scenario.
Ladder predict_ladder(const Presets& presets, const std::filesystem::path& file, const std::vector<Setting>& settings,
                      const Runtime& runtime = {});

}  // namespace ringsim
