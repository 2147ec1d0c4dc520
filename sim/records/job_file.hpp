#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "sim/records/kernel_requests.hpp"
#include "sim/schedule/attention_schedule.hpp"

namespace ringsim {

/// One attention layer on `ranks` ranks. Those beyond the scheme's own are further groups that do the same.
struct AttentionJob {
  AttentionScheme scheme;
  bool backward = true;
  int ranks = 1;
  int ring_stride = 1;  // between the numbers of neighbouring ranks
  int ulysses_stride = 1;
  AttentionKernel kernel = AttentionKernel::cudnn;  // in a job the scenario's; in a measurement the one that ran
  int shard_stride = 1;

  bool operator==(const AttentionJob&) const = default;
};

/// The forward pass of one MoE layer's routed experts, of which each rank holds an equal run.
struct MoeJob {
  int ranks = 1;
  std::int64_t tokens = 0;  // of each rank
  int hidden = 0;
  int width = 0;
  int top_k = 0;
  int ffn_experts = 0;
  int zero_experts = 0;
  int copy_experts = 0;
  int constant_experts = 0;
  DataType type = DataType::bf16;

  bool operator==(const MoeJob&) const = default;
};

/// The layers that a runner can run. A job file has either or both; a measurement has the one that ran.
struct RunnerJob {
  std::optional<AttentionJob> attention;
  std::optional<MoeJob> moe;

  bool operator==(const RunnerJob&) const = default;
};

/// `kernels` is for ringsim-bench, which reads it with read_kernel_requests.
std::string format_job_file(const RunnerJob& job, const KernelRequests& kernels = {});

/// Throws InputError with the file and key, also for a job that cannot be run.
RunnerJob read_job_file(const std::filesystem::path& path);

/// The first key whose values differ, as "attention.ring is 4 in the measurement and 8 in the scenario".
std::string first_difference(const RunnerJob& measured, const RunnerJob& scenario);

}  // namespace ringsim
