#pragma once

#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "sim/commands/command.hpp"

namespace ringsim {

/// One run of a command, which other threads may follow and stop.
class Call {
 public:
  struct Outcome {
    Answer answer;
    std::string error;  // if the command did not answer; the status says whose fault that is
  };

  /// `words` are the command's own, and `arguments` has no command line yet.
  Outcome run(const Workspace& workspace, const std::vector<std::string>& words, Arguments arguments) noexcept;

  void stop() { stop_.request_stop(); }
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
