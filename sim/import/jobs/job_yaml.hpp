#pragma once

#include <string>
#include <vector>

#include "sim/import/jobs/job_draft.hpp"
#include "sim/import/jobs/job_record.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// The value on one line.
std::string flow_yaml(const Node& node);

/// "train.log:12: by the sizes".
std::string reason_for(const DraftEntry& entry);

/// The scenario's file. A comment beside each value has the reason of the draft's entry, or says that the user gave it.
std::string job_yaml(const Node& scenario, const JobDraft& draft, const std::vector<JobRecord::File>& files);

}  // namespace ringsim
