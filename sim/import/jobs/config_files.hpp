#pragma once

// Configs as settings with dotted names. A syntax error gives its line, and none of the file's text.

#include "sim/import/jobs/job_settings.hpp"
#include "sim/import/jobs/job_text.hpp"

namespace ringsim {

SettingSource read_yaml_config(const JobText& file);  // or JSON
SettingSource read_toml_config(const JobText& file);

}  // namespace ringsim
