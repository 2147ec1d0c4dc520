#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "sim/core/errors.hpp"
#include "sim/core/file_seal.hpp"
#include "sim/import/traces/trace_summary.hpp"
#include "sim/import/traces/trace_timings.hpp"

namespace {

void check_split(const ringsim::TimeSplit& time) {
  const double sum_s =
      time.attention_s + time.products_s + time.other_kernels_s + time.exposed_communication_s + time.idle_s;
  if (time.idle.host_s < 0 || time.idle.waiting_s < 0 || std::abs(sum_s - time.span_s) > 1e-9 * time.span_s)
    std::abort();
}

}  // namespace

/// A form feed parts the input into the files of two ranks.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::size_t cut = text.find('\f');
  ringsim::FileSeal seal(ringsim::FileSeal::Files{{"first", std::string(text.substr(0, cut))}});
  std::vector<std::filesystem::path> paths{"first"};
  if (cut != std::string_view::npos) seal.files[paths.emplace_back("second")] = text.substr(cut + 1);
  const ringsim::Runtime one_core{.free_cores = std::make_shared<std::atomic<int>>(0)};
  try {
    for (const ringsim::TraceSummary& rank : ringsim::summarise_traces(paths, one_core).ranks) {
      check_split(rank.whole);
      for (const ringsim::TracedStep& step : rank.steps) check_split(step.time);
    }
    for (const ringsim::KernelTiming& row : ringsim::read_trace_timings(paths, one_core).rows) {
      if (row.seconds <= 0) std::abort();
    }
  } catch (const ringsim::InputError&) {
    return 0;
  }
  return 0;
}
