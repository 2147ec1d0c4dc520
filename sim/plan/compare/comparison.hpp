#pragma once

#include <string>
#include <vector>

#include "sim/predict/prediction.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

struct NamedScenario {
  std::string name;
  Scenario scenario;
};

struct ChangedInput {
  std::string key;  // dotted
  std::string from;
  std::string to;
};

/// Inputs that change together, and the time that this adds once the causes before it have had their turn.
struct InputEffect {
  std::string name;
  std::vector<ChangedInput> inputs;
  double seconds = 0;
};

/// The time that a case adds to the baseline's step for as many tokens. The parts add up to it, and so do the causes.
struct Difference {
  double seconds = 0;
  TimeParts parts;
  std::vector<InputEffect> causes;
};

struct ComparedCase {
  std::string name;
  Prediction prediction;
  double steps = 1;  // of this case, for the tokens of one step of the baseline
  Difference difference;
};

/// The first case is the baseline, and its difference is empty.
struct Comparison {
  std::vector<ComparedCase> cases;

  const ComparedCase& baseline() const { return cases.front(); }
  /// In tokens a second, whether or not they fit.
  double speedup(const ComparedCase& other) const {
    return other.prediction.tokens_per_s() / baseline().prediction.tokens_per_s();
  }
};

/// Its progress is in cases. Throws InputError, with the scenario's name, if one is not legal.
Comparison compare(const Presets& presets, const std::vector<NamedScenario>& scenarios, const Runtime& runtime);

}  // namespace ringsim
