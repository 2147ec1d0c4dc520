#pragma once

#include <string_view>

#include "sim/import/jobs/job_settings.hpp"

namespace ringsim {

/// Adds the values of Python's text under dotted names, and runs nothing. It reads assignments, keyword arguments,
/// dicts and lists, and so also JSON and the repr of a dataclass. A call's value is the name of what it calls, and a
/// list's is its items', which are also there by their numbers. `start` is the origin of the first line.
void read_python_values(std::string_view text, const ValueOrigin& start, const std::string& prefix,
                        SettingSource& into);

}  // namespace ringsim
