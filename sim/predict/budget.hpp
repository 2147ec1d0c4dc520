#pragma once

#include <optional>

namespace ringsim {

/// Failures come at random and independently, and each one loses the work since the last checkpoint.
struct FailureTerms {
  double gpu_mtbf_s = 0;             // mean time between failures of one GPU, with its share of all the rest
  double checkpoint_s = 0;           // for which training stops
  double restart_s = 0;              // from a failure until steps run again
  std::optional<double> interval_s;  // of steps between checkpoints; nothing: the best
};

/// The user's own figures.
struct BudgetTerms {
  std::optional<double> tokens;
  double fewer_steps = 0;  // the share of them that the optimizer saves
  std::optional<double> gpu_hour_price;
  std::optional<double> gpu_power_w;  // with its share of the host, the network and cooling; nothing: its TDP
  std::optional<double> kwh_price;
  std::optional<FailureTerms> failures;
};

struct Checkpointing {
  double steps = 0;    // between checkpoints
  double goodput = 0;  // the share of the time that goes to steps that are kept
};

struct Goodput {
  double job_mtbf_s = 0;
  Checkpointing used;
  Checkpointing best;
};

/// What a number of tokens takes.
struct Totals {
  double steps = 0;
  double seconds = 0;  // with checkpoints and failures
  double gpu_hours = 0;
  std::optional<double> gpu_power_w;
  std::optional<double> energy_kwh;
  std::optional<double> cost;
};

struct Budget {
  BudgetTerms terms;
  std::optional<Goodput> goodput;
  std::optional<Totals> totals;
};

struct Prediction;

/// Nothing if the terms ask for nothing or the job does not fit. Throws InputError where they do not suit the job.
std::optional<Budget> budget_of(const Prediction& prediction, const BudgetTerms& terms);

Goodput goodput_of(double step_s, int gpus, const FailureTerms& failures);

}  // namespace ringsim
