#pragma once

// What would make a real job faster.

#include <array>
#include <string>
#include <vector>

#include "sim/explain/what_ifs.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

/// Why the real job may take as long as it does.
struct Account {
  std::string finding;  // a phrase
  Slowdowns slowdowns;
};

struct Improvement {
  std::string name;  // "CUDA graphs"; or for the search's layout with every option that helps it, "best"
  Job job;
  std::vector<std::string> settings;
  double predicted_s = 0;
  std::array<double, 2> step_s{};      // of the real job: the least and the most over the accounts of it
  std::vector<std::string> slower_if;  // the findings of those under which it is a loss
};

inline constexpr const char* best_improvement = "best";

/// Changes that the framework runs, that fit, and that gain 1% or more; the quickest first. Each is simulated under
/// every account of why the real job takes `measured_s`, and scaled to that time.
std::vector<Improvement> improvements_of(const Presets& presets, WhatIfs& what_ifs, const Scenario& scenario,
                                         double measured_s, const std::vector<Account>& accounts,
                                         const Runtime& runtime);

}  // namespace ringsim
