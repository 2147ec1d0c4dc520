#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"
#include "sim/records/measurement.hpp"
#include "sim/scenario/scenario.hpp"
#include "validation/compare/figures.hpp"

namespace ringsim {

/// A prediction beside what really happened. Only `seconds` and the two peaks are held to the tolerance.
struct Validation {
  struct Ran {
    RunnerKind runner = RunnerKind::native;
    RunnerJob layer;
  };

  Job job;                 // that was predicted; the whole job where no scenario describes the layer alone
  std::optional<Ran> ran;  // nothing for a user's own figures
  std::optional<Figure> seconds;
  std::optional<Figure> compute_s;   // of the busiest device
  std::optional<Figure> transfer_s;  // the rest: what the kernels do not hide
  std::optional<Figure> sent_bytes;  // by each rank
  std::optional<Figure> peak_bytes;
  std::optional<Figure> reserved_bytes;
  std::vector<std::string> notes;
  bool peaks_are_floors = false;  // so a prediction may exceed them

  bool is_within(double tolerance) const {
    const auto passes = [&](const auto& figure) { return !figure || std::abs(figure->error()) <= tolerance; };
    const auto peak_passes = [&](const auto& peak) { return passes(peak) || (peaks_are_floors && peak->error() > 0); };
    return passes(seconds) && peak_passes(peak_bytes) && peak_passes(reserved_bytes);
  }
};

/// Why the measurement is not of the job's layer, back end and device; nothing if it is.
std::optional<std::string> mismatch_of(const Presets& presets, const Job& job, const Measurement& measurement);

/// The scenario's job, with its layout chosen. Throws InputError, naming `file`, if the measurement is of another.
Job measured_job(const Presets& presets, const Scenario& scenario, const Measurement& measurement,
                 const std::string& file, const Runtime& runtime = {});

/// Of the one layer that was measured, with the kernel and the runner that ran it. The measurement must match.
Prediction predict_as_run(const Job& job, const Measurement& measurement);

/// The measurement must match.
Validation compare_with_runner(const Job& job, const Measurement& measurement);

Validation compare_with_figures(const Scenario& scenario, const Measured& own, const Runtime& runtime = {});

/// "15%" or "0.15".
double parse_tolerance(std::string_view text);

}  // namespace ringsim
