#pragma once

#include <string>
#include <vector>

namespace ringsim {

/// Where an imported job may differ from the one that ran. Results name these, and no time or size depends on them.
struct ImportMarks {
  std::vector<std::string> assumed;       // dotted keys whose values the files did not settle
  std::vector<std::string> not_modelled;  // settings that change the cost, and that ringsim lacks
};

/// `marks` is null for a job that was not imported. A measured peak that is marked is only a floor.
bool is_marked_assumed(const ImportMarks* marks, const std::string& key);

/// A sentence for each list that has something.
std::vector<std::string> import_notes(const ImportMarks& marks);

}  // namespace ringsim
