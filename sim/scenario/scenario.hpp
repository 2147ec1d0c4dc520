#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/errors.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// One --set KEY=VALUE, or a shortcut such as --model.
struct Setting {
  std::string key;     // dotted
  std::string value;   // YAML text
  std::string origin;  // as messages name it: "--set layout.ring=8"
};

/// The search's choices that the user has made instead.
struct Pinned {
  bool layout = false;
  bool zero = false;
  bool recompute = false;
  bool chunked_loss = false;
  bool blockwise_ffn = false;
  bool shard_group = false;
  bool micro_batch = false;
  bool chunk = false;
};

/// A job as the user described it. job.gpus and job.workload.context are 0 where they were left out.
struct Scenario {
  Job job;
  Pinned pinned;
  /// Each dotted key that the user set, in the scenario, an option or a file of their own, and never a preset's. The
  /// value is "file:line" or the option.
  std::map<std::string, std::string> origins;

  /// The error with the place where its key, or the nearest key above it, was set.
  InputError locate(const KeyError& error) const;
};

/// Reads the file, if any, then applies the settings in order.
Scenario read_scenario(const std::optional<std::filesystem::path>& file, const std::vector<Setting>& settings);

/// The same from a file that is already loaded.
Scenario scenario_from_document(Node root, const std::vector<Setting>& settings);

/// A scenario that reads back to the same job from any folder, with its layout and every choice pinned.
nlohmann::ordered_json scenario_json(const Job& job);

/// A JSON Schema of scenario files, for editors.
Node scenario_schema();

}  // namespace ringsim
