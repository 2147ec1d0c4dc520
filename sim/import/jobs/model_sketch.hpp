#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/import/jobs/job_reading.hpp"

namespace ringsim {

/// What the files say of the model.
struct ModelSketch {
  Sourced<std::string> preset;  // that they name; with an origin but no value, they name a model that has none
  JobDraft sizes;               // under a model's own keys, such as "layers"
  /// The sizes describe it whole, but for a vocabulary that may be missing. Otherwise they change the preset, or the
  /// user's model.
  bool is_whole = false;
  /// Whether the framework would have padded this vocabulary to the one in `sizes`.
  std::function<bool(std::int64_t)> pads_to_vocab;
  Sourced<double> parameters;  // as the framework counted them
};

/// The preset that a Hugging Face id, or the end of a checkpoint's path, stands for. No file is opened.
ModelSketch sketch_of_model_name(const Presets& presets, const Sourced<std::string>& name);

/// Adds the model to the draft: a preset, the nearest preset and the differences, or a whole mapping. The files' sizes
/// hold against --model, which fills in what they lack. Returns the model with the user's `model.` settings.
Model draft_model(const JobReading& reading, ModelSketch sketch);

}  // namespace ringsim
