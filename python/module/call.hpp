#pragma once

#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sim/commands/command.hpp"

namespace ringsim {

// All that libringsim_call gives the module. In a wheel each has a C++ library of its own, so whatever waits for
// another thread, or wakes one, stays out of this header.

RINGSIM_API Workspace workspace_at(const WorkspacePaths& paths);

/// One run of a command, which other threads may follow and stop.
class RINGSIM_API Call {
 public:
  struct Outcome {
    Answer answer;
    std::string error;  // if the command did not answer; the status says whose fault that is
  };

  /// `words` are the command's own, and `arguments` has no command line yet.
  Outcome run(const Workspace& workspace, const std::vector<std::string>& words, Arguments arguments) noexcept;

  void stop();
  Progress progress() const;
  /// Those since the last call of this.
  std::vector<std::string> take_notes();

 private:
  Caller caller_of(const Workspace& workspace);

  std::stop_source stop_;
  mutable std::mutex mutex_;
  Progress progress_;
  std::vector<std::string> notes_;
};

}  // namespace ringsim
