#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/predict/advice/validated.hpp"
#include "validation/compare/figures.hpp"

namespace ringsim {

/// A timed run, as predicted without its publisher's runs in the fit.
struct UnseenRun {
  std::string source;
  std::string publisher;
  JobClass kind{};
  Figure time;
  bool is_validated = true;  // false: its result claims no range, so it draws none. It is tested all the same
};

struct ClassResult {
  int sources = 0;
  double mean_median = 0;  // of its sources' errors
  ErrorRange drawn;        // from the runs of every publisher
  Score in_stated_range;
  Score in_others_range;  // that the other publishers' runs give; no case where there is no other
};

std::map<JobClass, ClassResult> class_results(const std::vector<UnseenRun>& runs);

}  // namespace ringsim
