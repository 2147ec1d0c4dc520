#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/import/jobs/job_draft.hpp"
#include "sim/import/jobs/job_record.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {

inline constexpr std::size_t max_job_files = 256;

struct JobImport {
  std::vector<JobRecord::File> files;
  std::string yaml;
  Scenario scenario;  // that it reads back as
  std::vector<DraftEntry> assumed;
  std::vector<DraftEntry> not_modelled;
  std::vector<std::string> notes;
};

/// The scenario of the job that the files describe. `given` supplies what they lack, and its paths are rewritten to
/// start from `folder`, where the scenario will lie.
JobImport import_job_record(const Presets& presets, const JobRecord& record, const std::vector<Setting>& given,
                            const std::filesystem::path& folder = {});

JobRecord read_job_files(const std::vector<std::filesystem::path>& files);

}  // namespace ringsim
