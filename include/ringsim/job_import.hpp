#pragma once

// A scenario from a real job's logs and configs; docs/jobs.md is the manual.

#include <filesystem>
#include <string>
#include <vector>

#include "ringsim/export.hpp"
#include "ringsim/inputs.hpp"
#include "ringsim/results.hpp"

namespace ringsim {

struct JobImportRequest {
  std::vector<std::filesystem::path> files;  // logs, configs and scripts of one job; none is executed
  std::vector<Setting> overrides = {};       // what they lack, as in {{"cluster", "dgx-a100"}, {"gpus", "64"}}
  std::filesystem::path folder = {};         // where the scenario will be saved, if the overrides name files
};

namespace detail {
struct ImportedJobState;
}  // namespace detail

class RINGSIM_API ImportedJob : public detail::Shared<detail::ImportedJobState> {
 public:
  using Shared::Shared;

  /// The scenario's file, with each value's source in a comment.
  const std::string& yaml() const;
  /// What that file loads as.
  LoadedScenario scenario() const;

  /// The dotted keys whose values the files did not settle.
  std::vector<std::string> assumed() const;
  /// The job's settings that change its cost, and that ringsim lacks.
  std::vector<std::string> not_modelled() const;
  const std::vector<std::string>& notes() const;

  // Both tell the reader that yaml() was written to `saved_as`.
  std::string text(const std::string& saved_as) const;
  std::string json(const std::string& saved_as) const;
};

}  // namespace ringsim
