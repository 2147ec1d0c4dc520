#include "sim/workload/import_marks.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace ringsim {

bool is_marked_assumed(const ImportMarks* marks, const std::string& key) {
  return marks != nullptr && std::ranges::count(marks->assumed, key) > 0;
}

std::vector<std::string> import_notes(const ImportMarks& marks) {
  std::vector<std::string> notes;
  if (!marks.assumed.empty())
    notes.push_back(fmt::format("Assumed when the job was imported: {}.", fmt::join(marks.assumed, ", ")));
  if (!marks.not_modelled.empty())
    notes.push_back(fmt::format("In the imported job, but not modelled: {}.", fmt::join(marks.not_modelled, "; ")));
  return notes;
}

}  // namespace ringsim
