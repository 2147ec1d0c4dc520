#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ringsim/inputs.hpp"
#include "sim/commands/command.hpp"

namespace ringsim {

/// SCENARIO, --set, and the shortcuts for its commonest keys.
std::vector<Option> scenario_options();
/// Those, for a command that asks about jobs other than the one that ran.
std::vector<Option> search_options();

/// The shortcuts and then each --set, so that a --set changes the model or cluster that a shortcut names.
/// Without `with_gpus`, --gpus is left for the command to read.
std::vector<Setting> settings_of(const Arguments& arguments, bool with_gpus = true);

/// One of the SCENARIO arguments.
ScenarioSource source_named(const Arguments& arguments, const std::string& name, const std::vector<Setting>& overrides);

/// SCENARIO, if given, and those settings.
ScenarioSource source_of(const Arguments& arguments, bool with_gpus = true);

/// A plan for each --model on each --cluster with its price, named by what was typed for whichever is repeated.
std::vector<std::pair<std::string, Arguments>> arguments_by_plan(const Arguments& arguments);

}  // namespace ringsim
