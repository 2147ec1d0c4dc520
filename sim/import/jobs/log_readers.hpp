#pragma once

// Each adds what its framework's log says, and returns false, with nothing added, for any other file. Where the job was
// started several times, the last start that logged steps counts.

#include "sim/import/jobs/job_record.hpp"

namespace ringsim {

bool read_megatron_log(const JobText& file, JobRecord& record);
bool read_torchtitan_log(const JobText& file, JobRecord& record);
bool read_vllm_log(const JobText& file, JobRecord& record);

/// The GPU's name, NCCL's and ROCm's lines, and the variables that any log may show.
void read_log_surroundings(const JobText& file, JobSurroundings& surroundings);

/// The settings and the steps of one start.
struct LoggedStart {
  SettingSource settings{Authority::log};
  LoggedRun run;
};

/// Collects a log's starts.
class LoggedStarts {
 public:
  explicit LoggedStarts(std::string file) : file_(std::move(file)) {}

  LoggedStart& current() { return current_; }
  /// At a line that only a start prints. Every rank may print it.
  void begin();
  bool add_to(JobRecord& record);

 private:
  std::string file_;
  LoggedStart current_;
  LoggedStart earlier_;  // the last start that got past its first step
  int restarts_ = 0;
};

/// Keeps the larger.
void note_peak(Sourced<double>& peak, double bytes, const ValueOrigin& origin);

}  // namespace ringsim
