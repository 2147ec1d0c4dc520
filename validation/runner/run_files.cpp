#include "validation/runner/run_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"

namespace ringsim::runner {

RunnerJob read_layer(const std::filesystem::path& job_file, const std::string& layer, bool on_gpus) {
  const RunnerJob both = read_job_file(job_file);
  RunnerJob job = layer == "moe" ? RunnerJob{.moe = both.moe} : RunnerJob{.attention = both.attention};
  if (job == RunnerJob{}) {
    throw InputError(fmt::format("{}: has no {} layer; `ringsim export` lists a job's layers, and --layer picks one",
                                 job_file.string(), layer));
  }
  if (on_gpus && (job.moe ? job.moe->type : job.attention->scheme.heads.type) == DataType::fp32) {
    throw InputError(fmt::format("{}: only CPUs run fp32", job_file.string()));
  }
  return job;
}

void require_writable(const std::filesystem::path& output, const std::filesystem::path& job_file) {
  if (std::error_code missing; std::filesystem::equivalent(output, job_file, missing)) {
    throw InputError(fmt::format("{}: is the job; write the measurement to another file", output.string()));
  }
  const bool exists = std::filesystem::exists(output);
  const std::filesystem::path tested = exists ? output : std::filesystem::absolute(output).parent_path();
  if (std::filesystem::is_directory(output) || access(tested.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("{}: cannot write there; give a file in an existing folder", output.string()));
  }
}

std::string summary_of(const Measurement& measurement) {
  std::string text;
  for (const auto& [tensor, difference] : measurement.check_differences) {
    text += fmt::format("check passed: {} is within {:.1e} of the one-rank result\n", tensor, difference);
  }
  const auto [fastest, slowest] = std::ranges::minmax(measurement.iteration_seconds);
  return text + fmt::format("{} on {} x {}: the median of {} runs, from {} to {}; rank 0 sent {}\n",
                            format_seconds(measurement.seconds), measurement.ranks.size(), measurement.ranks[0].device,
                            measurement.iteration_seconds.size(), format_seconds(fastest), format_seconds(slowest),
                            format_bytes(measurement.ranks[0].sent_bytes));
}

}  // namespace ringsim::runner
