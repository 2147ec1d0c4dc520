#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/report/launch/launch_facts.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// How to ask a framework for a job's layout, batch and memory choices. They hold none of the user's own text.
struct LaunchSettings {
  std::string framework;  // with the release that they were checked against
  std::string usage;      // where they go, as the end of a heading
  std::vector<std::string> environment;
  std::vector<std::string> settings;   // flags, or lines of a configuration
  std::vector<std::string> unmatched;  // what the prediction assumes and these do not ask for
  bool is_command = false;             // the settings are one whole command line
  std::vector<std::string> slurm;      // sbatch's options for the job's segments, where NVLink joins nodes
};

/// The file of rules that an `include` names, or null.
using FindLaunchRules = std::function<const Node*(const std::string& name)>;

/// Follows a preset's launch rules (docs/extending.md). Throws InputError at any rule that is malformed or names an
/// unknown fact, whether or not it applies.
LaunchSettings apply_launch_rules(const Node& document, const LaunchFacts& facts, const FindLaunchRules& find_rules);

}  // namespace ringsim
