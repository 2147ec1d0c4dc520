#pragma once

#include <string>

#include "sim/import/jobs/job_import.hpp"

namespace ringsim {

/// The job in a few lines, and what to check in the file that was written.
std::string job_import_text(const JobImport& imported, const std::string& output);
std::string job_import_json(const Presets& presets, const JobImport& imported, const std::string& output);

}  // namespace ringsim
