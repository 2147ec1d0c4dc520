#include "sim/cli/sweep_outputs.hpp"

#include <fmt/core.h>

#include "sim/cli/outputs.hpp"

namespace ringsim {

std::vector<Option> sweep_output_options() {
  return {{"-o,--output", "write the result as JSON, which `ringsim merge` reads"},
          {"--csv", "write the table as CSV"},
          html_option()};
}

ExitStatus deliver_sweep(const SweepResult& sweep, const Arguments& arguments) {
  constexpr std::size_t rows_beside_a_file = 40;
  write_output(arguments, "--output", [&] { return sweep.json(); });
  write_output(arguments, "--csv", [&] { return sweep.csv(); });
  write_output(arguments, "--html", [&] { return sweep.html(arguments.command_line); });
  const bool has_file = arguments.has("--output") || arguments.has("--csv") || arguments.has("--html");
  fmt::print("{}", arguments.wants_json() ? sweep.json() : sweep.text(has_file ? rows_beside_a_file : SIZE_MAX));
  return sweep.has_failed_points() ? ExitStatus::internal_error : ExitStatus::done;
}

}  // namespace ringsim
