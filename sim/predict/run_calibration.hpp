#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sim/calibrate/constant_fit.hpp"
#include "sim/predict/prediction.hpp"
#include "sim/scenario/measured.hpp"
#include "sim/workload/calibration/calibration.hpp"

namespace ringsim {

struct MeasuredJob {
  std::string name;
  Prediction uncalibrated;
  Measured measured;  // with its step time
};

struct RunCalibration {
  struct Run {
    MeasuredJob given;
    int setup = 0;
    CalibrationRun fitted;
  };

  std::shared_ptr<const Calibration> calibration;
  std::vector<FittedSetup> fits;  // one for each of its setups
  std::vector<Run> runs;          // in the order given

  /// Otherwise the calibration does little but widen ranges.
  bool explains_a_run() const;
};

RunCalibration calibrate_on_runs(std::vector<MeasuredJob> jobs, const Runtime& runtime = {});

}  // namespace ringsim
