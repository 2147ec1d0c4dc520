#pragma once

#include <cstdint>
#include <string>

#include "sim/cost/time_ratios.hpp"
#include "sim/workload/job.hpp"

namespace ringsim {

/// What a job runs and on what. No search changes it, so all the layouts, counts and contexts of a job share constants.
struct JobSetup {
  std::string model;  // for people; models are told apart by their parameters
  std::int64_t parameters = 1;
  WorkloadKind kind = WorkloadKind::train;
  DataType precision = DataType::bf16;
  std::string gpu;
  std::string cluster;
  std::string software;  // its preset
  AttentionKernel attention_kernel = AttentionKernel::cudnn;
};

JobSetup setup_of(const Job& job);

/// The same GPU, cluster, software and kind of workload.
bool has_same_platform(const JobSetup& first, const JobSetup& second);
bool is_same_setup(const JobSetup& first, const JobSetup& second);

/// From 1 for models of one size, to 0.
double model_likeness(const JobSetup& first, const JobSetup& second);

/// The share of a constant's error that two setups have in common: its correlation between them.
double shared_error(Constant constant, const JobSetup& first, const JobSetup& second);

}  // namespace ringsim
