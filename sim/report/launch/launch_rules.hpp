#pragma once

#include <string>
#include <vector>

#include "sim/report/launch/launch_facts.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// How to ask a framework for a job's layout, batch and memory choices. They hold none of the user's own text.
struct LaunchSettings {
  std::string framework;  // with the commit that they were checked against
  std::vector<std::string> environment;
  std::vector<std::string> settings;   // flags, or lines of a configuration
  std::vector<std::string> unmatched;  // what the prediction assumes and these do not ask for
};

/// Follows a preset's launch rules (docs/extending.md). Throws InputError at any rule that is malformed or names an
/// unknown fact, whether or not it applies.
LaunchSettings apply_launch_rules(const Node& document, const LaunchFacts& facts);

}  // namespace ringsim
