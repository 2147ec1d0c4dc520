#include "sim/cli/number_options.hpp"

#include <algorithm>
#include <climits>
#include <sstream>

#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {

int parse_gpus_option(const std::string& option, const std::string& text, int least) {
  Node value = parse_document("0", option);
  value.text = text;
  return as::integer(least, 1 << 20).read(value);
}

std::vector<int> parse_gpu_counts(const std::string& list) {
  std::vector<int> counts;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.starts_with('0') && item.size() == 3)
      throw InputError("commas separate counts here; write 1024, not 1,024");
    const std::int64_t gpus = parse_count(item);
    if (gpus > INT_MAX) throw InputError("a count is far too large");
    counts.push_back(gpus);
  }
  if (counts.empty()) throw InputError("give the GPU counts to plan for, as in --gpus 8,64,512");
  return counts;
}

double parse_duration(const std::string& text) { return parse_seconds(text); }

}  // namespace ringsim
