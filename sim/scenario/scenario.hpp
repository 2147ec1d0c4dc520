#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/core/errors.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/measured.hpp"
#include "sim/scenario/presets/presets.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// The search's choices that the user has made instead.
struct Pinned {
  bool layout = false;
  bool layout_in_file = false;
  bool zero = false;
  bool recompute = false;
  bool chunked_loss = false;
  bool blockwise_ffn = false;
  bool shard_group = false;
  bool micro_batch = false;
  bool chunk = false;
  bool overlap_tensor = false;
  bool recomputed_parts = false;  // its layers or its modules
  bool dispatcher = false;
  bool overlap_dispatch = false;
  bool cuda_graphs = false;
  bool context_by_sample = false;
};

/// A job as the user described it. job.gpus and job.workload.context are 0 where they were left out.
struct Scenario {
  Job job;
  Pinned pinned;
  Measured measured;
  /// Each dotted key that the user set, in the scenario, an option or a file of their own, and never a preset's. The
  /// value is "file:line" or the option.
  std::map<std::string, std::string> origins;
  /// Those of them that a setting gave.
  std::set<std::string> overridden;

  /// What `work` returns. A KeyError leaves it with the place where its key, or the nearest key above it, was set.
  template <typename Work>
  auto locating_errors(const Work& work) const {
    try {
      return work();
    } catch (const KeyError& error) {
      throw locate(error);
    }
  }
  InputError locate(const KeyError& error) const;
};

/// The source's file or text, without its overrides.
Node document_of(const ScenarioSource& source);

Scenario read_scenario(const Presets& presets, const ScenarioSource& source);

/// The same from a document that is already loaded, with the settings applied in order.
Scenario scenario_from_document(const Presets& presets, Node root, const std::vector<Setting>& settings);

/// A scenario that reads back to the same job from any folder, with its layout and every choice pinned.
nlohmann::ordered_json scenario_json(const Presets& presets, const Job& job);

/// A JSON Schema of scenario files, for editors.
Node scenario_schema(const Presets& presets);

}  // namespace ringsim
