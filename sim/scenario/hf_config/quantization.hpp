#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/hf_config/keys.hpp"
#include "sim/scenario/hf_config/module_names.hpp"

namespace ringsim {

/// A format whose size may depend on the matrix.
struct WeightScheme {
  WeightFormat format;
  double row_bits = 0;  // the scale and zero point of each output channel, where there is one for the whole row
};

struct ModuleScheme {
  std::string pattern;  // see ModulePatterns
  WeightScheme scheme;
};

/// What a quantization_config says, in its own terms.
struct DeclaredQuantization {
  std::string method;
  WeightScheme linear;                // of the layers' matrices that no pattern names
  std::vector<ModuleScheme> modules;  // a later one overrides an earlier one
  std::optional<DataType> kv_cache;
};

/// Nothing for a 16-bit cache.
std::optional<DataType> read_cache_type(const ConfigKeys& keys);

/// `text` has the text model's keys. Throws InputError for a method or a setting that is not understood.
DeclaredQuantization read_declared_quantization(const ConfigKeys& keys, const ConfigKeys& text, bool has_experts);

/// The quantization of the checkpoint that `file` describes. `root` has the file's keys, and `text` its text model's.
/// A fault becomes Quantization::unread, since training does not depend on it.
Quantization read_config_quantization(const std::filesystem::path& file, const ConfigKeys& root, const ConfigKeys& text,
                                      const Model& model, const ModuleNames& names);

}  // namespace ringsim
