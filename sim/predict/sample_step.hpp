#pragma once

// The time of a step under software.context_by_sample, from the times of its passes.

#include "sim/predict/simulator.hpp"

namespace ringsim {

/// No more than sample_step_seconds(), and far quicker to get.
double least_sample_step_seconds(const Job& job, const Partition& partition, Simulator& simulator);
double sample_step_seconds(const Job& job, const Partition& partition, Simulator& simulator);

/// A plain job for each of the passes that a prediction times.
std::vector<Job> timed_pass_jobs(const Job& job, const Partition& partition);

/// Sets the step's time, its parts and its method, and returns a note on its passes. `exact`: each distinct pass is
/// simulated in full, and none is interpolated.
std::string add_sample_step(Prediction& prediction, const Partition& partition, Simulator& simulator, bool exact);

}  // namespace ringsim
