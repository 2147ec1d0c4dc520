#include "sim/commands/options/measured_options.hpp"

#include "sim/core/units.hpp"

namespace ringsim {

void add_measured_options(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--step-time", "of your own job, such as 12.4s; default: the scenario's `measured`, as for the next two"},
       {"--peak-memory", "of your own job's tensors (torch.cuda.max_memory_allocated), such as 61GiB"},
       {"--reserved-memory", "with its allocator's cache (torch.cuda.max_memory_reserved), as torchtitan logs"}});
}

ExplainRequest measured_options_of(const Arguments& arguments) {
  const auto figure = [&](const char* option, double (*parse)(std::string_view)) {
    return arguments.parsed(option, [parse](const std::string& text) {
      const double value = parse(text);
      if (value == 0) throw InputError("must be above 0");
      return value;
    });
  };
  return {.step_time_s = figure("--step-time", parse_seconds),
          .peak_memory_bytes = figure("--peak-memory", parse_bytes),
          .reserved_memory_bytes = figure("--reserved-memory", parse_bytes),
          .steps = figure("--steps", parse_number)};
}

}  // namespace ringsim
