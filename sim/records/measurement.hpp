#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sim/records/job_file.hpp"

namespace ringsim {

enum class BackendKind { nccl, local, cpu };
template <>
inline constexpr auto enum_names<BackendKind> = std::array{"nccl", "local", "cpu"};

/// ringsim-ring, or ringsim.ring.
enum class RunnerKind { native, pytorch };
template <>
inline constexpr auto enum_names<RunnerKind> = std::array{"native", "pytorch"};

/// The spans of two compute streams are given as one.
template <>
inline constexpr auto enum_names<RingStream> = std::array{"compute", "transfer", "outer_transfer"};

/// A kernel or a transfer, from when it was free to start. A transfer's span includes waiting for its peers.
struct MeasuredSpan {
  std::string name;
  std::string phase;  // forward or backward; for an MoE layer, routing or experts
  int step = 0;       // how many spans of this name came before it in the phase
  RingStream stream = RingStream::compute;
  double start_s = 0;  // since the ranks set off together
  double end_s = 0;
  double sent_bytes = 0;  // to other ranks

  bool operator==(const MeasuredSpan&) const = default;
};

/// One rank in the median iteration or, where taking spans would disturb that, in a further one.
struct MeasuredRank {
  std::string host;
  std::string device;  // as the driver names it
  double seconds = 0;
  double compute_s = 0;  // for which its compute stream was busy
  double sent_bytes = 0;
  std::vector<MeasuredSpan> spans;  // empty for the later ranks of a very large run
  // Its GPU's, as the last timed run ended. 0: not known.
  double clock_mhz = 0;
  double power_w = 0;
  double power_limit_w = 0;

  bool operator==(const MeasuredRank&) const = default;
};

/// What a runner writes.
struct Measurement {
  RunnerJob job;
  BackendKind backend = BackendKind::nccl;
  std::string versions;                             // of the driver and libraries
  std::map<std::string, std::string> environment;   // chosen NCCL_* variables
  std::map<std::string, double> check_differences;  // by tensor, relative to the one-rank result; empty if unchecked
  double seconds = 0;                               // the median iteration
  std::vector<double> iteration_seconds;            // each that of its slowest rank
  std::vector<MeasuredRank> ranks;
  RunnerKind runner = RunnerKind::native;

  bool operator==(const Measurement&) const = default;
};

std::string format_measurement(Measurement measurement);

/// Throws InputError with the file and key.
Measurement read_measurement(const std::filesystem::path& path);

}  // namespace ringsim
