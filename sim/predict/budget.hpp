#pragma once

#include <optional>

#include "ringsim/inputs.hpp"
#include "ringsim/outcomes.hpp"

namespace ringsim {

inline constexpr double seconds_a_day = 86'400;

struct Checkpointing {
  double steps = 0;    // between checkpoints
  double goodput = 0;  // the share of the time that goes to steps that are kept
};

struct Goodput {
  double job_mtbf_s = 0;
  Checkpointing used;
  Checkpointing best;
};

struct Budget {
  BudgetTerms terms;
  std::optional<Goodput> goodput;
  std::optional<Totals> totals;
};

struct Prediction;

/// Throws InputError if a figure is out of its range.
void check_budget_terms(const BudgetTerms& terms);

/// Nothing if the terms ask for nothing or the job does not fit. Throws InputError where they do not suit the job.
std::optional<Budget> budget_of(const Prediction& prediction, const BudgetTerms& terms);

Goodput goodput_of(double step_s, int gpus, const FailureTerms& failures);

}  // namespace ringsim
