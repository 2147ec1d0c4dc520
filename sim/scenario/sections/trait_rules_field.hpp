#pragma once

#include <string>

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/software.hpp"

namespace ringsim {

/// A mapping of named rules. Each adds to the base's or replaces the one of its name, and `none` lifts that one.
Field<Software> trait_rules_field(std::string key, std::string help, TraitRules Software::* member);

/// What a file must say to turn its base's rules into these.
Node changed_rules(const Node& base_rules, const Node& rules);

}  // namespace ringsim
