#include "sim/commands/options/number_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <sstream>

#include "sim/core/system.hpp"
#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"

namespace ringsim {
namespace {

constexpr int max_workers = 512;

}  // namespace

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

int parse_workers(const std::string& text) {
  const std::int64_t workers = parse_count(text);
  if (workers < 1 || workers > max_workers) throw InputError(fmt::format("must be from 1 to {}", max_workers));
  return workers;
}

int default_workers() { return std::min(usable_cores(), max_workers); }

}  // namespace ringsim
