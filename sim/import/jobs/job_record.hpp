#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/names.hpp"
#include "sim/import/jobs/job_settings.hpp"
#include "sim/import/jobs/job_text.hpp"
#include "sim/import/jobs/step_times.hpp"

namespace ringsim {

/// `trainer` is that of Transformers, under TRL, axolotl or DeepSpeed.
enum class JobFramework { megatron, torchtitan, trainer, vllm };
template <>
inline constexpr auto enum_names<JobFramework> = std::array{"Megatron", "torchtitan", "Transformers' trainer", "vLLM"};

/// One run in a log.
struct LoggedRun {
  std::string file;
  std::vector<LoggedStep> steps;
  Sourced<double> peak_bytes;
  Sourced<double> reserved_bytes;
  bool saw_only_first_step = true;  // when memory was logged
};

/// What the files show of the machines, and of the variables that the job ran with.
struct JobSurroundings {
  Sourced<std::string> gpu_name;  // as the driver or Slurm gives it: never to be quoted
  Sourced<std::string> amd;       // a GPU preset that suits what a ROCm job shows
  Sourced<bool> lacks_multicast;
  Sourced<bool> uses_sockets;
  Sourced<int> gpus_per_node;  // of a job on several nodes
  SettingSource variables{Authority::command_line};
};

/// All that was read, still in the framework's own terms.
struct JobRecord {
  struct File {
    std::string name;
    std::string kind;  // "a Megatron log"
  };
  std::vector<File> files;
  std::optional<JobFramework> framework;
  JobSettings settings;
  /// Of torchrun and Slurm, and the heading of ringsim's own settings.
  JobSettings launcher;
  std::vector<LoggedRun> runs;  // one for each log
  JobSurroundings surroundings;
  std::vector<std::string> notes;
  bool has_damaged_start = false;  // of a training log, so that a setting may be lost
};

/// Tells the file's kind from its content, and adds what it says. Throws InputError for any other file, or one of
/// another framework than the record's.
void read_job_file(const JobText& file, JobRecord& record);

}  // namespace ringsim
