#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "sim/workload/layout/partition.hpp"

namespace ringsim {

/// What launch rules may test and print, by name. Most have one value. None is text that a user wrote.
using LaunchFacts = std::map<std::string, std::vector<std::string>>;

void set_fact(LaunchFacts& facts, const std::string& name, const auto& value) {
  facts[name] = {fmt::format("{}", value)};
}

/// Of a job with every default filled in, whose step is predicted to take `step_s`.
LaunchFacts launch_facts(const Job& job, const Partition& partition, double step_s);

}  // namespace ringsim
