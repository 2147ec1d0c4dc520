#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/records/job_file.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// A layer that the runners run for a job, described once for them and once for the simulator.
struct RunnerLayer {
  RunnerJob for_runner;            // with just this layer
  Job for_simulator;               // without a framework's habits; the runner's own are not in it yet
  std::vector<std::string> notes;  // where it is less than the job, or other
};

/// Nothing for a model without attention. Throws KeyError if the layout is not legal.
std::optional<RunnerLayer> runner_attention(const Job& job);

/// The job's first MoE layer on one expert group, if it has one with the gated experts that the kernels run.
std::optional<RunnerLayer> runner_moe(const Job& job);

struct ExportedJob {
  RunnerJob layers;
  KernelRequests kernels;  // of the job's whole step, and of the runners' layers
  std::vector<std::string> notes;
};

ExportedJob exported_job(const Job& job);

}  // namespace ringsim
