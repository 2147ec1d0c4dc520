#pragma once

// A shell script, read as text. Nothing is run, and neither the environment nor another file is consulted.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/import/jobs/job_settings.hpp"
#include "sim/import/jobs/job_text.hpp"

namespace ringsim {

using ShellWords = std::vector<RawSetting>;

struct ShellScript {
  /// Variables are expanded and every value is split at spaces, since a quoted command is still meant as one.
  std::vector<ShellWords> commands;
  std::map<std::string, ShellWords> variables;  // as the script leaves them
  std::optional<ValueOrigin> open_quote;        // that the rest of the file is in
};

/// It follows assignments, arrays, ${V:-default}, arithmetic, and `if` on plain comparisons. What depends on anything
/// else is unresolved. `known` is what the environment is sure to hold.
ShellScript read_shell_script(const JobText& file, const std::map<std::string, ShellWords>& known = {});

}  // namespace ringsim
