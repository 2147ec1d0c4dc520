#include "python/module/call.hpp"

#include "python/module/thread_pool.hpp"
#include "sim/core/printable.hpp"

namespace ringsim {

Workspace workspace_at(const WorkspacePaths& paths) { return Workspace(paths); }

Call::Outcome Call::run(const Workspace& workspace, const std::vector<std::string>& words,
                        Arguments arguments) noexcept {
  try {
    const Command& command = command_named(words);
    arguments.command_line = command_line_of(command, arguments);
    const Answer answer = command.run(arguments, caller_of(workspace));
    return {{answer.status, printable(answer.text, "\n\t"), printable(answer.json, "\n\t")}};
  } catch (const InputError& error) {
    return {{ExitStatus::bad_input}, printable(error.what())};
  } catch (const std::exception& error) {
    return {{ExitStatus::internal_error}, printable(error.what())};
  }
}

Caller Call::caller_of(const Workspace& workspace) {
  const auto keep_progress = [this](const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  };
  const auto keep_note = [this](const std::string& note) {
    const std::scoped_lock lock(mutex_);
    notes_.push_back(printable(note));
  };
  return {.workspace = workspace,
          .wants_text = true,
          .wants_json = true,
          .control = {stop_.get_token(), keep_progress},
          .on_note = keep_note,
          .run_tasks = run_in_threads};
}

void Call::stop() { stop_.request_stop(); }

Progress Call::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

std::vector<std::string> Call::take_notes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notes_, {});
}

}  // namespace ringsim
