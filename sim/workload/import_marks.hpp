#pragma once

#include <string>
#include <vector>

namespace ringsim {

/// Where an imported job may differ from the one that ran. Results name these, and no time or size depends on them.
struct ImportMarks {
  std::vector<std::string> assumed;       // dotted keys whose values the files did not settle
  std::vector<std::string> not_modelled;  // settings that change the cost, and that ringsim lacks
};

/// A sentence for each list that has something.
std::vector<std::string> import_notes(const ImportMarks& marks);

}  // namespace ringsim
